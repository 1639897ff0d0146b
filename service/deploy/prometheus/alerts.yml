# Traffic is hours of silence and then one burst. So the rules on requests count events and fire at
# once: a rate that must stay high for minutes would never fire.
groups:
  - name: ratecast
    rules:
      - alert: RatecastDown
        expr: absent(ratecast_ready == 1)
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: No replica is ready.

      - alert: RatecastReplicaDown
        # An optional replica is missed only if it ran in the last hour.
        expr: |
          up{job="ratecast", optional=""} == 0
          or (up{job="ratecast"} == 0 and max_over_time(up{job="ratecast"}[1h]) == 1)
          or ratecast_ready == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is unreachable or not ready."

      - alert: RatecastRestarting
        expr: changes(process_start_time_seconds{job="ratecast"}[15m]) > 2
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps restarting."

      - alert: RatecastFailing
        expr: sum(increase(ratecast_errors_total{code=~"internal_error|unavailable"}[5m])) > 0
        labels: {severity: critical}
        annotations:
          summary: Requests have failed through a fault of the service.

      - alert: RatecastShedding
        expr: sum(increase(ratecast_errors_total{code=~"overloaded|deadline_exceeded"}[5m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Requests have met a full queue or missed their deadline.

      - alert: RatecastSlow
        expr: |
          histogram_quantile(0.99, sum by (le) (
            rate(ratecast_stage_seconds_bucket{stage="total", lane="statements"}[5m])
          )) > 0.025
        labels: {severity: warning}
        annotations:
          summary: The p99 of statements is over 25 ms.

      - alert: RatecastSaturated
        expr: |
          rate(ratecast_worker_busy_seconds_total{lane="statements"}[1m]) / ratecast_workers > 0.7
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has no room for a burst."

      - alert: RatecastDecisionUnread
        expr: |
          sum by (code) (
            increase(ratecast_warnings_total{code=~"decision_unknown|network_disagrees"}[5m])
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: "A statement's decision is in doubt: {{ $labels.code }}."

      - alert: RatecastReloadFailed
        expr: increase(ratecast_reloads_total{outcome="failed"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused a bundle, and serves the old one."

      - alert: RatecastModelsDiffer
        expr: count(count by (id) (ratecast_model_info)) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The replicas serve different models.

      - alert: RatecastRedisDown
        expr: ratecast_redis_up == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot use Redis, so the stream misses its nowcasts."

      - alert: RatecastAuditGap
        expr: increase(ratecast_log_dropped_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has lost log lines."
