{{/* Takes (list variable secret key). */}}
{{- define "hexad.fromSecret" }}
- name: {{ first . }}
  valueFrom:
    secretKeyRef: { name: {{ index . 1 | quote }}, key: {{ last . }} }
{{- end }}

{{/* Takes values by name. */}}
{{- define "hexad.plainEnv" }}
{{- range $name, $value := . }}
- name: {{ $name }}
  {{- /* A large number would be written as 6e+06, and the kubelet would expand a $(. */}}
  value: {{ ternary (int64 $value) $value (kindIs "float64" $value) | toString | replace "$" "$$" | quote }}
{{- end }}
{{- end }}

{{/* Most of the rest take (list $ part). */}}

{{/* The settings that come from Secrets, each with the Secret's name and key. One that the part's env gives is left out. */}}
{{- define "hexad.secretSettings" }}
{{- $root := first . }}{{ $part := last . }}{{ $values := $root.Values }}
{{- $all := dict }}
{{- if not (or $part.backsUp $part.writesCorpus) }}
  {{- $_ := set $all "HEXAD_ADMIN_TOKEN" (dict "name" $part.secret "key" "admin-token") }}
{{- end }}
{{- if and (eq $part.name "console") $values.oidc.issuer }}
  {{- $secret := required "single sign-on in the console needs oidc.clientSecret" $values.oidc.clientSecret }}
  {{- $_ := set $all "HEXAD_OIDC_CLIENT_SECRET" (dict "name" $secret "key" "client-secret") }}
{{- end }}
{{- /* Optional, since an existingSecret from an earlier release has neither. */}}
{{- if and $part.isService (not $part.writesCorpus) }}
  {{- $_ := set $all "HEXAD_DIGEST_KEY" (dict "name" $part.secret "key" "digest-key" "optional" true) }}
{{- end }}
{{- if eq $part.name "kv" }}
  {{- $_ := set $all "HEXAD_ENCRYPTION_KEY" (dict "name" $part.secret "key" "encryption-key" "optional" true) }}
{{- end }}
{{- if and $part.isService $part.redisUrlSecret }}
  {{- $_ := set $all "HEXAD_REDIS_URL" (dict "name" $part.redisUrlSecret "key" "url") }}
{{- end }}
{{- if and (include "hexad.usesEtcd" .) $values.etcd.user }}
  {{- $secret := required "etcd.user needs etcd.passwordSecret" $values.etcd.passwordSecret }}
  {{- $_ := set $all "HEXAD_KV_ETCD_PASSWORD" (dict "name" $secret "key" "password") }}
{{- end }}
{{- range include "hexad.services" $root | fromJson }}
  {{- if has $part.name (list "console" "toolbox") }}
    {{- $_ := set $all (printf "HEXAD_%s_ADMIN_TOKEN" (upper .name)) (dict "name" .secret "key" "admin-token") }}
  {{- end }}
  {{- if and $part.backsUp .redisUrlSecret }}
    {{- $_ := set $all (printf "HEXAD_%s_REDIS_URL" (upper .name)) (dict "name" .redisUrlSecret "key" $values.toolbox.redisUrlKey) }}
  {{- end }}
{{- end }}
{{- range $variable, $_ := $part.env }}{{ $_ := unset $all (trimSuffix "_FILE" $variable) }}{{ end }}
{{- toYaml $all }}
{{- end }}

{{/* The URLs of the chart's own Redis servers, which hold a password from a Secret. */}}
{{- define "hexad.ownRedisUrls" }}
{{- $root := first . }}{{ $part := last . }}{{ $tls := $root.Values.redis.tls }}
{{- range include "hexad.services" $root | fromJson }}
{{- $variable := ternary (printf "HEXAD_%s_REDIS_URL" (upper .name)) "HEXAD_REDIS_URL" $part.backsUp }}
{{- $isGiven := or (hasKey $part.env $variable) (hasKey $part.env (print $variable "_FILE")) }}
{{- if and .redis (or $part.backsUp (eq .name $part.name)) (not $isGiven) }}
{{- $password := print "REDIS_PASSWORD_" (upper .name) }}
{{- include "hexad.fromSecret" (list $password (ternary "hexad-toolbox" .secret $part.backsUp) "redis-password") }}
{{- $address := printf "%s:$(%s)@hexad-redis-%s:6379" (ternary "backup" .name $part.backsUp) $password .redis }}
- name: {{ $variable }}
  value: {{ printf (ternary "rediss://%s?ca=/etc/hexad/redis-ca/ca.crt" "redis://%s" $tls) $address }}
{{- end }}
{{- end }}
{{- end }}

{{/* A container's env and envFrom. */}}
{{- define "hexad.env" -}}
{{- $root := first . }}{{ $part := last . }}
{{- $kind := ternary "hexad.serviceSettings" "hexad.clientSettings" $part.isService }}
{{- $plain := ternary (dict "HEXAD_DATA_DIR" "/data") (include $kind . | fromYaml) (eq $part.writesCorpus true) }}
{{- if not (or $part.backsUp $part.writesCorpus) }}
  {{- $plain = merge $plain (include "hexad.oidcSettings" $root.Values.oidc | fromYaml) }}
{{- end }}
{{- $plain = merge $plain (include "hexad.storeSettings" . | fromYaml) }}
{{- with include "hexad.s3Secret" . }}
envFrom: [{ secretRef: { name: {{ quote . }} } }]
{{- end }}
env:
  {{- range $variable, $from := include "hexad.secretSettings" . | fromYaml }}
  {{- if $root.Values.secretsAsFiles }}
  - { name: {{ $variable }}_FILE, value: /etc/hexad/secrets/{{ $variable }} }
  {{- else }}
  - { name: {{ $variable }}, valueFrom: { secretKeyRef: {{ toJson $from }} } }
  {{- end }}
  {{- end }}
  {{- include "hexad.ownRedisUrls" . | indent 2 }}
  {{- include "hexad.plainEnv" (mergeOverwrite $plain $part.env) | indent 2 }}
{{- end }}

