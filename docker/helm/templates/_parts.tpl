{{/*
Everything that runs the Hexad image and is switched on, by name, as JSON. Each has the defaults under its own values, and:
  name, secret   its name, and that of its Secret
  isService      whether it is one of the six
  backsUp        whether it reaches every service's store, as the toolbox and the backup Job do
  redis          which of the chart's Redis servers it uses, if any
*/}}
{{- define "hexad.parts" -}}
{{- if not .Values.etcd }}
  {{- fail "these values lack the chart's newer defaults; use --reset-then-reuse-values in place of --reuse-values" }}
{{- end }}
{{- $parts := dict }}
{{- range $name := list "passwords" "breach" "kv" "tpu" "flows" "pagespeed" "console" "toolbox" "backup" }}
  {{- $part := mergeOverwrite (deepCopy $.Values.defaults) (deepCopy (get $.Values $name)) }}
  {{- $isService := not (has $name (list "console" "toolbox" "backup")) }}
  {{- $redis := ternary (ternary "kv" "shared" (eq $name "kv")) "" (and $isService (empty $part.redisUrlSecret)) }}
  {{- $part = merge (dict "name" $name "secret" (default (print "hexad-" $name) $part.existingSecret)) $part }}
  {{- $_ := set $part "isService" $isService }}
  {{- $_ := set $part "redis" $redis }}
  {{- $_ := set $part "backsUp" (has $name (list "toolbox" "backup")) }}
  {{- if $part.backsUp }}
    {{- /* Or it would save, and restore into, a store that the service does not use. */}}
    {{- range $service := omit $parts "console" "toolbox" }}
      {{- range $variable, $value := .env }}
        {{- if regexMatch "^HEXAD_([A-Z]+_)?REDIS_(URL|PREFIX)|^HEXAD_KV_ETCD_" $variable }}
          {{- $own := regexReplaceAll "^HEXAD_REDIS_URL" $variable (printf "HEXAD_%s_REDIS_URL" (upper $service.name)) }}
          {{- if not (hasKey $part.env $own) }}{{ $_ := set $part.env $own $value }}{{ end }}
        {{- end }}
      {{- end }}
    {{- end }}
  {{- end }}
  {{- if or $part.enabled $part.schedule }}{{ $_ := set $parts $name $part }}{{ end }}
{{- end }}
{{- toJson $parts }}
{{- end }}

{{/* The same, for the six services alone. */}}
{{- define "hexad.services" -}}
{{- toJson (omit (include "hexad.parts" . | fromJson) "console" "toolbox" "backup") }}
{{- end }}

{{/* The services of each of the chart's Redis servers that has any, as JSON. */}}
{{- define "hexad.redisUsers" -}}
{{- $users := dict }}
{{- range include "hexad.services" . | fromJson }}
  {{- if .redis }}{{ $_ := set $users .redis (append (default list (get $users .redis)) .) }}{{ end }}
{{- end }}
{{- toJson $users }}
{{- end }}

{{/* Where kv's etcd is: "chart", "external", or empty if kv has none. */}}
{{- define "hexad.etcd" -}}
{{- if and .Values.kv.enabled (eq .Values.kv.store "etcd") }}{{ ternary "chart" "external" (empty .Values.etcd.urls) }}{{ end }}
{{- end }}

{{/* The names of the chart's etcd members, with commas between. */}}
{{- define "hexad.etcdHosts" -}}
{{- range $i := until 3 }}{{ if $i }},{{ end }}hexad-etcd-{{ $i }}.hexad-etcd.{{ $.Release.Namespace }}.svc{{ end }}
{{- end }}

{{/* Changes whenever an upgrade may restart the members. */}}
{{- define "hexad.etcdSettings" -}}
{{- list .Chart.Version .Values.etcd (pick .Values.defaults "nodeSelector" "tolerations" "priorityClassName") .Values.image.pullSecrets | toJson | sha256sum | quote }}
{{- end }}

{{- define "hexad.etcdUrls" -}}
{{- with .Values.etcd.urls }}{{ join "," . }}
{{- else }}https://{{ include "hexad.etcdHosts" . | replace "," ":2379,https://" }}:2379
{{- end }}
{{- end }}

{{/* Takes (list $ service), and says in words where its data is. */}}
{{- define "hexad.store" -}}
{{- $etcd := ternary (include "hexad.etcd" (first .)) "" (eq (last .).name "kv") }}
{{- $isOwn := ternary (eq $etcd "chart") (not (empty (last .).redis)) (not (empty $etcd)) }}
{{- print (ternary "the chart's " "an external " $isOwn) (ternary "Redis" "etcd" (empty $etcd)) }}
{{- end }}

{{/* These two take (list $ part), and are empty unless the part uses that store. */}}

{{- define "hexad.usesEtcd" -}}
{{- if or (eq (last .).name "kv") (last .).backsUp }}{{ include "hexad.etcd" (first .) }}{{ end }}
{{- end }}

{{- define "hexad.usesS3" -}}
{{- if or (last .).source (and (last .).backsUp (first .).Values.backup.target) }}true{{ end }}
{{- end }}

{{/* Takes (list $ component). */}}
{{- define "hexad.selector" -}}
app.kubernetes.io/name: hexad
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* Takes (list $ component), and optionally a name and a namespace. */}}
{{- define "hexad.metadata" -}}
{{- $root := first . -}}
{{- $given := concat (rest .) (list "" "") -}}
name: {{ default (print "hexad-" (first $given)) (index $given 1) }}
{{- if ne (index $given 2) "-" }}
namespace: {{ default $root.Release.Namespace (index $given 2) | quote }}
{{- end }}
labels:
  {{- include "hexad.selector" (list $root (first $given)) | nindent 2 }}
  app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ $root.Release.Service }}
{{- end }}

{{- define "hexad.workerNamespace" -}}
{{- $namespace := default (print .Release.Namespace "-workers") .Values.tpu.workerNamespace }}
{{- if eq $namespace .Release.Namespace }}
  {{- fail "tpu.workerNamespace must differ from the release's: whoever can make a pod there can read its Secrets" }}
{{- end }}
{{- $namespace }}
{{- end }}

{{- define "hexad.tpuCatalog" -}}
{{- with .Values.tpu.catalog }}{{ toYaml . }}{{ else }}{{ $.Files.Get "files/tpu-catalog.yaml" }}{{ end }}
{{- end }}

{{/* What is served outside, by name, as JSON. Each has a service, hosts and paths. */}}
{{- define "hexad.routes" -}}
{{- $paths := .Files.Get "files/routes.yaml" | fromYaml }}
{{- $services := include "hexad.services" . | fromJson }}
{{- $routes := dict }}
{{- $answered := dig "breach" "hosts" list $services }}
{{- range $name, $service := $services }}
  {{- if .hosts }}
    {{- $own := concat (get $paths $name) (ternary $paths.kvAdmin list (eq .exposeAdmin true)) }}
    {{- $_ := set $routes $name (dict "service" $service "hosts" .hosts "paths" $own) }}
  {{- end }}
  {{- $others := list }}
  {{- range .hosts }}{{ if not (has . $answered) }}{{ $others = append $others . }}{{ end }}{{ end }}
  {{- if $others }}
    {{- $_ := set $routes (print $name "-elsewhere") (dict "service" $service "hosts" $others "paths" $paths.withoutBreach) }}
    {{- $answered = concat $answered $others }}
  {{- end }}
{{- end }}
{{- toJson $routes }}
{{- end }}
