# For `promtool test rules`. The relay named "good" must raise nothing.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="framelock", instance="good"}', values: 1x20}
      - {series: 'up{job="framelock", instance="bad"}', values: 0x20}
      - {series: 'framelock_tick_lateness_seconds_count{instance="good"}', values: 0+1000x20}
      - {series: 'framelock_tick_lateness_seconds_count{instance="bad"}', values: 0+1000x20}
      - {series: 'framelock_tick_lateness_seconds_bucket{instance="good", le="0.008"}', values: 0+995x20}
      - {series: 'framelock_tick_lateness_seconds_bucket{instance="bad", le="0.008"}', values: 0+980x20}
      - {series: 'framelock_disk_fault{instance="good"}', values: 0x20}
      - {series: 'framelock_disk_fault{instance="bad"}', values: 1x20}
      - {series: 'framelock_undurable_rooms{instance="bad"}', values: 3x20}
      - {series: 'framelock_desyncs_total{instance="good"}', values: 5x20}
      - {series: 'framelock_desyncs_total{instance="bad"}', values: 0+1x20}
      - {series: 'framelock_webhook_retrying_matches{instance="bad"}', values: 1x20}
      - {series: 'framelock_fleet_database_up{instance="good"}', values: 1x20}
      - {series: 'framelock_fleet_database_up{instance="bad"}', values: 0x20}
      - {series: 'framelock_fleet_backlog_bytes{instance="bad"}', values: 20000000x20}
      - {series: 'framelock_fleet_unarchived_matches{instance="bad"}', values: 30x20}
      - {series: 'framelock_fleet_moves_total{instance="good", kind="adopted"}', values: 0+1x20}
      - {series: 'framelock_fleet_moves_total{instance="bad", kind="lost"}', values: 0+1x20}
      - {series: 'framelock_fleet_relays{instance="good"}', values: 3x20}
      - {series: 'framelock_fleet_relays{instance="bad"}', values: 1x20}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{instance="bad"}', value: 10}]
