---
# For `rule_files` in prometheus.yml. The flow `scan` is ibkit-metrics.service, and `health` the nightly check.
groups:
  - name: infiniband
    rules:
      # A flap or a counter's growth is a finding of only one scan, so the alert outlasts it.
      - alert: InfinibandError
        expr: max_over_time(ibkit_check_findings{severity="error", flow!="bringup"}[30m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.cluster }}: {{ $value }} x {{ $labels.check }}"
          description: The metric ibkit_finding_info says where. The report or `ibkit scan` says what to do.

      - alert: InfinibandWarning
        expr: ibkit_check_findings{severity="warning", flow!="bringup"} > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cluster }}: {{ $value }} x {{ $labels.check }}"

      - alert: InfinibandNotScanned
        expr: ibkit_scan_success{flow!="bringup"} == 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.cluster }}: the fabric could not be scanned"
          description: The report or `journalctl -u ibkit-metrics` says why.

      # node_exporter serves a file for ever.
      - alert: InfinibandMetricsStale
        expr: >-
          time() - ibkit_verdict_timestamp_seconds{flow="scan"} > 30 * 60
          or time() - ibkit_verdict_timestamp_seconds{flow="health"} > 26 * 3600
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.cluster }}: the last check was {{ $value | humanizeDuration }} ago"

      - alert: InfinibandMetricsMissing
        expr: absent(ibkit_verdict) or (max_over_time(ibkit_verdict{flow!="bringup"}[1d]) unless ibkit_verdict)
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: No verdict on InfiniBand is being served
          description: Look at `journalctl -u ibkit-metrics`, and at node_exporter's textfile directory.
