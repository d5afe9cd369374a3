{{- with $passwords := (include "hexad.services" . | fromJson).passwords }}
{{- if not .source }}
{{- if not .volume.existingClaim }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "hexad.metadata" (list $ "passwords") | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [{{ .volume.accessMode }}]
  {{- with .volume.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: { storage: {{ .volume.size }} }
{{- end }}

{{- $jobs := dict "import" (concat (list "passwords" "import") .import.args) }}
{{- if .mirror.url }}
  {{- $_ := set $jobs "mirror" (concat (list "passwords" "mirror" .mirror.url) .mirror.args) }}
{{- end }}
{{- range $job, $args := $jobs }}
{{- $name := print "passwords-" $job }}
{{- $isImport := eq $job "import" }}
{{- $both := list $ (merge (dict "writesCorpus" true) (omit $passwords "env") (dict "env" (omit $passwords.env "HEXAD_DATA_DIR"))) }}
{{- $storage := include "hexad.storage" $both | fromJson }}
{{- if and $isImport $passwords.import.sourceClaim }}
  {{- $claim := dict "claimName" $passwords.import.sourceClaim "readOnly" true }}
  {{- $_ := set $storage "volumes" (append $storage.volumes (dict "name" "import" "persistentVolumeClaim" $claim)) }}
  {{- $_ := set $storage "mounts" (append $storage.mounts (dict "name" "import" "mountPath" "/import" "readOnly" true)) }}
{{- end }}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- include "hexad.metadata" (list $ $name) | nindent 2 }}
spec:
  # The import's never fires: it is the template for `kubectl create job --from`.
  suspend: {{ $isImport }}
  schedule: {{ ternary "0 0 1 1 *" $passwords.mirror.schedule $isImport | quote }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # A mirror goes on where it stopped.
      backoffLimit: {{ ternary 0 4 $isImport }}
      ttlSecondsAfterFinished: 604800
      template:
        metadata:
          labels:
            {{- include "hexad.selector" (list $ $name) | nindent 12 }}
            hexad/corpus: "true"
        spec:
          {{- include "hexad.podBasics" $both | nindent 10 }}
          restartPolicy: Never
          volumes: {{ toJson $storage.volumes }}
          containers:
            - name: {{ $job }}
              {{- include "hexad.image" $both | nindent 14 }}
              args: {{ toJson $args }}
              stdin: {{ has "-" $args }}
              stdinOnce: {{ has "-" $args }}
              resources: {{ toJson $passwords.jobResources }}
              volumeMounts: {{ toJson $storage.mounts }}
              {{- include "hexad.env" $both | nindent 14 }}
{{- end }}
{{- end }}
{{- end }}
