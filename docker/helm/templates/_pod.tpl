{{/* What the "restricted" Pod Security level asks of a pod. Takes (list user seccompFile), the second optional. */}}
{{- define "hexad.podSecurity" -}}
# Service links would be variables such as HEXAD_KV_PORT, among the settings.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: {{ first . }}
  runAsGroup: {{ first . }}
  fsGroup: {{ first . }}
  fsGroupChangePolicy: OnRootMismatch
  {{- with first (rest .) }}
  seccompProfile: { type: Localhost, localhostProfile: {{ quote . }} }
  {{- else }}
  seccompProfile: { type: RuntimeDefault }
  {{- end }}
{{- end }}

{{- define "hexad.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
{{- end }}

{{/* The rest take (list $ part). */}}

{{/* Empty, unless its volume keeps all its pods on one machine. */}}
{{- define "hexad.onOneMachine" -}}
{{- if and (eq (last .).name "passwords") (not (last .).source) (eq (last .).volume.accessMode "ReadWriteOnce") }}true{{ end }}
{{- end }}

{{- define "hexad.podBasics" -}}
{{- $root := first . }}{{ $part := last . -}}
{{ include "hexad.podSecurity" (list 1000 $part.seccompProfile) }}
nodeSelector: {{ toJson $part.nodeSelector }}
tolerations: {{ toJson $part.tolerations }}
{{- with $part.priorityClassName }}
priorityClassName: {{ quote . }}
{{- end }}
{{- $account := coalesce (ternary $root.Values.backup.serviceAccountName "" $part.backsUp) $part.serviceAccountName }}
{{- with ternary "hexad-tpu" $account (eq $part.name "tpu") }}
serviceAccountName: {{ quote . }}
{{- end }}
automountServiceAccountToken: {{ eq $part.name "tpu" }}
{{- include "hexad.pullSecrets" $root }}
{{- if include "hexad.onOneMachine" . }}
affinity:
  podAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      - topologyKey: kubernetes.io/hostname
        labelSelector:
          matchLabels: { hexad/corpus: "true" }
{{- end }}
{{- end }}

{{- define "hexad.pullSecrets" -}}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "hexad.image" -}}
{{- $root := first . -}}
{{- $own := default dict (last .).image -}}
{{- $suffix := ternary "-chromium" "" (eq (last .).name "pagespeed") -}}
{{- $tag := default (print (default $root.Chart.AppVersion $root.Values.image.tag) $suffix) $own.tag -}}
{{- $ending := ternary (print "-" (last .).name) "" (and $root.Values.image.perService (last .).isService) -}}
image: {{ printf "%s:%s" (default (print $root.Values.image.repository $ending) $own.repository) $tag | quote }}
imagePullPolicy: {{ $root.Values.image.pullPolicy }}
{{ include "hexad.containerSecurity" . }}
{{- end }}

{{/* A part's volumes and their mounts, as JSON. */}}
{{- define "hexad.storage" -}}
{{- $root := first . }}{{ $part := last . }}
{{- $own := dict "tmp" (list "/tmp" false (dict "emptyDir" dict)) }}
{{- with $root.Values.grpc.tlsSecret }}
  {{- $_ := set $own "tls" (list "/etc/hexad/tls" true (dict "secret" (dict "secretName" .))) }}
{{- end }}
{{- if $root.Values.secretsAsFiles }}
  {{- $sources := list }}
  {{- range $variable, $from := include "hexad.secretSettings" . | fromYaml }}
    {{- $sources = append $sources (dict "secret" (dict "name" $from.name "items" (list (dict "key" $from.key "path" $variable)))) }}
  {{- end }}
  {{- with $sources }}{{ $_ := set $own "secrets" (list "/etc/hexad/secrets" true (dict "projected" (dict "sources" .))) }}{{ end }}
{{- end }}
{{- if and $root.Values.redis.tls (include "hexad.redisUsers" $root | fromJson) (or $part.redis $part.backsUp) }}
  {{- $ca := dict "secretName" (default "hexad-redis-tls" $root.Values.redis.tlsSecret) "items" (list (dict "key" "ca.crt" "path" "ca.crt")) }}
  {{- $_ := set $own "redis-ca" (list "/etc/hexad/redis-ca" true (dict "secret" $ca)) }}
{{- end }}
{{- if and $root.Values.redis.clientSecret (ne $part.name "console") }}
  {{- $_ := set $own "redis" (list "/etc/hexad/redis" true (dict "secret" (dict "secretName" $root.Values.redis.clientSecret))) }}
{{- end }}
{{- with include "hexad.usesEtcd" . }}
  {{- with default (ternary "hexad-etcd-client" "" (eq . "chart")) $root.Values.etcd.clientSecret }}
    {{- $_ := set $own "etcd" (list "/etc/hexad/etcd" true (dict "secret" (dict "secretName" .))) }}
  {{- end }}
{{- end }}
{{- if $part.source }}
  {{- $spec := dict "accessModes" (list "ReadWriteOnce") "resources" (dict "requests" (dict "storage" $part.volume.size)) }}
  {{- with $part.volume.storageClass }}{{ $_ := set $spec "storageClassName" . }}{{ end }}
  {{- $_ := set $own "corpus" (list "/data" false (dict "ephemeral" (dict "volumeClaimTemplate" (dict "spec" $spec)))) }}
{{- else if eq $part.name "passwords" }}
  {{- $claim := default "hexad-passwords" $part.volume.existingClaim }}
  {{- $_ := set $own "corpus" (list "/data" (not $part.writesCorpus) (dict "persistentVolumeClaim" (dict "claimName" $claim))) }}
{{- else if eq $part.name "tpu" }}
  {{- $_ := set $own "catalog" (list "/etc/hexad/tpu" true (dict "configMap" (dict "name" "hexad-tpu"))) }}
{{- else if eq $part.name "pagespeed" }}
  {{- $_ := set $own "shm" (list "/dev/shm" false (dict "emptyDir" (dict "medium" "Memory" "sizeLimit" "512Mi"))) }}
{{- end }}
{{- $volumes := $part.extraVolumes }}{{ $mounts := $part.extraVolumeMounts }}
{{- range $name, $volume := $own }}
  {{- $volumes = append $volumes (merge (dict "name" $name) (last $volume)) }}
  {{- $mounts = append $mounts (dict "name" $name "mountPath" (first $volume) "readOnly" (index $volume 1)) }}
{{- end }}
{{- toJson (dict "volumes" $volumes "mounts" $mounts) }}
{{- end }}

{{/* What the pods of Redis and etcd share. Takes (list $ user values), with the store's own values. */}}
{{- define "hexad.storePod" -}}
{{- $root := first . -}}
{{ include "hexad.podSecurity" (list (index . 1)) }}
{{- include "hexad.pullSecrets" $root }}
automountServiceAccountToken: false
nodeSelector: {{ toJson $root.Values.defaults.nodeSelector }}
tolerations: {{ toJson $root.Values.defaults.tolerations }}
{{- with default $root.Values.defaults.priorityClassName (last .).priorityClassName }}
priorityClassName: {{ quote . }}
{{- end }}
{{- end }}

{{/* Takes (list $ component maxUnavailable). */}}
{{- define "hexad.disruptionBudget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "hexad.metadata" (initial .) | nindent 2 }}
spec:
  maxUnavailable: {{ last . }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "hexad.selector" (initial .) | nindent 6 }}
{{- end }}
