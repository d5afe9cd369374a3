{{- with $backup := (include "hexad.parts" . | fromJson).backup }}
{{- $both := list $ $backup }}
{{- $storage := include "hexad.storage" $both | fromJson }}
{{- $args := concat (list "backup" .target) (include "hexad.services" $ | fromJson | keys | sortAlpha) }}
{{- $args = append $args (printf "--keep=%d" (int .keep)) }}
{{- range .recipients }}{{ $args = append $args (print "--recipient=" .) }}{{ end }}
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- include "hexad.metadata" (list $ "backup") | nindent 2 }}
spec:
  schedule: {{ quote .schedule }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      # Or one that hangs would hold up all later ones.
      activeDeadlineSeconds: {{ mul (int .maxAgeHours) 1800 }}
      template:
        metadata:
          labels:
            {{- include "hexad.selector" (list $ "backup") | nindent 12 }}
          annotations: {{ toJson .podAnnotations }}
        spec:
          {{- include "hexad.podBasics" $both | nindent 10 }}
          restartPolicy: Never
          volumes: {{ toJson $storage.volumes }}
          containers:
            - name: backup
              {{- include "hexad.image" $both | nindent 14 }}
              args: {{ toJson $args }}
              resources: {{ toJson .resources }}
              volumeMounts: {{ toJson $storage.mounts }}
              {{- include "hexad.env" $both | nindent 14 }}
{{- end }}
