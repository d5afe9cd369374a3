{{- range $name, $part := omit (include "hexad.parts" . | fromJson) "backup" }}
{{- $both := list $ $part }}
{{- $selector := include "hexad.selector" (list $ $name) }}
{{- $storage := include "hexad.storage" $both | fromJson }}
{{- $autoscaled := and $part.isService $part.autoscaling.enabled }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "hexad.metadata" (list $ $name) | nindent 2 }}
  {{- if $part.isService }}
  annotations: { hexad/store: {{ include "hexad.store" $both | quote }} }
  {{- end }}
spec:
  {{- if not $autoscaled }}
  replicas: {{ $part.replicas }}
  {{- end }}
  {{- if $part.source }}
  # A new replica first downloads the corpus.
  progressDeadlineSeconds: 7200
  {{- end }}
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- $selector | nindent 8 }}
        {{- if and (eq $name "passwords") (not $part.source) }}
        hexad/corpus: "true"
        {{- end }}
      {{- $annotations := deepCopy $part.podAnnotations }}
      {{- if eq $name "tpu" }}
        {{- $_ := set $annotations "hexad/catalog" (include "hexad.tpuCatalog" $ | sha256sum) }}
      {{- end }}
      annotations: {{ toJson $annotations }}
    spec:
      {{- include "hexad.podBasics" $both | nindent 6 }}
      terminationGracePeriodSeconds: {{ get (dict "pagespeed" 135 "toolbox" 1) $name | default 30 }}
      topologySpreadConstraints:
        {{- range list "topology.kubernetes.io/zone" "kubernetes.io/hostname" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          # Or the old pods of a rollout would count, and the new ones could all land on one machine.
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- $selector | nindent 14 }}
        {{- end }}
      volumes: {{ toJson $storage.volumes }}
      containers:
        - name: {{ $name }}
          {{- include "hexad.image" $both | nindent 10 }}
          resources: {{ toJson $part.resources }}
          volumeMounts: {{ toJson $storage.mounts }}
          {{- include "hexad.env" $both | nindent 10 }}
          {{- if eq $name "toolbox" }}
          command: [sleep, infinity]
          {{- else }}
          args: {{ ternary (list "serve" $name) (list $name) $part.isService | toJson }}
          ports:
            - { name: http, containerPort: 8080 }
            - { name: ops, containerPort: 9090 }
            {{- if and $part.isService $.Values.grpc.tlsSecret }}
            - { name: https, containerPort: 8443 }
            {{- end }}
          {{- /* Loading the data may take any time, and only readiness waits for it. */}}
          {{- range $probe, $path := dict "startup" "/healthz" "readiness" "/readyz" "liveness" "/healthz" }}
          {{ $probe }}Probe: {{ merge (dict "httpGet" (dict "path" $path "port" "ops")) (get $part.probes $probe) | toJson }}
          {{- end }}
          {{- end }}
{{- /* A pod that is tied to its fellows' machine cannot start on another, so a budget would stop a drain for ever. */}}
{{- if and $part.isService (not (include "hexad.onOneMachine" $both)) }}
---
{{ include "hexad.disruptionBudget" (list $ $name 1) }}
{{- end }}
{{- if $autoscaled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "hexad.metadata" (list $ $name) | nindent 2 }}
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: hexad-{{ $name }} }
  minReplicas: {{ $part.autoscaling.minReplicas }}
  maxReplicas: {{ $part.autoscaling.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: {{ $part.autoscaling.cpuPercent }} }
{{- end }}
{{- end }}
