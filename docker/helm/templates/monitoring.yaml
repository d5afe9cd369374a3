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
      - { key: app.kubernetes.io/component, operator: In, values: {{ include "hexad.services" . | fromJson | keys | sortAlpha | toJson }} }
  podMetricsEndpoints:
    - port: ops
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "hexad.metadata" (list . "monitoring" "hexad") | nindent 2 }}
  {{- $labels }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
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
