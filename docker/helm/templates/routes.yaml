{{- $routes := include "hexad.routes" . | fromJson }}
{{- range $routeName, $route := $routes }}
{{- $service := $route.service }}{{ $name := $service.name }}
{{- $metadata := include "hexad.metadata" (list $ $name (print "hexad-" $routeName)) }}
{{- if $.Values.ingress.enabled }}
{{- $nginx := dict
  "proxy-read-timeout" (int $service.timeoutSeconds | toString)
  "proxy-body-size" "8m"
  "proxy-buffering" "off" }}
{{- /* Only TLS 1.2 and later have these ciphers. */}}
{{- $_ := set $nginx "ssl-ciphers" "ECDHE+AESGCM:ECDHE+CHACHA20" }}
{{- /* Paths and queries hold accounts, hash prefixes and keys. */}}
{{- $_ := set $nginx "enable-access-log" "false" }}
{{- /* These two APIs answer plain HTTP with a 301 of their own. */}}
{{- $_ := set $nginx "ssl-redirect" (has $name (list "breach" "passwords") | not | toString) }}
{{- /* nginx would send a PUT again, and the second try of a cas or an acquire can answer false. */}}
{{- if eq $name "kv" }}{{ $_ := set $nginx "proxy-next-upstream" "off" }}{{ end }}
{{- $annotations := deepCopy $.Values.ingress.annotations }}
{{- range $key, $value := ternary $nginx dict $.Values.ingress.nginxAnnotations }}
  {{- $annotations = merge $annotations (dict (print "nginx.ingress.kubernetes.io/" $key) $value) }}
{{- end }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- $metadata | nindent 2 }}
  annotations:
    {{- toYaml $annotations | nindent 4 }}
spec:
  {{- with $.Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: {{ toJson $route.hosts }}
      {{- with $.Values.ingress.tlsSecret }}
      secretName: {{ quote . }}
      {{- end }}
  rules:
    {{- range $route.hosts }}
    - host: {{ quote . }}
      http:
        paths:
          {{- range $route.paths }}
          - path: {{ . }}
            pathType: Prefix
            backend:
              service: { name: hexad-{{ $name }}, port: { number: 8080 } }
          {{- end }}
    {{- end }}
{{- end }}
{{- if $.Values.gateway.enabled }}
{{- if not $.Values.gateway.parentRefs }}{{ fail "gateway.enabled needs gateway.parentRefs" }}{{ end }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  {{- $metadata | nindent 2 }}
spec:
  parentRefs: {{ toJson $.Values.gateway.parentRefs }}
  hostnames: {{ toJson $route.hosts }}
  rules:
    {{- /* A route may have 16 rules, and in the first releases of the API a rule may have 8 matches. */}}
    {{- range chunk 8 $route.paths }}
    - matches:
        {{- range . }}
        - path: { type: PathPrefix, value: {{ . }} }
        {{- end }}
      # With the API's defaults written out, so that GitOps tools see no drift.
      backendRefs: [{ group: "", kind: Service, name: hexad-{{ $name }}, port: 8080, weight: 1 }]
      {{- if $.Values.gateway.timeouts }}
      timeouts: { request: {{ int $service.timeoutSeconds }}s }
      {{- end }}
    {{- end }}
{{- end }}
{{- end }}
{{- if and (not $routes) (or .Values.ingress.enabled .Values.gateway.enabled) }}
  {{- fail "an Ingress or a Gateway needs hosts: set defaults.hosts, or those of a service" }}
{{- end }}
