# docs/kubernetes.md explains these. Names are fixed, so a namespace holds one release. These defaults are for trying
# Hexad on any cluster; values-production.yaml has the set-up that we recommend.

# Refuses to install until all that values-production.yaml leaves to you is given.
production: false
# Lets an upgrade point running services at another store, or restart etcd while a member is away.
skipUpgradeChecks: false
# Mounts secrets as files, which pods read again when they change, in place of variables. An existingSecret must then
# have all its keys.
secretsAsFiles: false

# The image with all six services. The console and the toolbox always run it. A service runs it unless its own `image`
# gives another repository or tag, such as that of a build with `--build-arg SERVICE=kv`.
image:
  repository: hexad
  # Empty: the chart's appVersion. pagespeed runs this tag with "-chromium" added, but a tag of its own as it is.
  tag: ""
  # Each service runs <repository>-<service>.
  perService: false
  pullPolicy: IfNotPresent
  pullSecrets: []

# What every service has, unless its own section gives the same key.
defaults:
  replicas: 2
  resources:
    requests: { cpu: 100m, memory: 256Mi }
    limits: { memory: 512Mi }
  autoscaling: { enabled: false, minReplicas: 2, maxReplicas: 8, cpuPercent: 70 }
  # The names that the Ingress or the Gateway serves it under. Services may share one. None: it stays inside.
  hosts: []
  # How long the proxy waits for an answer.
  timeoutSeconds: 60
  # A Secret of yours in place of the generated one, with the keys admin-token, digest-key, for kv encryption-key and,
  # for the chart's Redis, redis-password (letters and digits).
  existingSecret: ""
  # A Secret whose key "url" names an external Redis, in place of the chart's.
  redisUrlSecret: ""
  # Any of docs/settings.md, by name. They override what the chart sets.
  env: {}
  # More NetworkPolicy egress rules, as for a trace collector.
  egress: []
  extraVolumes: []
  extraVolumeMounts: []
  podAnnotations: {}
  # For its Service, such as those that a cloud's load balancer reads.
  serviceAnnotations: {}
  # The timings of a Kubernetes probe. Startup ends when the process answers, before it has loaded its data.
  probes:
    startup: { periodSeconds: 2, timeoutSeconds: 5, failureThreshold: 300 }
    readiness: { periodSeconds: 5, timeoutSeconds: 3 }
    liveness: { periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6 }
  priorityClassName: ""
  # A ServiceAccount of yours, as for a cloud role that opens S3. tpu always has the chart's.
  serviceAccountName: ""
  nodeSelector: {}
  tolerations: []

passwords:
  enabled: true
  image: { repository: "", tag: "" }
  # An s3://bucket/prefix that you export the corpus to. Each replica then copies it to a volume of its own, of
  # volume.size, and there are no import or mirror Jobs. Empty: the replicas share one volume.
  source: ""
  # A Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY that may read it.
  s3Secret: ""
  volume:
    existingClaim: ""
    storageClass: ""
    # With ReadWriteOnce, all its pods stay on one machine, and are all down while that one is drained.
    accessMode: ReadWriteOnce
    size: 200Gi
  # A suspended CronJob, to make import Jobs from.
  import:
    # What follows `hexad passwords import`. "-" is the standard input, which `kubectl attach` feeds.
    args: ["-"]
    # A claim to mount read-only at /import, for a file that is in the cluster already.
    sourceClaim: ""
  # A CronJob that refreshes the corpus from a range API. No URL: no CronJob.
  mirror:
    url: ""
    schedule: "17 2 * * 0"
    args: []
  jobResources:
    requests: { cpu: 500m, memory: 512Mi }
    limits: { memory: 1Gi }

breach:
  enabled: true
  image: { repository: "", tag: "" }

