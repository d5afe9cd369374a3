{{- if eq (include "hexad.etcd" .) "chart" }}
{{- $etcd := .Values.etcd }}
{{- $selector := include "hexad.selector" (list . "etcd") }}
{{- $self := printf "$(POD).hexad-etcd.%s.svc" .Release.Namespace }}
{{- $peers := list }}
{{- range $i, $host := include "hexad.etcdHosts" . | splitList "," }}
  {{- $peers = append $peers (printf "hexad-etcd-%d=https://%s:2380" $i $host) }}
{{- end }}
apiVersion: v1
kind: Service
metadata:
  {{- include "hexad.metadata" (list . "etcd") | nindent 2 }}
spec:
  clusterIP: None
  # No member is ready until it has found the others.
  publishNotReadyAddresses: true
  selector:
    {{- $selector | nindent 4 }}
  ports:
    - { name: client, port: 2379 }
    - { name: peer, port: 2380 }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "hexad.metadata" (list . "etcd") | nindent 2 }}
  annotations: { hexad/settings: {{ include "hexad.etcdSettings" . }} }
spec:
  serviceName: hexad-etcd
  replicas: 3
  podManagementPolicy: Parallel
  # Gives kv's replicas time to find a member that has come back, before a rollout ends the next.
  minReadySeconds: 10
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- $selector | nindent 8 }}
    spec:
      {{- include "hexad.storePod" (list . 1000 $etcd) | nindent 6 }}
      {{- if $etcd.spread }}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  {{- $selector | nindent 18 }}
      {{- end }}
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- $selector | nindent 14 }}
      volumes:
        - { name: tls, secret: { secretName: {{ default "hexad-etcd-tls" $etcd.tlsSecret | quote }} } }
      containers:
        - name: etcd
          image: {{ quote $etcd.image }}
          {{- include "hexad.containerSecurity" . | nindent 10 }}
          resources: {{ toJson $etcd.resources }}
          command:
            - etcd
            - --name=$(POD)
            - --data-dir=/data/etcd
            - --logger=zap
            - --pre-vote
            - --quota-backend-bytes={{ mul (int64 $etcd.quotaMb) 1048576 }}
            # kv compacts sooner. This is for when no replica of it runs.
            - --auto-compaction-retention=30m
            - --initial-cluster={{ join "," $peers }}
            - --initial-cluster-token=hexad-{{ .Release.Namespace }}
            - --initial-advertise-peer-urls=https://{{ $self }}:2380
            - --advertise-client-urls=https://{{ $self }}:2379
            - --listen-client-urls=https://0.0.0.0:2379
            - --listen-peer-urls=https://0.0.0.0:2380
            - --listen-metrics-urls=http://0.0.0.0:2381
            {{- range list "" "peer-" }}
            - --{{ . }}cert-file=/etc/etcd/tls.crt
            - --{{ . }}key-file=/etc/etcd/tls.key
            - --{{ . }}trusted-ca-file=/etc/etcd/ca.crt
            - --{{ . }}client-cert-auth
            {{- end }}
            - --peer-cert-allowed-cn=hexad-etcd
            {{- range $etcd.args }}
            - {{ quote . }}
            {{- end }}
          # The operator makes this for as long as it takes to replace a member that has lost its data.
          envFrom: [{ configMapRef: { name: hexad-etcd-rejoin, optional: true } }]
          env:
            - { name: POD, valueFrom: { fieldRef: { fieldPath: metadata.name } } }
            # A restarted member has a new address, which DNS lags behind. Its certificate says who it is.
            - { name: ETCD_EXPERIMENTAL_PEER_SKIP_CLIENT_SAN_VERIFICATION, value: "true" }
            # For etcdctl, when it is run in the pod.
            - { name: ETCDCTL_ENDPOINTS, value: {{ include "hexad.etcdUrls" . | quote }} }
            - { name: ETCDCTL_CACERT, value: /etc/etcd/ca.crt }
            - { name: ETCDCTL_CERT, value: /etc/etcd/tls.crt }
            - { name: ETCDCTL_KEY, value: /etc/etcd/tls.key }
          ports:
            - { name: client, containerPort: 2379 }
            - { name: peer, containerPort: 2380 }
            - { name: ops, containerPort: 2381 }
          # There is no liveness probe: a restart cures neither a lost quorum nor a slow disk.
          readinessProbe:
            httpGet: { path: "/health?exclude=NOSPACE", port: ops }
            periodSeconds: 5
            timeoutSeconds: 5
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: tls, mountPath: /etc/etcd, readOnly: true }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $etcd.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: { storage: {{ $etcd.storage }} }
---
{{ include "hexad.disruptionBudget" (list . "etcd" 1) }}
{{- with $etcd.defragSchedule }}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- include "hexad.metadata" (list $ "etcd-defrag") | nindent 2 }}
spec:
  schedule: {{ quote . }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      activeDeadlineSeconds: 3600
      template:
        metadata:
          labels:
            {{- include "hexad.selector" (list $ "etcd-defrag") | nindent 12 }}
        spec:
          {{- include "hexad.storePod" (list $ 1000 dict) | nindent 10 }}
          restartPolicy: Never
          volumes:
            - { name: tls, secret: { secretName: {{ default "hexad-etcd-client" $etcd.clientSecret | quote }} } }
          {{- /* A member answers nothing while it is defragmented, so they take turns, and only if all three are well. */}}
          {{- range $list, $args := dict "initContainers" (list "endpoint" "status") "containers" (list "defrag") }}
          {{ $list }}:
            - name: {{ last $args }}
              image: {{ quote $etcd.image }}
              {{- include "hexad.containerSecurity" $ | nindent 14 }}
              resources: { requests: { cpu: 10m, memory: 32Mi }, limits: { memory: 128Mi } }
              command: [etcdctl, --command-timeout=5m, --dial-timeout=30s, --cacert=/tls/ca.crt, --cert=/tls/tls.crt, --key=/tls/tls.key]
              args: {{ prepend $args (print "--endpoints=" (include "hexad.etcdUrls" $)) | toJson }}
              volumeMounts: [{ name: tls, mountPath: /tls, readOnly: true }]
          {{- end }}
{{- end }}
{{- end }}
