{{- range $name, $part := include "hexad.parts" . | fromJson }}
{{- $both := list $ $part }}
{{- $selector := include "hexad.selector" (list $ $name) }}
{{- $storage := include "hexad.storage" $both | fromJson }}
{{- $autoscaled := and $part.isService $part.autoscaling.enabled }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "hexad.metadata" (list $ $name) | nindent 2 }}
spec:
  {{- if not $autoscaled }}
  replicas: {{ $part.replicas }}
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
        {{- if eq $name "passwords" }}
        hexad/corpus: "true"
        {{- end }}
      {{- $annotations := deepCopy $part.podAnnotations }}
      {{- if eq $name "tpu" }}
        {{- $_ := set $annotations "hexad/catalog" (include "hexad.tpuCatalog" $ | sha256sum) }}
      {{- end }}
      annotations: {{ toJson $annotations }}
    spec:
      {{- include "hexad.podBasics" $both | nindent 6 }}
      automountServiceAccountToken: {{ eq $name "tpu" }}
      {{- if eq $name "tpu" }}
      serviceAccountName: hexad-tpu
      {{- end }}
      terminationGracePeriodSeconds: {{ get (dict "pagespeed" 135 "toolbox" 1) $name | default 30 }}
      topologySpreadConstraints:
        {{- range list "topology.kubernetes.io/zone" "kubernetes.io/hostname" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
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
          env:
            {{- include "hexad.env" $both | indent 12 }}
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
          startupProbe:
            httpGet: { path: /readyz, port: ops }
            periodSeconds: 1
            failureThreshold: 120
          readinessProbe:
            httpGet: { path: /readyz, port: ops }
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: { path: /healthz, port: ops }
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          {{- end }}
{{- /* A pod that is tied to its fellows' machine cannot start on another, so a budget would stop a drain for ever. */}}
{{- if and $part.isService (not (include "hexad.onOneMachine" $both)) }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "hexad.metadata" (list $ $name) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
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
