{{- $labels := "" }}
{{- with .Values.monitoring.labels }}{{ $labels = toYaml . | nindent 4 }}{{ end }}
{{- if .Values.monitoring.prometheusOperator }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "hexad.metadata" (list . "monitoring" "hexad") | nindent 2 }}
  {{- $labels }}
spec:
  selector:
    matchExpressions:
      - { key: app.kubernetes.io/instance, operator: In, values: [{{ quote .Release.Name }}] }
      - { key: app.kubernetes.io/component, operator: In, values: {{ append (include "hexad.services" . | fromJson | keys | sortAlpha) "etcd" | toJson }} }
  podMetricsEndpoints:
    - port: ops
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "hexad.metadata" (list . "monitoring" "hexad") | nindent 2 }}
  {{- $labels }}
spec:
  {{- $files := concat (list "alerts") (ternary (list "backup-alerts") list (not (empty .Values.backup.schedule))) }}
  {{- $here := printf "namespace=%q" .Release.Namespace }}
  groups:
    {{- range $files }}
    {{- $text := $.Files.Get (printf "files/%s.yaml" .) | replace "26 * 3600" (printf "%d * 3600" (int $.Values.backup.maxAgeHours)) }}
    {{- $groups := ($text | replace `namespace=~".+"` $here | fromYaml).groups }}
    {{- /* Another release's pods must not fire these. */}}
    {{- range (first $groups).rules }}
      {{- $expr := regexReplaceAll `\b(hexad_\w+|etcd_\w+|up)\b` .expr (printf "${1}{%s}" $here) }}
      {{- $_ := set . "expr" (replace "}{" "," $expr) }}
    {{- end }}
    {{- toYaml $groups | nindent 4 }}
    {{- end }}
{{- end }}
{{- if .Values.monitoring.grafanaDashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "hexad.metadata" (list . "monitoring" "hexad-dashboard") | nindent 2 }}
    grafana_dashboard: "1"
data:
  hexad.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