kv:
  enabled: true
  image: { repository: "", tag: "" }
  # redis or etcd. On etcd, kv keeps only its audit trail and rate limits in Redis.
  store: redis
  # Blocking queries last up to 10 minutes and a sixteenth.
  timeoutSeconds: 660
  # Also serves the administration of ACLs, namespaces and partitions, and snapshots, to the outside.
  exposeAdmin: false
  resources:
    limits: { memory: 1Gi }

tpu:
  enabled: true
  image: { repository: "", tag: "" }
  # Empty: the release's namespace with "-workers" added.
  workerNamespace: ""
  # The chart's own namespace goes, with every worker, when tpu is switched off or uninstalled.
  createWorkerNamespace: true
  workerPodSecurity: restricted
  # Workers then reach only DNS, each other and `egress`, and are reached only by each other and `clients`.
  workerNetworkPolicy: { enabled: false, clients: [], egress: [] }
  # As in docs/tpu.md. Empty: files/tpu-catalog.yaml.
  catalog: {}
  # It keeps a copy of every pod and node of the cluster.
  resources:
    limits: { memory: 1Gi }

flows:
  enabled: true
  image: { repository: "", tag: "" }

pagespeed:
  enabled: true
  image: { repository: "", tag: "" }
  timeoutSeconds: 300
  # Private hosts and CIDR ranges that it may load, and whether it may load public ones.
  allow: []
  public: true
  # Most clusters' default seccomp profile leaves Chromium no sandbox; `hexad doctor` tells. Without one, only the pod
  # contains a page that exploits the browser.
  sandbox: true
  # A profile of yours that allows user namespaces, as a path under the kubelet's seccomp directory. Empty: the default.
  seccompProfile: ""
  resources:
    requests: { cpu: 500m, memory: 1Gi }
    limits: { memory: 3Gi }

# The web console, inside the cluster only. It holds every service's admin token.
console:
  enabled: false
  replicas: 1

# An idle pod with every admin token and a Redis user for backups, to run commands in.
toolbox:
  enabled: false
  replicas: 1
  # Its key, and the backup Job's, in a service's redisUrlSecret. Backups need a Redis user with more rights than the service's.
  redisUrlKey: url
  resources:
    limits: { memory: 2Gi }

# Encrypted backups on a schedule. Each is read back and checked before older ones are deleted.
backup:
  # In cron's form. Empty: none.
  schedule: ""
  # An s3://bucket/prefix that no other release uses. The toolbox can reach it too.
  target: ""
  # age public keys. Keep their secret keys outside the cluster.
  recipients: []
  # A Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY that may list, read, write and delete there.
  s3Secret: ""
  serviceAccountName: ""
  keep: 14
  # An alert fires when the newest backup is older. A Job may take half as long.
  maxAgeHours: 26
  resources:
    limits: { memory: 2Gi }

# The object store of passwords.source and backup.target.
s3:
  # Empty: Amazon's.
  endpoint: ""
  region: ""
  # NetworkPolicy egress rules that reach it.
  egress: [{ ports: [{ port: 443 }] }]

# Single sign-on, which docs/access.md explains. No issuer: only the admin tokens work.
oidc:
  issuer: ""
  clientId: ""
  # A Secret of yours whose key client-secret holds that client's secret. Only the console gets it.
  clientSecret: ""
  # The public client for `hexad login`.
  cliClientId: ""
  # Such as [sre=admin, support=viewer, "ml=editor:tpu"].
  roles: []
  groupsClaim: groups
  # NetworkPolicy egress rules that reach the issuer. Add a `to` to narrow this one.
  egress: [{ ports: [{ port: 443 }] }]

