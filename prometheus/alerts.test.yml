# Run with: promtool test rules prometheus/alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: a silent station, but not while the network is cut off
    interval: 1m
    input_series:
      - {series: 'edged_station_up{job="edged", instance="n", station="a"}', values: 1x4 0x30}
      - {series: 'edged_station_up{job="edged", instance="n", station="b"}', values: 1x9 0x25}
      - {series: 'edged_network_up{job="edged", instance="n"}', values: 1x9 0x25}
      - {series: 'up{job="edged-stations", instance="c"}', values: 1x4 0x30}
      - {series: 'up{job="other", instance="d"}', values: 0x35}
    alert_rule_test:
      - {eval_time: 6m, alertname: EdgedStationSilent}
      - eval_time: 8m
        alertname: EdgedStationSilent
        exp_alerts:
          - exp_labels: {severity: critical, job: edged, instance: n, station: a}
            exp_annotations: {summary: "a is offline, or does not report"}
      - {eval_time: 20m, alertname: EdgedStationSilent}
      - eval_time: 20m
        alertname: EdgedNetworkNotReceiving
        exp_alerts:
          - exp_labels: {severity: critical, job: edged, instance: n}
            exp_annotations: {summary: "The network at n has no broker, or cannot store"}
      - eval_time: 20m
        alertname: EdgedDown
        exp_alerts:
          - exp_labels: {severity: critical, job: edged-stations, instance: c}
            exp_annotations: {summary: edged at c does not answer}

  - name: a silent instrument, a growing backlog and a lasting problem
    interval: 1m
    input_series:
      - {series: 'edged_instrument_up{station="a", instrument="radar"}', values: 1x4 0x40}
      - {series: 'edged_instrument_up{station="a", instrument="gnss"}', values: 1x29 0x9 1x5}
      - {series: 'edged_backlog_messages{station="a"}', values: 0+5x45}
      - {series: 'edged_backlog_messages{station="draining"}', values: 9000-100x45}
      - series: 'edged_problem_start_time_seconds{station="a", code="no_zenith", severity="critical"}'
        values: 1x45
      - series: 'edged_problem_start_time_seconds{station="a", code="instrument_silent"}'
        values: 1x45
    alert_rule_test:
      - eval_time: 39m
        alertname: EdgedInstrumentSilent
        exp_alerts:
          - exp_labels: {severity: critical, station: a, instrument: radar}
            exp_annotations: {summary: radar at a delivers no data}
      - eval_time: 40m
        alertname: EdgedBacklogGrowing
        exp_alerts:
          - exp_labels: {severity: warning, station: a}
            exp_annotations: {summary: The unsent messages at a keep growing}
      - eval_time: 40m
        alertname: EdgedProblem
        exp_alerts:
          - exp_labels: {severity: critical, station: a, code: no_zenith}
            exp_annotations: {summary: no_zenith at a}

  - name: a drifting channel and a filling disk
    interval: 5m
    input_series:
      - {series: 'edged_channel_bias_kelvin{station="a", frequency_ghz="23.84"}', values: 0x100 1x100 2.5x100}
      - {series: 'edged_channel_bias_kelvin{station="a", frequency_ghz="51.26"}', values: 4x100 4.3x200}
      - {series: 'edged_disk_free_bytes{station="a"}', values: 5000000000-3000000x300}
      - {series: 'edged_disk_free_bytes{station="steady"}', values: 5000000000-50000x300}
    alert_rule_test:
      - {eval_time: 15h, alertname: EdgedChannelDrifting}
      - eval_time: 24h
        alertname: EdgedChannelDrifting
        exp_alerts:
          - exp_labels: {severity: warning, station: a, frequency_ghz: "23.84"}
            exp_annotations: {summary: 23.84 GHz at a has drifted by over 2 K in a week}
      - eval_time: 24h
        alertname: EdgedDiskFilling
        exp_alerts:
          - exp_labels: {severity: warning, station: a}
            exp_annotations: {summary: "The disk at a is nearly full, or will be within a week"}
