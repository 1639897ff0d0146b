# promtool test rules alerts.test.yml
# Each case lists all that fires, so it also shows that the other rules stay silent.
rule_files: [alerts.yml]
evaluation_interval: 15s

tests:
  - name: hours of silence, callers' mistakes and a busy backtest raise nothing
    interval: 1m
    input_series:
      - {series: 'up{job="ratecast", instance="a"}', values: 1x30}
      - {series: 'up{job="ratecast", instance="gpu", optional="true"}', values: 0x30}
      - &ready {series: 'ratecast_ready{job="ratecast", instance="a"}', values: 1x30}
      - {series: 'process_start_time_seconds{job="ratecast"}', values: 1x9 600x20}
      - {series: 'ratecast_errors_total{code="invalid_input"}', values: 0+5x30}
      - {series: 'ratecast_errors_total{code="internal_error"}', values: 3x30}
      - {series: 'ratecast_warnings_total{code="dateline_differs"}', values: 0+1x30}
      - {series: 'ratecast_reloads_total{outcome="ok"}', values: 0x9 1x20}
      - {series: 'ratecast_worker_busy_seconds_total{lane="bulk"}', values: 0+60x30}
      - {series: 'ratecast_workers{lane="bulk"}', values: 1x30}
      - {series: 'ratecast_worker_busy_seconds_total{lane="statements"}', values: 0+60x30}
      - {series: 'ratecast_workers{lane="statements"}', values: 2x30}
      - {series: 'ratecast_stage_seconds_bucket{stage="total", lane="statements", le="0.025"}', values: 7x30}
      - {series: 'ratecast_stage_seconds_bucket{stage="total", lane="statements", le="+Inf"}', values: 7x30}
      - {series: 'ratecast_stage_seconds_bucket{stage="total", lane="bulk", le="0.5"}', values: 0+9x30}
      - {series: 'ratecast_stage_seconds_bucket{stage="total", lane="bulk", le="+Inf"}', values: 0+9x30}
      - {series: 'ratecast_model_info{instance="a", id="old"}', values: 1x30}
      - {series: 'ratecast_model_info{instance="b", id="old"}', values: 1x30}
      - {series: ratecast_redis_up, values: 1x30}
      - {series: ratecast_log_dropped_total, values: 0x30}
    promql_expr_test:
      - expr: max_over_time(ALERTS[30m])
        eval_time: 30m
        exp_samples: []

  - name: replicas that are dead, stalled, lost or restarting
    interval: 1m
    input_series:
      - *ready
      - {series: 'up{job="ratecast", instance="dead"}', values: 0x10}
      - {series: 'ratecast_ready{job="ratecast", instance="stalled"}', values: 0x10}
      - {series: 'up{job="ratecast", instance="gpu", optional="true"}', values: 1x4 0x5}
      - {series: 'process_start_time_seconds{job="ratecast", instance="a"}', values: 0+60x10}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="RatecastReplicaDown", instance="dead"}', value: 1}
          - {labels: '{alertname="RatecastReplicaDown", instance="stalled"}', value: 1}
          - {labels: '{alertname="RatecastReplicaDown", instance="gpu"}', value: 1}
          - {labels: '{alertname="RatecastRestarting", instance="a"}', value: 1}

  - name: no replica at all
    alert_rule_test:
      - alertname: RatecastDown
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: No replica is ready.}

  - name: one bad instant in the silence fires at once, and then clears
    interval: 1m
    input_series:
      - *ready
      - {series: 'ratecast_errors_total{code="internal_error"}', values: &once 0x9 1x20}
      - {series: 'ratecast_errors_total{code="overloaded"}', values: *once}
      - {series: 'ratecast_warnings_total{code="decision_unknown"}', values: *once}
      - {series: 'ratecast_reloads_total{outcome="failed"}', values: *once}
      - {series: ratecast_log_dropped_total, values: *once}
      - {series: 'ratecast_stage_seconds_bucket{stage="total", lane="statements", le="0.025"}', values: 0x30}
      - {series: 'ratecast_stage_seconds_bucket{stage="total", lane="statements", le="0.05"}', values: *once}
      - {series: 'ratecast_stage_seconds_bucket{stage="total", lane="statements", le="+Inf"}', values: *once}
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="RatecastFailing"}', value: 1}
          - {labels: '{alertname="RatecastShedding"}', value: 1}
          - {labels: '{alertname="RatecastDecisionUnread"}', value: 1}
          - {labels: '{alertname="RatecastReloadFailed"}', value: 1}
          - {labels: '{alertname="RatecastAuditGap"}', value: 1}
          - {labels: '{alertname="RatecastSlow"}', value: 1}
      - {expr: *firing, eval_time: 30m, exp_samples: []}

  - name: states fire only once they have lasted
    interval: 15s
    input_series:
      - {series: ratecast_ready, values: 1x60}
      - {series: 'ratecast_worker_busy_seconds_total{lane="statements"}', values: 0+27x60}
      - {series: 'ratecast_workers{lane="statements"}', values: 2x60}
      - {series: 'ratecast_model_info{instance="a", id="old"}', values: 1x60}
      - {series: 'ratecast_model_info{instance="b", id="new"}', values: 1x60}
      - {series: ratecast_redis_up, values: 0x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 45s, exp_samples: []}
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - {labels: '{alertname="RatecastSaturated"}', value: 1}
          - {labels: '{alertname="RatecastModelsDiffer"}', value: 1}
          - {labels: '{alertname="RatecastRedisDown"}', value: 1}