# The chart's two Redis servers. Each is left out if no service uses it.
redis:
  image: redis:8.2-alpine
  storageClass: ""
  # TLS between the services and these servers, with a generated certificate or that of tlsSecret. That must have
  # ca.crt, and name hexad-redis-shared and hexad-redis-kv.
  tls: false
  tlsSecret: ""
  # Stops a drain at a Redis pod until you delete that pod yourself, since its services fail while it moves.
  disruptionBudget: false
  priorityClassName: ""
  # Keep maxmemory near half of the memory limit: rewriting the log forks the process. An upgrade cannot change
  # storage or storageClass: resize the claim itself.
  shared:
    maxmemory: 2gb
    storage: 16Gi
    resources:
      requests: { cpu: 100m, memory: 512Mi }
      limits: { memory: 4Gi }
  kv:
    maxmemory: 1gb
    storage: 8Gi
    resources:
      requests: { cpu: 100m, memory: 256Mi }
      limits: { memory: 2Gi }
  # The ports that network policies open towards an external Redis, and the peers. No peers: any address.
  externalPorts: [6379, 6380, 26379]
  externalPeers: []
  # A Secret to mount at /etc/hexad/redis, for the ca, cert and key that an external Redis's URL names.
  clientSecret: ""

# For kv.store=etcd. The chart runs three members with TLS, unless `urls` names an etcd of yours.
etcd:
  image: quay.io/coreos/etcd:v3.5.21
  # One member to a machine. Set it to false on a cluster of fewer than three.
  spread: true
  # An upgrade cannot change these two: resize the claims themselves.
  storageClass: ""
  storage: 8Gi
  quotaMb: 2048
  resources:
    requests: { cpu: 200m, memory: 512Mi }
    limits: { memory: 4Gi }
  priorityClassName: ""
  defragSchedule: "41 3 * * 0"
  # More of etcd's flags.
  args: []
  # In place of the generated certificates. The members' must have the common name hexad-etcd, name each
  # hexad-etcd-<n>.hexad-etcd.<namespace>.svc, and suit servers and clients. Both have ca.crt, tls.crt and tls.key.
  tlsSecret: ""
  clientSecret: ""
  # An etcd of yours. Its clientSecret needs only ca.crt if clientCertificate is false.
  urls: []
  clientCertificate: true
  user: ""
  # A Secret whose key "password" holds that user's.
  passwordSecret: ""
  egress: [{ ports: [{ port: 2379 }] }]

# Calls inside the cluster.
grpc:
  maxConnectionAgeSeconds: 300
  # A kubernetes.io/tls Secret, which opens port 8443. Its certificate must name hexad-<service> and hexad-<service>-grpc.
  tlsSecret: ""
  # Port 8443 then takes only clients with a certificate from that Secret's ca.crt, and port 8080 only the proxies.
  clientCertificates: false

# Calls from outside, through a Gateway, an Ingress or both.
gateway:
  enabled: false
  # HTTPS listeners of a Gateway of yours.
  parentRefs: []
  # Gives each route its service's timeoutSeconds. GKE's Gateway rejects such routes, and takes a policy instead.
  timeouts: true
ingress:
  enabled: false
  className: nginx
  # A certificate for all hosts. Empty: the controller's default one.
  tlsSecret: ""
  # The annotations for ingress-nginx, which is retired, and for controllers that read the same ones.
  nginxAnnotations: true
  annotations: {}
# Whose X-Forwarded headers are believed. A proxy that is left out here would be redirected to HTTPS for ever.
trustedProxies: ["0.0.0.0/0", "::/0"]

networkPolicy:
  enabled: true
  # NetworkPolicy peers: who may call the services, which pods are the proxies, and who may read the metrics. A proxy
  # that is no ordinary pod, such as a cloud's load balancer or one with hostNetwork, needs an ipBlock.
  clients: [{ namespaceSelector: {} }]
  proxies: [{ namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: ingress-nginx } } }]
  monitors: [{ namespaceSelector: {} }]

monitoring:
  # A PodMonitor and a PrometheusRule, for the Prometheus Operator.
  prometheusOperator: false
  # A ConfigMap that Grafana's dashboard sidecar picks up.
  grafanaDashboard: false
  labels: {}
