# Prometheus's alerting rules for relays. They assume that the scrape job is named framelock.
groups:
  - name: framelock
    rules:
      - alert: FramelockRelayDown
        expr: up{job="framelock"} == 0
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} does not answer."}
      - alert: FramelockFramesLate
        expr: >
          1 - rate(framelock_tick_lateness_seconds_bucket{le="0.008"}[5m])
            / ignoring (le) rate(framelock_tick_lateness_seconds_count[5m]) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "Over 1 % of frames close 8 ms late. Add cores or relays."}
      - alert: FramelockDiskFailing
        expr: framelock_disk_fault > 0 or framelock_undurable_rooms > 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "Logs are not reaching the disk."}
      - alert: FramelockDesyncs
        expr: increase(framelock_desyncs_total[15m]) > 0
        labels: {severity: warning}
        annotations: {summary: "Clients have desynced. Read the matches' reports."}
      - alert: FramelockWebhookFailing
        expr: framelock_webhook_retrying_matches > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "The backend does not accept the webhook's posts."}
      - alert: FramelockDatabaseUnreachable
        expr: framelock_fleet_database_up == 0
        for: 30s
        labels: {severity: critical}
        annotations: {summary: "No match can begin here, and none can fail over."}
      - alert: FramelockReplicationBehind
        expr: framelock_fleet_backlog_bytes > 16e6
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "The database is behind, so a failover could undo play."}
      - alert: FramelockArchiveBehind
        expr: framelock_fleet_unarchived_matches > 20
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Ended matches wait for the archive or the webhook."}
      - alert: FramelockMatchesLost
        expr: increase(framelock_fleet_moves_total{kind="lost"}[10m]) > 0
        labels: {severity: warning}
        annotations: {summary: "The relay was taken for dead. It froze, or was cut off from the database."}
      - alert: FramelockAlone
        expr: framelock_fleet_relays < 2
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "No other relay could adopt this one's matches."}
