# Alert rules for backup.schedule, on the metrics of kube-state-metrics. The chart fills in backup.maxAgeHours.
groups:
  - name: hexad-backups
    rules:
      - alert: HexadBackupOld
        expr: >-
          time() - max by (namespace) (
          kube_cronjob_status_last_successful_time{namespace=~".+",cronjob="hexad-backup"}
          or kube_cronjob_created{namespace=~".+",cronjob="hexad-backup"}) > 26 * 3600
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "The last backup of {{ $labels.namespace }} that passed its check is too old, or there has been none."
          description: >-
            Read the log of the latest hexad-backup Job. Once the cause is fixed, make a Job from the CronJob. Older
            backups are never deleted by a run that fails.
      - alert: HexadBackupUnwatched
        expr: absent(kube_cronjob_created{namespace=~".+",cronjob="hexad-backup"})
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "Prometheus does not see the CronJob hexad-backup, so nothing watches the age of backups."
          description: >-
            Check that the CronJob exists, and that kube-state-metrics runs and is scraped.
