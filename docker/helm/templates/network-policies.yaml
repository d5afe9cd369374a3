{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
{{- $parts := include "hexad.parts" . | fromJson }}
{{- $services := include "hexad.services" . | fromJson }}
{{- $release := dict "app.kubernetes.io/name" "hexad" "app.kubernetes.io/instance" .Release.Name }}
{{- $ours := list (dict "podSelector" (dict "matchLabels" $release)) }}
{{- $etcd := list (dict "podSelector" (dict "matchLabels" (include "hexad.selector" (list . "etcd") | fromYaml))) }}
{{- $proxies := ternary $policy.proxies list (or .Values.ingress.enabled .Values.gateway.enabled) }}
{{- $pods := deepCopy $parts }}
{{- if and $services.passwords (not .Values.passwords.source) }}
  {{- range $job := list "passwords-import" "passwords-mirror" }}
    {{- $_ := set $pods $job (merge (dict "isJob" true) $services.passwords) }}
  {{- end }}
{{- end }}

{{- range $name, $part := $pods }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "hexad.metadata" (list $ $name) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "hexad.selector" (list $ $name) | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- /* The console is reached by `kubectl port-forward`, which no policy governs. */}}
  {{- if and $part.isService (not $part.isJob) }}
  {{- $callers := concat $policy.clients $ours }}
  {{- $plain := concat (ternary list $callers $.Values.grpc.clientCertificates) (ternary list $proxies (empty $part.hosts)) }}
  ingress:
    {{- /* An empty list of peers would mean everyone. */}}
    {{- range $port, $peers := dict "8080" $plain "8443" $callers "9090" $policy.monitors }}
    {{- if $peers }}
    - from: {{ toJson $peers }}
      ports: [{ port: {{ $port }} }]
    {{- end }}
    {{- end }}
  {{- end }}
  egress:
    - ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
    {{- if not $part.isService }}
    - to: {{ toJson $ours }}
    {{- else if $part.redis }}
    - to:
        - podSelector:
            matchLabels:
              {{- include "hexad.selector" (list $ (print "redis-" $part.redis)) | nindent 14 }}
    {{- end }}
    {{- if or $part.backsUp (and $part.isService (not $part.redis)) }}
    {{- range $.Values.redis.externalPorts }}
    - ports: [{ port: {{ . }} }]
      {{- with $.Values.redis.externalPeers }}
      to: {{ toJson . }}
      {{- end }}
    {{- end }}
    {{- end }}
    {{- with include "hexad.usesEtcd" (list $ $part) }}
    {{- if eq . "chart" }}
    - to: {{ toJson $etcd }}
    {{- else }}
    {{- range $.Values.etcd.egress }}
    - {{ toJson . }}
    {{- end }}
    {{- end }}
    {{- end }}
    {{- if include "hexad.usesS3" (list $ $part) }}
    {{- range $.Values.s3.egress }}
    - {{ toJson . }}
    {{- end }}
    {{- end }}
    {{- if and $.Values.oidc.issuer (not $part.backsUp) (not $part.isJob) }}
    {{- range $.Values.oidc.egress }}
    - {{ toJson . }}
    {{- end }}
    {{- end }}
    {{- if eq $name "tpu" }}
    # The API server, whose address a policy cannot name.
    - ports: [{ port: 443 }, { port: 6443 }, { port: 8443 }]
    {{- else if eq $name "passwords-mirror" }}
    - ports: [{ port: 443 }, { port: 80 }, { port: 8080 }, { port: 8443 }]
    {{- else if and (eq $name "pagespeed") $part.allow (not $.Values.pagespeed.egress) }}
    # The allow list may hold names, which a policy cannot. Give pagespeed.egress to narrow this.
    - to:
        - ipBlock: { cidr: 0.0.0.0/0, except: [169.254.0.0/16, 168.63.129.16/32] }
        - namespaceSelector: {}
    {{- end }}
    {{- if and (eq $name "pagespeed") $part.public }}
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 127.0.0.0/8, 168.63.129.16/32, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
        - ipBlock: { cidr: "2000::/3" }
    {{- end }}
    {{- range $part.egress }}
    - {{ toJson . }}
    {{- end }}
{{- end }}

{{- /* The chart's stores, each with its port and its clients. */}}
{{- $stores := dict }}
{{- range $instance, $users := include "hexad.redisUsers" . | fromJson }}
  {{- $clients := list "toolbox" }}
  {{- range $component, $part := $pods }}
    {{- if or (eq $part.redis $instance) (eq $component "backup") }}{{ $clients = append $clients $component }}{{ end }}
  {{- end }}
  {{- $_ := set $stores (print "redis-" $instance) (dict "port" 6379 "clients" $clients) }}
{{- end }}
{{- if eq (include "hexad.etcd" .) "chart" }}
  {{- $_ := set $stores "etcd" (dict "port" 2379 "clients" (list "toolbox" "backup" "kv" "etcd" "etcd-defrag")) }}
  {{- $_ := set $stores "etcd-defrag" dict }}
{{- end }}

{{- range $name, $store := $stores }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "hexad.metadata" (list $ $name) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "hexad.selector" (list $ $name) | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- if $store }}
  ingress:
    - from:
        - podSelector:
            matchLabels: {{ toJson $release }}
            matchExpressions:
              - { key: app.kubernetes.io/component, operator: In, values: {{ toJson $store.clients }} }
      ports: [{ port: {{ $store.port }} }]
    {{- if eq $name "etcd" }}
    - { from: {{ toJson $etcd }}, ports: [{ port: 2380 }] }
    {{- with $policy.monitors }}
    - { from: {{ toJson . }}, ports: [{ port: 2381 }] }
    {{- end }}
    {{- end }}
  {{- end }}
  {{- if hasPrefix "etcd" $name }}
  egress:
    - ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
    - to: {{ toJson $etcd }}
  {{- end }}
{{- end }}

{{- if and $services.tpu .Values.tpu.workerNetworkPolicy.enabled }}
{{- $workers := list (dict "podSelector" (dict "matchLabels" (dict "app.kubernetes.io/managed-by" "hexad"))) }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "hexad.metadata" (list . "tpu" "hexad-workers" (include "hexad.workerNamespace" .)) | nindent 2 }}
spec:
  podSelector: {{ toJson (first $workers).podSelector }}
  policyTypes: [Ingress, Egress]
  ingress:
    - from: {{ concat $workers .Values.tpu.workerNetworkPolicy.clients | toJson }}
  egress:
    - ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
    - to: {{ toJson $workers }}
    {{- range .Values.tpu.workerNetworkPolicy.egress }}
    - {{ toJson . }}
    {{- end }}
{{- end }}
{{- end }}
