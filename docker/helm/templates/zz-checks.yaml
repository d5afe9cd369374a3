{{- /* Helm renders in reverse order of name, so this comes first, and names all that is wrong at once. */}}
{{- $values := .Values }}
{{- $parts := include "hexad.parts" . | fromJson }}
{{- $services := include "hexad.services" . | fromJson }}
{{- $missing := list }}

{{- $needs := list
  (list (or (not $values.backup.schedule) $values.backup.target) "backup.target: the s3://bucket/prefix that backups go to")
  (list (or (not $values.backup.schedule) $values.backup.recipients) "backup.recipients: the age public keys that backups are encrypted for")
  (list $values.trustedProxies "trustedProxies: the CIDR ranges of the proxy's pods or machines")
  (list (not (and $values.passwords.source $values.passwords.mirror.url)) "passwords.mirror.url must be empty with passwords.source: mirror where you export from")
  (list (or $values.etcd.urls (eq (empty $values.etcd.tlsSecret) (empty $values.etcd.clientSecret))) "etcd.tlsSecret and etcd.clientSecret: both, or neither") }}

{{- $prefixes := list }}
{{- range $services }}{{ $prefixes = append $prefixes (default "hexad" .env.HEXAD_REDIS_PREFIX) }}{{ end }}
{{- $needs = append $needs (list (or (not $parts.backup) (lt (len (uniq $prefixes)) 2)) "one HEXAD_REDIS_PREFIX for all services, since a backup has only one") }}

{{- if $values.production }}
  {{- $hosts := list }}{{ $withoutRedis := list }}
  {{- range $services }}
    {{- $hosts = concat $hosts .hosts }}
    {{- if .redis }}{{ $withoutRedis = append $withoutRedis .name }}{{ end }}
  {{- end }}
  {{- $policy := $values.networkPolicy }}{{ $oidc := $values.oidc }}{{ $pagespeed := $services.pagespeed }}
  {{- $isExposed := or $values.gateway.enabled $values.ingress.enabled }}
  {{- $needs = concat $needs (list
    (list (ne $values.image.repository "hexad") "image.repository: where you have pushed the images")
    (list (or $hosts (not $isExposed)) "defaults.hosts: the names that clients use")
    (list (or $values.gateway.parentRefs (not $values.gateway.enabled)) "gateway.parentRefs: an HTTPS listener of your Gateway")
    (list (or $policy.proxies (not $isExposed)) "networkPolicy.proxies: the proxy's pods or addresses")
    (list (or $policy.monitors (not $values.monitoring.prometheusOperator)) "networkPolicy.monitors: Prometheus's pods")
    (list (not $withoutRedis) "defaults.redisUrlSecret: a Secret with the rediss:// URLs of a Sentinel, Cluster or managed Redis")
    (list (or $values.passwords.source (not $services.passwords)) "passwords.source: the s3://bucket/prefix that you export the corpus to")
    (list (or (not $services.passwords) $values.passwords.s3Secret (dig "passwords" "serviceAccountName" "" $services)) "passwords.s3Secret: a Secret with keys that may read there, or else passwords.serviceAccountName")
    (list (or (not $parts.backup) $values.backup.s3Secret (dig "backup" "serviceAccountName" "" $parts)) "backup.s3Secret: a Secret with keys that may write there, or else backup.serviceAccountName")
    (list (or $values.s3.region $values.s3.endpoint) "s3.region: the buckets' region, or else s3.endpoint")
    (list (not (contains "http://" (join "," $values.etcd.urls))) "etcd.urls: only ones that start with https://")
    (list $oidc.issuer "oidc.issuer: your OpenID provider")
    (list $oidc.clientId "oidc.clientId: Hexad's client there")
    (list (or $oidc.clientSecret (not $parts.console)) "oidc.clientSecret: a Secret with that client's client-secret")
    (list $oidc.roles "oidc.roles: which groups have which role, such as [sre=admin]")
    (list (or (not $pagespeed) $pagespeed.seccompProfile (not $pagespeed.sandbox)) "pagespeed.seccompProfile: a profile that lets Chromium make its sandbox, or else pagespeed.sandbox=false")) }}

  {{- /* Only a cluster can tell, so `helm template` skips these. */}}
  {{- if lookup "v1" "ServiceAccount" .Release.Namespace "default" }}
    {{- $secrets := list (list $oidc.clientSecret "client-secret") (list $values.backup.s3Secret "AWS_ACCESS_KEY_ID") (list $values.passwords.s3Secret "AWS_ACCESS_KEY_ID") }}
    {{- range $services }}
      {{- $secrets = append $secrets (list .redisUrlSecret "url" "rediss") }}
      {{- if or $parts.backup $parts.toolbox }}{{ $secrets = append $secrets (list .redisUrlSecret $values.toolbox.redisUrlKey "rediss") }}{{ end }}
    {{- end }}
    {{- range uniq $secrets }}
      {{- if first . }}
        {{- $text := dig "data" (index . 1) "" (lookup "v1" "Secret" $.Release.Namespace (first .)) | b64dec }}
        {{- $isUrl := eq (len .) 3 }}
        {{- $need := printf "the key %s in the Secret %s%s" (index . 1) (first .) (ternary ", with a URL that starts with rediss" "" $isUrl) }}
        {{- $needs = append $needs (list (ternary (hasPrefix "rediss" $text) (not (empty $text)) $isUrl) $need) }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}

{{- range $needs }}{{ if not (first .) }}{{ $missing = append $missing (last .) }}{{ end }}{{ end }}
{{- with $missing }}{{ fail (printf "these are still needed:\n  - %s\n" (join "\n  - " .)) }}{{ end }}

{{- if not $values.skipUpgradeChecks }}
  {{- /* Another store is empty: kv would say that no lock is held, and tpu would end all its workers. */}}
  {{- range omit $services "passwords" }}
    {{- $live := lookup "apps/v1" "Deployment" $.Release.Namespace (print "hexad-" .name) }}
    {{- $unmarked := ternary "the chart's Redis" "an external Redis" (contains "@hexad-redis-" (toJson $live.spec)) }}
    {{- $before := dig "metadata" "annotations" "hexad/store" $unmarked $live }}
    {{- if and $live (ne $before (include "hexad.store" (list $ .))) (or .replicas .autoscaling.enabled) }}
      {{- fail (printf "%s's data is in %s. Change that only while it has no replicas, as docs/kubernetes-stores.md describes" .name $before) }}
    {{- end }}
  {{- end }}
  {{- $etcd := lookup "apps/v1" "StatefulSet" .Release.Namespace "hexad-etcd" }}
  {{- if and (eq (dig "status" "readyReplicas" 0 $etcd | int) 2) (ne (dig "metadata" "annotations" "hexad/settings" "" $etcd | quote) (include "hexad.etcdSettings" .)) }}
    {{- fail "an etcd member is away, and restarting another would stop kv. Wait for it or, if this upgrade is its repair, set skipUpgradeChecks" }}
  {{- end }}
{{- end }}
