{{- /* The toolbox's is always made, so that switching the toolbox on does not restart Redis. */}}
{{- $wanted := dict "toolbox" (list "redis-password") }}
{{- range omit (include "hexad.parts" . | fromJson) "toolbox" "backup" }}
  {{- if not .existingSecret }}
    {{- $_ := set $wanted .name (ternary (list "admin-token" "redis-password" "digest-key") (list "admin-token") .isService) }}
    {{- if eq .name "kv" }}{{ $_ := set $wanted .name (append $wanted.kv "encryption-key") }}{{ end }}
  {{- end }}
{{- end }}
{{- $kept := dig "data" dict (lookup "v1" "Secret" .Release.Namespace "hexad-keys") }}
{{- range $name, $keys := $wanted }}
{{- $before := dig "data" dict (lookup "v1" "Secret" $.Release.Namespace (print "hexad-" $name)) }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "hexad.metadata" (list $ $name) | nindent 2 }}
data:
  {{- range $keys }}
  {{- $value := get $before . | default (get $kept (print $name "-" .)) | default (randAlphaNum 48 | b64enc) }}
  {{- if hasSuffix "-key" . }}{{ $_ := set $kept (print $name "-" .) $value }}{{ end }}
  {{ . }}: {{ $value }}
  {{- end }}
{{- end }}
{{- with $kept }}
---
# A copy of the keys that stored data depends on. It outlasts an uninstall, and a rollback to a chart without them.
apiVersion: v1
kind: Secret
metadata:
  {{- include "hexad.metadata" (list $ "keys") | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
data: {{ toJson . }}
{{- end }}
