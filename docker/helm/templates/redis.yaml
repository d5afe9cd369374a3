{{- $commands := "resetchannels -@all +@read +@write +@scripting +@transaction +@connection -@dangerous -scan -randomkey -dbsize -script -function -client|tracking +info +time +wait +cluster|slots +cluster|info" }}
{{- $tls := .Values.redis.tls }}
{{- range $instance, $users := include "hexad.redisUsers" . | fromJson }}
{{- $name := print "redis-" $instance }}
{{- $values := get $.Values.redis $instance }}
{{- $selector := include "hexad.selector" (list $ $name) }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "hexad.metadata" (list $ $name) | nindent 2 }}
spec:
  selector:
    {{- $selector | nindent 4 }}
  ports:
    - { name: redis, port: 6379, targetPort: redis }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "hexad.metadata" (list $ $name) | nindent 2 }}
spec:
  serviceName: hexad-{{ $name }}
  replicas: 1
  # Otherwise a pod that a bad upgrade has broken is never replaced, not even by a rollback.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- $selector | nindent 8 }}
    spec:
      {{- include "hexad.storePod" (list $ 999 $.Values.redis) | nindent 6 }}
      {{- if $tls }}
      volumes:
        - { name: tls, secret: { secretName: {{ default "hexad-redis-tls" $.Values.redis.tlsSecret | quote }} } }
      {{- end }}
      containers:
        - name: redis
          image: {{ $.Values.redis.image | quote }}
          {{- include "hexad.containerSecurity" $ | nindent 10 }}
          resources: {{ toJson $values.resources }}
          workingDir: /data
          env:
            {{- include "hexad.fromSecret" (list "PASSWORD_BACKUP" "hexad-toolbox" "redis-password") | indent 12 }}
            {{- range $users }}
            {{- include "hexad.fromSecret" (list (print "PASSWORD_" (upper .name)) .secret "redis-password") | indent 12 }}
            {{- end }}
          # The settings come on standard input, where `ps` cannot see the passwords. Nobody can log in as the default
          # user, but Redis replays its log with that user's rights.
          command:
            - sh
            - -c
            - |
              exec redis-server - <<EOF
              {{- if $tls }}
              port 0
              tls-port 6379
              tls-cert-file /etc/redis/tls.crt
              tls-key-file /etc/redis/tls.key
              tls-auth-clients no
              {{- else }}
              port 6379
              {{- end }}
              save ""
              appendonly yes
              appendfsync always
              maxmemory {{ $values.maxmemory }}
              maxmemory-policy noeviction
              protected-mode no
              user default off ~* &* +@all
              user probe on nopass -@all +ping
              user backup on >${PASSWORD_BACKUP} ~hexad:* {{ $commands }} +scan +keys +restore +client|list +cluster|nodes
              {{- range $users }}
              user {{ .name }} on >${PASSWORD_{{ upper .name }}} ~hexad:{{ .name }}:* {{ $commands }}
              {{- end }}
              EOF
          ports:
            - { name: redis, containerPort: 6379 }
          readinessProbe:
            exec:
              command: [sh, -c, "redis-cli -p 6379 {{ if $tls }}--tls --insecure {{ end }}--no-auth-warning --user probe --pass none ping | grep -q PONG"]
            periodSeconds: 2
            timeoutSeconds: 10
          # Not a ping, which fails for as long as a large log loads.
          livenessProbe:
            tcpSocket: { port: redis }
            periodSeconds: 10
            failureThreshold: 6
          volumeMounts:
            - { name: data, mountPath: /data }
            {{- if $tls }}
            - { name: tls, mountPath: /etc/redis, readOnly: true }
            {{- end }}
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $.Values.redis.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: { storage: {{ $values.storage }} }
{{- if $.Values.redis.disruptionBudget }}
---
{{ include "hexad.disruptionBudget" (list $ $name 0) }}
{{- end }}
{{- end }}