{{- define "hexad.s3Secret" }}
{{- if include "hexad.usesS3" . }}{{ ternary (first .).Values.backup.s3Secret (last .).s3Secret (last .).backsUp }}{{ end }}
{{- end }}

{{- define "hexad.storeSettings" }}
{{- $root := first . }}{{ $etcd := $root.Values.etcd }}{{ $s3 := $root.Values.s3 }}
{{- with include "hexad.usesEtcd" . }}
HEXAD_KV_ETCD_URLS: {{ include "hexad.etcdUrls" $root | quote }}
{{- if or (eq . "chart") $etcd.clientSecret }}
HEXAD_KV_ETCD_CA: /etc/hexad/etcd/ca.crt
{{- if or (eq . "chart") $etcd.clientCertificate }}
HEXAD_KV_ETCD_CERT: /etc/hexad/etcd/tls.crt
HEXAD_KV_ETCD_KEY: /etc/hexad/etcd/tls.key
{{- end }}
{{- end }}
{{- with $etcd.user }}
HEXAD_KV_ETCD_USER: {{ quote . }}
{{- end }}
{{- end }}
{{- if include "hexad.usesS3" . }}
{{- with (last .).source }}
HEXAD_PASSWORDS_SOURCE: {{ quote . }}
{{- end }}
{{- with $s3.endpoint }}
AWS_ENDPOINT_URL: {{ quote . }}
{{- end }}
{{- with $s3.region }}
AWS_REGION: {{ quote . }}
{{- end }}
# A role comes from the pod's ServiceAccount, never from its machine.
AWS_EC2_METADATA_DISABLED: "true"
{{- end }}
{{- end }}

{{/* Takes the oidc values. */}}
{{- define "hexad.oidcSettings" }}
{{- if .issuer }}
HEXAD_OIDC_ISSUER: {{ quote .issuer }}
HEXAD_OIDC_CLIENT_ID: {{ required "oidc.issuer needs oidc.clientId" .clientId | quote }}
HEXAD_OIDC_CLI_CLIENT_ID: {{ quote .cliClientId }}
HEXAD_OIDC_ROLES: {{ join "," .roles | quote }}
HEXAD_OIDC_GROUPS_CLAIM: {{ quote .groupsClaim }}
{{- end }}
{{- end }}

{{- define "hexad.serviceSettings" }}
{{- $root := first . }}{{ $service := last . }}{{ $values := $root.Values }}
HEXAD_HOST: "::"
HEXAD_DATA_DIR: /data
# For commands that are run in the pod.
HEXAD_URL: http://127.0.0.1:8080
HEXAD_DRAIN_DELAY_SECONDS: 5
HEXAD_DRAIN_TIMEOUT_SECONDS: {{ ternary 125 20 (eq $service.name "pagespeed") }}
HEXAD_MAX_CONNECTION_AGE_SECONDS: {{ $values.grpc.maxConnectionAgeSeconds }}
OTEL_SERVICE_NAME: hexad-{{ $service.name }}
{{- if and $service.hosts (or $values.ingress.enabled $values.gateway.enabled) }}
HEXAD_TRUSTED_PROXIES: {{ join "," $values.trustedProxies | quote }}
{{- else if not $values.grpc.tlsSecret }}
# Nothing would answer the redirect.
HEXAD_REQUIRE_HTTPS: "false"
{{- end }}
{{- if $values.grpc.tlsSecret }}
HEXAD_TLS_CERT: /etc/hexad/tls/tls.crt
HEXAD_TLS_KEY: /etc/hexad/tls/tls.key
{{- end }}
{{- if $values.grpc.clientCertificates }}
{{- $_ := required "grpc.clientCertificates needs grpc.tlsSecret" $values.grpc.tlsSecret }}
HEXAD_TLS_CLIENT_CA: /etc/hexad/tls/ca.crt
{{- end }}
{{- if eq $service.name "tpu" }}
HEXAD_TPU_DRIVER: kubernetes
HEXAD_TPU_NAMESPACE: {{ include "hexad.workerNamespace" $root | quote }}
HEXAD_TPU_CATALOG: /etc/hexad/tpu/catalog.yaml
{{- else if eq $service.name "pagespeed" }}
# The rest of the container's memory is for the workers and Chromium.
HEXAD_MEMORY_LIMIT_MB: 512
HEXAD_PAGESPEED_ALLOW: {{ join "," $service.allow | quote }}
HEXAD_PAGESPEED_PUBLIC: {{ quote $service.public }}
HEXAD_PAGESPEED_SANDBOX: {{ quote $service.sandbox }}
{{- end }}
{{- end }}

{{/* For the parts that call the services. */}}
{{- define "hexad.clientSettings" }}
{{- $root := first . }}{{ $tls := not (empty $root.Values.grpc.tlsSecret) }}
HEXAD_HOST: "::"
{{- range include "hexad.services" $root | fromJson }}
HEXAD_{{ upper .name }}_URL: {{ printf (ternary "https://hexad-%s:8443" "http://hexad-%s:8080" $tls) .name }}
{{- end }}
{{- if $tls }}
HEXAD_URL_CA: /etc/hexad/tls/ca.crt
{{- end }}
{{- if $root.Values.grpc.clientCertificates }}
HEXAD_URL_CERT: /etc/hexad/tls/tls.crt
HEXAD_URL_KEY: /etc/hexad/tls/tls.key
{{- end }}
{{- end }}
