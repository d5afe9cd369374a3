{{- /* Each store has a CA of its own, whose key is kept nowhere. An upgrade keeps the certificates that exist. */}}
{{- $stores := dict }}
{{- if and (eq (include "hexad.etcd" .) "chart") (not .Values.etcd.tlsSecret) }}
  {{- $members := include "hexad.etcdHosts" . | splitList "," }}
  {{- $_ := set $stores "etcd" (dict "hexad-etcd-tls" (append $members "localhost") "hexad-etcd-client" list) }}
{{- end }}
{{- if and .Values.redis.tls (not .Values.redis.tlsSecret) (include "hexad.redisUsers" . | fromJson) }}
  {{- $_ := set $stores "redis" (dict "hexad-redis-tls" (list "hexad-redis-shared" "hexad-redis-kv")) }}
{{- end }}

{{- range $store, $certificates := $stores }}
{{- $ca := dict }}
{{- range $name, $_ := $certificates }}
  {{- if not (or $ca (lookup "v1" "Secret" $.Release.Namespace $name)) }}{{ $ca = dict "new" (genCA (print "hexad-" $store "-ca") 3650) }}{{ end }}
{{- end }}
{{- range $name, $hosts := $certificates }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "hexad.metadata" (list $ $store $name) | nindent 2 }}
type: kubernetes.io/tls
{{- if $ca }}
{{- $issued := genSignedCert (trimSuffix "-tls" $name) (ternary (list "127.0.0.1") list (has "localhost" $hosts)) $hosts 3650 $ca.new }}
data:
  ca.crt: {{ b64enc $ca.new.Cert }}
  tls.crt: {{ b64enc $issued.Cert }}
  tls.key: {{ b64enc $issued.Key }}
{{- else }}
data: {{ toJson (lookup "v1" "Secret" $.Release.Namespace $name).data }}
{{- end }}
{{- end }}
{{- end }}
