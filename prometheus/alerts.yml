# Alerts for edged. They work on the network's /metrics and on a station's own.
# The scrape jobs' names must begin with "edged".
groups:
  - name: edged
    rules:
      - alert: EdgedDown
        expr: up{job=~"edged.*"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "edged at {{ $labels.instance }} does not answer"

      - alert: EdgedNetworkNotReceiving
        expr: edged_network_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The network at {{ $labels.instance }} has no broker, or cannot store"

      # While the network hears nothing, no station is to blame.
      - alert: EdgedStationSilent
        expr: edged_station_up == 0 unless on (job, instance) edged_network_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.station }} is offline, or does not report"

      - alert: EdgedInstrumentSilent
        expr: edged_instrument_up == 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instrument }} at {{ $labels.station }} delivers no data"

      - alert: EdgedBacklogGrowing
        expr: edged_backlog_messages > 50 and delta(edged_backlog_messages[15m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The unsent messages at {{ $labels.station }} keep growing"

      # The bias is estimated daily. A steady one is corrected, and needs no visit.
      - alert: EdgedChannelDrifting
        expr: max_over_time(edged_channel_bias_kelvin[7d]) - min_over_time(edged_channel_bias_kelvin[7d]) > 2
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.frequency_ghz }} GHz at {{ $labels.station }} has drifted by over 2 K in a week"

      - alert: EdgedDiskFilling
        expr: edged_disk_free_bytes < 500e6 or predict_linear(edged_disk_free_bytes[1d], 7 * 86400) < 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The disk at {{ $labels.station }} is nearly full, or will be within a week"

      # Every other problem that a station reports.
      - alert: EdgedProblem
        expr: |
          edged_problem_start_time_seconds{code!~"station_.*|instrument_(starting|silent|failing|hung)"}
            unless on (job, instance, station) edged_station_up == 0
          or edged_network_problem_start_time_seconds{severity="warning"}
        for: 30m
        annotations:
          summary: "{{ $labels.code }} at {{ or $labels.station $labels.instance }}"
