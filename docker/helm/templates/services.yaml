{{- range $name, $part := omit (include "hexad.parts" . | fromJson) "toolbox" "backup" }}
{{- /* The headless one gives a gRPC client every replica's address, to balance its calls over. */}}
{{- range $suffix := ternary (list "" "-grpc") (list "") $part.isService }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "hexad.metadata" (list $ $name (print "hexad-" $name $suffix)) | nindent 2 }}
  {{- if and (not $suffix) $part.serviceAnnotations }}
  annotations: {{ toJson $part.serviceAnnotations }}
  {{- end }}
spec:
  {{- if $suffix }}
  clusterIP: None
  {{- end }}
  selector:
    {{- include "hexad.selector" (list $ $name) | nindent 4 }}
  ports:
    - { name: {{ ternary "http" "grpc" (empty $suffix) }}, port: 8080, targetPort: http }
    {{- if and $part.isService $.Values.grpc.tlsSecret }}
    - { name: https, port: 8443, targetPort: https }
    {{- end }}
{{- end }}
{{- end }}
