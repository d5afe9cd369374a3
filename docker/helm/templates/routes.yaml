{{- $exposed := false }}
{{- range $name, $service := include "hexad.services" . | fromJson }}
{{- $paths := include "hexad.routes" (list $ $service) | fromJsonArray }}
{{- if $service.hosts }}{{ $exposed = true }}{{ end }}
{{- if and $service.hosts $.Values.ingress.enabled }}
{{- $nginx := dict
  "proxy-read-timeout" (int $service.timeoutSeconds | toString)
  "proxy-body-size" "8m"
  "proxy-buffering" "off" }}
{{- /* Only TLS 1.2 and later have these ciphers. */}}
{{- $_ := set $nginx "ssl-ciphers" "ECDHE+AESGCM:ECDHE+CHACHA20" }}
{{- /* These two APIs answer plain HTTP with a 301 of their own. */}}
{{- $_ := set $nginx "ssl-redirect" (has $name (list "breach" "passwords") | not | toString) }}
{{- /* nginx would send a PUT again, and the second try of a cas or an acquire can answer false. */}}
{{- if eq $name "kv" }}{{ $_ := set $nginx "proxy-next-upstream" "off" }}{{ end }}
{{- $annotations := deepCopy $.Values.ingress.annotations }}
{{- range $key, $value := $nginx }}
  {{- $annotations = merge $annotations (dict (print "nginx.ingress.kubernetes.io/" $key) $value) }}
{{- end }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "hexad.metadata" (list $ $name) | nindent 2 }}
  annotations:
    {{- toYaml $annotations | nindent 4 }}
spec:
  {{- with $.Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: {{ toJson $service.hosts }}
      {{- with $.Values.ingress.tlsSecret }}
      secretName: {{ quote . }}
      {{- end }}
  rules:
    {{- range $service.hosts }}
    - host: {{ quote . }}
      http:
        paths:
          {{- range $paths }}
          - path: {{ . }}
            pathType: Prefix
            backend:
              service: { name: hexad-{{ $name }}, port: { number: 8080 } }
          {{- end }}
    {{- end }}
{{- end }}
{{- if and $service.hosts $.Values.gateway.enabled }}
{{- if not $.Values.gateway.parentRefs }}{{ fail "gateway.enabled needs gateway.parentRefs" }}{{ end }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  {{- include "hexad.metadata" (list $ $name) | nindent 2 }}
spec:
  parentRefs: {{ toJson $.Values.gateway.parentRefs }}
  hostnames: {{ toJson $service.hosts }}
  rules:
    {{- range $paths }}
    - matches: [{ path: { type: PathPrefix, value: {{ . }} } }]
      backendRefs: [{ name: hexad-{{ $name }}, port: 8080 }]
      timeouts: { request: {{ int $service.timeoutSeconds }}s }
    {{- end }}
{{- end }}
{{- end }}
{{- if and (not $exposed) (or .Values.ingress.enabled .Values.gateway.enabled) }}
  {{- fail "an Ingress or a Gateway needs hosts: set defaults.hosts, or those of a service" }}
{{- end }}
