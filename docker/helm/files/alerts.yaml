# Prometheus alert rules. The chart wraps them in a PrometheusRule; they also load as they are. The rules on the stores'
# pods and volumes read the metrics of the kubelet and of kube-state-metrics.
groups:
  - name: hexad
    rules:
      - alert: HexadReplicaDown
        expr: up{job=~".*hexad.*"} == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} does not answer."
          description: >-
            Read its log with kubectl logs --previous: a bad setting stops it at start-up. If it was killed for memory,
            raise its limit.
      - alert: HexadRedisAway
        expr: min by (service) (hexad_redis_up) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.service }} cannot reach its Redis, so its calls fail."
          description: >-
            Run hexad doctor in its pod. Check Redis itself, then the network policies and the password. The service
            recovers without a restart.
      - alert: HexadRedisMayLoseData
        expr: max by (service, problem) (hexad_redis_problem) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The Redis of {{ $labels.service }} has the problem {{ $labels.problem }}."
          description: >-
            Run hexad doctor in its pod, which names the setting to change. If your Redis is safe in its own way, name
            the problem in HEXAD_REDIS_ACCEPT.
      - alert: HexadRedisNearlyFull
        expr: max by (service) (hexad_redis_memory_usage_ratio) > 0.85
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The Redis of {{ $labels.service }} is over 85% full, and will refuse new data."
          description: >-
            Raise its maxmemory, and its memory limit to twice that. Or delete data: reads and deletes go on working
            when it is full.
      - alert: HexadStoreMemoryHigh
        expr: >-
          max by (namespace, pod) (container_memory_working_set_bytes{namespace=~".+",pod=~"hexad-(redis|etcd)-.+",container=~"redis|etcd"})
          / max by (namespace, pod) (kube_pod_container_resource_limits{resource="memory",container=~"redis|etcd"}) > 0.85
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.pod }} uses over 85% of its memory limit, and will be killed at the limit."
          description: >-
            Raise the limit under redis or etcd in the chart's values. Redis needs twice its maxmemory to rewrite its
            log. etcd shrinks when it is defragmented.
      - alert: HexadVolumeNearlyFull
        expr: >-
          kubelet_volume_stats_available_bytes{namespace=~".+",persistentvolumeclaim=~"(data-)?hexad-.+"}
          / kubelet_volume_stats_capacity_bytes < 0.15
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The volume {{ $labels.persistentvolumeclaim }} is over 85% full."
          description: >-
            Resize the claim itself. On a full disk Redis refuses every write, an etcd member stops, and passwords
            cannot take a new corpus.
      - alert: HexadAuditEventsNotStored
        expr: sum by (service) (increase(hexad_audit_events_not_stored_total[10m])) > 0
        labels: { severity: warning }
        annotations:
          summary: "Some audit events of {{ $labels.service }} are only in its log."
          description: >-
            Redis was away or full. Keep that part of the log, since hexad audit will not find those events.
      - alert: HexadEtcdAway
        expr: min by (instance) (hexad_kv_etcd_up) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "kv's replica {{ $labels.instance }} reaches no etcd with a quorum."
          description: >-
            Run hexad doctor in its pod, which tries each member. Bring two of the three back, and delete no volume. No
            lock is lost meanwhile.
      - alert: HexadEtcdMemberDown
        expr: count by (job) (etcd_server_has_leader{job=~".*hexad.*"} == 1) < 3
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Only {{ $value }} of kv's three etcd members are well, and kv stops without two."
          description: >-
            Do not drain or upgrade until it is back. If its volume is lost, replace the member as
            docs/kubernetes-stores.md describes.
      - alert: HexadEtcdAlarm
        expr: max by (alarm) (hexad_kv_etcd_alarm) == 1
        labels: { severity: critical }
        annotations:
          summary: "kv's etcd has raised the alarm {{ $labels.alarm }}, and refuses writes."
          description: >-
            For NOSPACE, delete keys or raise etcd.quotaMb, then compact, defragment and disarm, as docs/kv-etcd.md
            describes. For CORRUPT, replace that member.
      - alert: HexadEtcdNearlyFull
        expr: max(hexad_kv_etcd_quota_usage_ratio) > 0.85
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "kv's etcd is over 85% full, and will refuse writes."
          description: >-
            Make a Job from the CronJob hexad-etcd-defrag. If that frees too little, raise etcd.quotaMb.
      - alert: HexadKvNearlyFull
        expr: max(hexad_kv_etcd_copy_usage_ratio) > 0.85
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "kv holds over 85% of HEXAD_KV_ETCD_MAX_BYTES."
          description: >-
            Delete keys, or raise that setting, and the replicas' memory to three times as much.
      - alert: HexadKvCatalogNearlyFull
        expr: max by (datacenter) (hexad_kv_catalog_usage_ratio) > 0.85
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The services and checks of {{ $labels.datacenter }} take over 85% of HEXAD_KV_MAX_CATALOG_BYTES."
          description: >-
            Look for instances that are never deregistered, and give their checks DeregisterCriticalServiceAfter. Or
            raise the setting.
      - alert: HexadKvSlow
        expr: >-
          histogram_quantile(0.99, sum by (le)
          (rate(hexad_request_duration_seconds_bucket{service="kv",rpc=~"Put|Release|Delete|Transact|RenewSession"}[5m]))) > 0.5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "One in a hundred of kv's writes and renewals takes over half a second, so clients may give up their locks."
          description: >-
            Each waits for the store's disk, so check that disk's latency first. Then look for a large delete or an
            import on the same Redis, and at the replicas' CPU.
      - alert: HexadFailingCalls
        expr: >-
          sum by (service) (rate(hexad_request_errors_total[5m]))
          / sum by (service) (rate(hexad_request_duration_seconds_count[5m])) > 0.01
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "Over 1% of the calls to {{ $labels.service }} fail through no fault of the caller's."
          description: >-
            The reason label of hexad_request_errors_total tells why. Look it up under Troubleshooting in
            docs/operations.md.
      - alert: HexadShedding
        expr: sum by (service, cause) (rate(hexad_requests_shed_total[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.service }} sheds calls for lack of room ({{ $labels.cause }})."
          description: >-
            The key field of the request log shows who calls most. Slow that caller down, or add replicas, or memory if
            that is the cause.
      - alert: HexadSlowLookups
        expr: >-
          histogram_quantile(0.99, sum by (service, le)
          (rate(hexad_request_duration_seconds_bucket{service=~"passwords|breach|flows|tpu",protocol="rest"}[5m]))) > 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "One in a hundred calls to {{ $labels.service }} takes over a second."
          description: >-
            Add replicas if they use a whole core each. Otherwise check Redis's latency, or for passwords that of the
            volume.
      - alert: HexadBadCredentials
        expr: sum by (service) (rate(hexad_auth_failures_total[5m])) > 1
        for: 15m
        labels: { severity: info }
        annotations:
          summary: "A client keeps calling {{ $labels.service }} with a bad credential."
          description: >-
            The service's log names its address. It is most often a client that missed a rotation.
      - alert: HexadNoticesFailed
        expr: sum by (channel) (increase(hexad_breach_notice_attempts_total{outcome="failed"}[1h])) > 0
        labels: { severity: warning }
        annotations:
          summary: "breach has given up on a notice by {{ $labels.channel }}, so someone has not been told of an exposure."
          description: >-
            breach's log has the cause and the notice's number. Fix the receiver and check it with hexad breach alerts
            test. Then pass the addresses on with hexad breach alerts addresses.
      - alert: HexadNoticesWaiting
        expr: max(hexad_breach_notices_pending) > 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "Notices of breach have been waiting to be delivered for an hour."
          description: >-
            breach's log has the cause. Check the receiver, HEXAD_SMTP_URL, HEXAD_BREACH_WEBHOOK_ALLOW and
            breach.egress. They are tried again by themselves.
      - alert: HexadNoPasswordHashes
        expr: max by (instance) (hexad_passwords_hashes) == 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has no password hashes, so every range is 503."
          description: >-
            Import or mirror them. With passwords.source, export them there, and run hexad doctor in the pod.
      - alert: HexadPasswordsSourceAway
        expr: time() - hexad_passwords_source_sync_timestamp_seconds > 2 * 3600
        for: 2h
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has not checked its source for hours, so newly breached passwords may look safe."
          description: >-
            Run hexad doctor in its pod. If the object store's keys have been changed, restart the Deployment.
      - alert: HexadTpuQueueStuck
        expr: >-
          max by (pool) (hexad_tpu_queue_length) > 0
          unless max by (pool) (increase(hexad_tpu_starts_total[10m])) > 0
        for: 6h
        labels: { severity: warning }
        annotations:
          summary: "Work waits in the pool {{ $labels.pool }}, and none has started for 6 hours."
          description: >-
            hexad tpu queue says why each request waits. One that no machines can hold blocks the queue until it is
            deleted.
      - alert: HexadCertificateExpiring
        expr: hexad_tls_certificate_expiry_seconds > 0 and hexad_tls_certificate_expiry_seconds - time() < 14 * 86400
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "The certificate of {{ $labels.instance }} ends within 14 days."
          description: >-
            Renew it in its Secret or file. Replicas load it without a restart.
