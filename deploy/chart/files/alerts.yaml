groups:
  - name: umpired
    rules:
      - alert: UmpiredErrorVerdicts
        expr: sum(rate(umpired_verdicts_total{outcome="error"}[10m])) / sum(rate(umpired_verdicts_total[10m])) > 0.02
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "Over 2% of events cannot be verified. See `umpired records list --outcome error`." }
      - alert: UmpiredEventsWait
        expr: histogram_quantile(0.9, sum by (lane, le) (rate(umpired_queue_wait_seconds_bucket[10m]))) > 300
        for: 15m
        labels: { severity: warning }
        annotations: { summary: "Events wait over five minutes in lane {{ $labels.lane }}. Add workers for it." }
      - alert: UmpiredDependencyDown
        expr: sum by (cause) (rate(umpired_retries_total{cause=~"broker|store|delay"}[5m])) > 0
        for: 10m
        labels: { severity: critical }
        annotations: { summary: "Workers keep retrying ({{ $labels.cause }}). Run `umpired doctor`." }
      - alert: UmpiredDeadEvents
        # A counter that has only just appeared shows no increase.
        expr: umpired_retries_total{cause="dead"} unless (umpired_retries_total{cause="dead"} == umpired_retries_total{cause="dead"} offset 1h)
        labels: { severity: critical }
        annotations: { summary: "The store refused an event. See `umpired dead list`." }
