# Prometheus rules for the scrape job `hotpath`. docs/operations.md says what to do about each alert.
# Those of a part that is not configured never fire.
groups:
  - name: hotpath-server
    rules:
      - alert: HotpathDown
        expr: up{job="hotpath"} == 0 or absent(up{job="hotpath"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Prometheus cannot scrape Hotpath {{ $labels.instance }}"
      - alert: HotpathRestarting
        expr: changes(process_start_time_seconds{job="hotpath"}[15m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has restarted {{ $value }} times in 15 minutes"
      - alert: HotpathReloadFailed
        expr: hotpath_last_reload_failed + hotpath_last_upgrade_failed > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} still runs its old settings or binary"
      - alert: HotpathServerErrors
        expr: |
          sum by (job, instance, route) (rate(hotpath_http_requests_total{code=~"5..", route!="health"}[5m]))
          / sum by (job, instance, route) (rate(hotpath_http_requests_total[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the requests to {{ $labels.route }} on {{ $labels.instance }} get a 5xx"
      - alert: HotpathDescriptorsLow
        expr: process_open_fds{job="hotpath"} / process_max_fds > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} uses {{ $value | humanizePercentage }} of its file descriptors"
      - alert: HotpathCertificateExpiring
        expr: hotpath_tls_certificate_expiry_timestamp_seconds - time() < 7 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "A certificate on {{ $labels.instance }} is missing or expires within a week"
  - name: hotpath-ingest
    rules:
      - alert: HotpathSpoolRefusing
        expr: hotpath_spool_accepting == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} refuses events because its spool is full or its disk is failing"
      - alert: HotpathSpoolFilling
        expr: hotpath_spool_undelivered_bytes / hotpath_spool_max_bytes > 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The spool of {{ $labels.instance }} is {{ $value | humanizePercentage }} full"
      - alert: HotpathDiskFilling
        expr: >-
          hotpath_spool_free_bytes < 2 * hotpath_spool_min_free_bytes
          or predict_linear(hotpath_spool_free_bytes[1h], 4 * 3600) < hotpath_spool_min_free_bytes
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The data volume of {{ $labels.instance }} is nearly full, or will be within four hours"
      - alert: HotpathSpoolWritesFailing
        expr: increase(hotpath_spool_write_failures_total[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "Writes to the spool of {{ $labels.instance }} have failed"
      - alert: HotpathSpoolDamaged
        expr: hotpath_spool_damaged_total > 0
        labels: {severity: critical}
        annotations:
          summary: "Part of the spool of {{ $labels.instance }} is unreadable or has been deleted"
      - alert: HotpathSinkDown
        expr: hotpath_sink_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The sink {{ $labels.sink }} of {{ $labels.instance }} is failing"
      - alert: HotpathSinkBehind
        # An archive that is up and has published nothing is filling a file, for a roll_age of up to an hour.
        expr: |
          hotpath_sink_oldest_waiting_seconds > 1800
          unless (
            hotpath_sink_oldest_waiting_seconds < 3900 and hotpath_sink_up == 1
            and increase(hotpath_sink_delivered_events_total[25m]) == 0
          )
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "An event has waited {{ $value | humanizeDuration }} for the sink {{ $labels.sink }} of {{ $labels.instance }}"
      - alert: HotpathSinkBlocked
        expr: hotpath_sink_blocked == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "One event blocks the sink {{ $labels.sink }} of {{ $labels.instance }}"
      - alert: HotpathEventsSetAside
        expr: increase(hotpath_sink_set_aside_events_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Events on {{ $labels.instance }} were refused by the sink {{ $labels.sink }}, and set aside"
      - alert: HotpathEventsGivenUp
        expr: increase(hotpath_sink_given_up_events_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Events were given up for the max_backlog of the sink {{ $labels.sink }} of {{ $labels.instance }}"
      - alert: HotpathSinkCursorLost
        expr: hotpath_sink_lost_cursors_total > 0 unless hotpath_sink_lost_cursors_total offset 1h > 0
        labels: {severity: warning}
        annotations:
          summary: "A cursor was lost by the sink {{ $labels.sink }} of {{ $labels.instance }}"
      - alert: HotpathReplayStuck
        expr: hotpath_sink_replay_stalled_seconds > 600
        labels: {severity: warning}
        annotations:
          summary: "A replay is stuck for the sink {{ $labels.sink }} of {{ $labels.instance }}"
      - alert: HotpathReplayFailed
        expr: hotpath_sink_failed_replays_total > (hotpath_sink_failed_replays_total offset 1h or hotpath_sink_failed_replays_total * 0)
        labels: {severity: warning}
        annotations:
          summary: "A replay ended incomplete for the sink {{ $labels.sink }} of {{ $labels.instance }}"
      - alert: HotpathEventsRejected
        expr: |
          sum by (job, source) (rate(hotpath_ingest_events_total{outcome="rejected"}[5m]))
          / sum by (job, source) (rate(hotpath_ingest_events_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the events from {{ $labels.source }} are invalid"
      - alert: HotpathEventsRefused
        expr: |
          sum by (job) (rate(hotpath_http_requests_total{route=~"ingest_event|ingest_batch|ingest_pixel", code=~"401|413"}[5m]))
          / sum by (job) (rate(hotpath_http_requests_total{route=~"ingest_event|ingest_batch|ingest_pixel"}[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the requests with events have a wrong write key or are too large, and SDKs drop them"
  - name: hotpath-fetch
    rules:
      - alert: HotpathFetchDeadlinesMissed
        expr: |
          sum by (job, instance, store) (rate(hotpath_fetch_deadlines_missed_total[5m]))
          / sum by (job, instance, store) (rate(hotpath_fetch_batches_total[5m])) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the batches from {{ $labels.store }} on {{ $labels.instance }} miss their deadline"
      - alert: HotpathFetchErrors
        expr: |
          sum by (job, instance, store) (rate(hotpath_fetch_keys_total{status="error"}[5m]))
          / sum by (job, instance, store) (rate(hotpath_fetch_keys_total[5m])) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the keys from {{ $labels.store }} on {{ $labels.instance }} end in an error"
      - alert: HotpathFetchOverloaded
        expr: rate(hotpath_fetch_refused_total[2m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refuses batches for {{ $labels.store }}"
  - name: hotpath-live
    rules:
      - alert: HotpathLiveStale
        expr: hotpath_live_stale == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot refresh the document {{ $labels.document }}"
      - alert: HotpathLiveChannelDown
        expr: hotpath_live_channel_down == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not hear of changes to {{ $labels.document }}"
      - alert: HotpathLiveFull
        expr: rate(hotpath_live_viewers_refused_total[2m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} turns away viewers of {{ $labels.document }}"
  - name: hotpath-carve
    rules:
      - alert: HotpathCarveTripped
        expr: avg_over_time(hotpath_carve_tripped[5m]) > 0.2
        labels: {severity: warning}
        annotations:
          summary: "The monolith has taken back the route {{ $labels.route }} on {{ $labels.instance }}"
      - alert: HotpathCarveDiffering
        expr: |
          sum by (job, route) (rate(hotpath_carve_copies_total{outcome=~"differed|failed"}[5m]))
          / sum by (job, route) (rate(hotpath_carve_copies_total{outcome=~"matched|differed|failed"}[5m])) > 0.01
          and on (job, route) hotpath_carve_percent > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the copies on {{ $labels.route }} do not match, and users get that candidate"
      - alert: HotpathHandlerPanics
        expr: increase(hotpath_mounts_panics_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The handler for {{ $labels.route }} on {{ $labels.instance }} has panicked"
      - alert: HotpathPoolOverloaded
        expr: |
          sum by (job, instance) (rate(hotpath_pool_jobs_total{outcome=~"busy|too_late"}[5m]))
          / sum by (job, instance) (rate(hotpath_pool_jobs_total[5m])) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The CPU pool of {{ $labels.instance }} refuses {{ $value | humanizePercentage }} of its jobs"
