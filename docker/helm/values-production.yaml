# The set-up that we recommend, in which no single machine matters. Give it before a file of your own:
#   helm install hexad docker/helm --namespace hexad --values docker/helm/values-production.yaml --values mine.yaml
# The install fails at once, and lists what your file still lacks. docs/kubernetes.md has an example of one.
production: true
secretsAsFiles: true

image:
  perService: true

defaults:
  replicas: 2
  env:
    # Longer than the 600 s for which Google's load balancers keep a connection, the longest of the clouds.
    HEXAD_KEEP_ALIVE_SECONDS: 620

passwords:
  # Two copies of 2 billion SHA-1 hashes, for each replica.
  volume: { size: 100Gi }

kv:
  store: etcd
  replicas: 3

tpu:
  workerNetworkPolicy: { enabled: true }

console:
  enabled: true

toolbox:
  redisUrlKey: backup-url

backup:
  schedule: "23 1 * * *"

gateway:
  enabled: true

trustedProxies: []

networkPolicy:
  # Only Hexad's own pods. Add those of yours that call the services inside the cluster.
  clients: []
  proxies: []
  monitors: []

monitoring:
  prometheusOperator: true
  grafanaDashboard: true
