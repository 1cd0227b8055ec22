# Prometheus rules for the scrape job `hotpath`. docs/operations.md says what to do about each alert.
# Those of a part that is not configured never fire. Most follow hotpath_health_problem, which is what
# the console and `hotpath status` show, and add only how long a problem must last. Each repeats its
# subject as sink, source, store, document or route, the label that the part's own metrics have.
groups:
  - name: hotpath-server
    rules:
      - alert: HotpathDown
        expr: up{job="hotpath"} == 0 or absent(up{job="hotpath"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Prometheus {{ with $labels.instance }}cannot scrape Hotpath at {{ . }}{{ else }}has no target in the job hotpath{{ end }}"
      - alert: HotpathRestarting
        expr: changes(process_start_time_seconds{job="hotpath"}[15m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has restarted {{ $value }} times in 15 minutes"
      - alert: HotpathCrashed
        expr: hotpath_health_problem{check="Crashed"} > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has started after a process that did not stop cleanly"
      - alert: HotpathReloadFailed
        expr: hotpath_health_problem{check="ReloadFailed"} > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} still runs its old settings or binary"
      - alert: HotpathStopping
        expr: hotpath_health_problem{check="Stopping"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not finish stopping"
      - alert: HotpathServerErrors
        expr: hotpath_health_problem{check="ServerErrors"} == 2
        for: 10m
        labels: {severity: critical, route: "{{ $labels.subject }}"}
        annotations:
          summary: "Over 5% of the requests to {{ $labels.subject }} on {{ $labels.instance }} get a 5xx"
      - alert: HotpathCallersRefused
        expr: hotpath_health_problem{check="CallersRefused"} > 0
        for: 10m
        labels: {severity: warning, route: "{{ $labels.subject }}"}
        annotations:
          summary: "{{ $labels.instance }} keeps refusing callers of {{ $labels.subject }}"
      - alert: HotpathDescriptorsLow
        expr: >-
          max without (part, check, subject) (
            hotpath_health_problem{check="DescriptorsLow"} > 0
            or process_open_fds{job="hotpath"} / process_max_fds > 0.8
          )
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is running out of file descriptors"
      - alert: HotpathCertificateExpiring
        expr: hotpath_health_problem{check="CertificateExpiring"} > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "A certificate on {{ $labels.instance }} is missing or expires within a week"
  - name: hotpath-ingest
    rules:
      - alert: HotpathSpoolRefusing
        expr: hotpath_health_problem{check="SpoolRefusing"} > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} refuses events: its spool is full, its disk or a required sink is failing, or it has no write keys"
      - alert: HotpathSpoolFilling
        expr: hotpath_health_problem{check="SpoolFilling"} > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The spool of {{ $labels.instance }} is over half full"
      - alert: HotpathDiskFilling
        expr: >-
          max without (part, check, subject) (
            hotpath_health_problem{check="DiskFilling"} > 0
            or predict_linear(hotpath_spool_free_bytes[1h], 4 * 3600) < hotpath_spool_min_free_bytes
          )
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The data volume of {{ $labels.instance }} is nearly full, or will be within four hours"
      - alert: HotpathSpoolWritesFailing
        expr: hotpath_health_problem{check="SpoolWritesFailing"} > 0
        labels: {severity: critical}
        annotations:
          summary: "Writes to the spool of {{ $labels.instance }} have failed"
      - alert: HotpathSpoolDamaged
        expr: hotpath_health_problem{check="SpoolDamaged"} > 0
        labels: {severity: critical}
        annotations:
          summary: "Part of the spool of {{ $labels.instance }} is unreadable or has been deleted"
      - alert: HotpathInputDown
        expr: hotpath_health_problem{check="InputDown"} > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The input {{ $labels.subject }} of {{ $labels.instance }} is failing"
      - alert: HotpathInputBehind
        expr: hotpath_health_problem{check="InputBehind"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Records have waited over 15 minutes for the input {{ $labels.subject }} of {{ $labels.instance }}"
      - alert: HotpathInputGap
        expr: hotpath_health_problem{check="InputGap"} > 0
        labels: {severity: critical}
        annotations:
          summary: "Retention removed records before the input {{ $labels.subject }} of {{ $labels.instance }} read them"
      - alert: HotpathSinkDown
        expr: hotpath_health_problem{check="SinkDown"} > 0
        for: 5m
        labels: {severity: warning, sink: "{{ $labels.subject }}"}
        annotations:
          summary: "The sink {{ $labels.subject }} of {{ $labels.instance }} is failing"
      - alert: HotpathSinkBehind
        expr: hotpath_health_problem{check="SinkBehind"} > 0
        for: 15m
        labels: {severity: critical, sink: "{{ $labels.subject }}"}
        annotations:
          summary: "Events have long been waiting for the sink {{ $labels.subject }} of {{ $labels.instance }}"
      - alert: HotpathSinkBlocked
        expr: hotpath_health_problem{check="SinkBlocked"} > 0
        for: 2m
        labels: {severity: warning, sink: "{{ $labels.subject }}"}
        annotations:
          summary: "One event blocks the sink {{ $labels.subject }} of {{ $labels.instance }}"
      - alert: HotpathWarehouseFull
        expr: hotpath_health_problem{check="WarehouseFull"} > 0
        labels: {severity: warning, sink: "{{ $labels.subject }}"}
        annotations:
          summary: "A table or schema of the sink {{ $labels.subject }} of {{ $labels.instance }} is full"
      - alert: HotpathEventsSetAside
        expr: hotpath_health_problem{check="EventsSetAside"} > 0
        labels: {severity: warning, sink: "{{ $labels.subject }}"}
        annotations:
          summary: "Events on {{ $labels.instance }} were refused by the sink {{ $labels.subject }}, and set aside"
      - alert: HotpathEventsGivenUp
        expr: hotpath_health_problem{check="EventsGivenUp"} > 0
        labels: {severity: warning, sink: "{{ $labels.subject }}"}
        annotations:
          summary: "Events were given up for the max_backlog of the sink {{ $labels.subject }} of {{ $labels.instance }}"
      - alert: HotpathEventsLost
        expr: hotpath_health_problem{check="EventsLost"} > 0
        labels: {severity: critical, sink: "{{ $labels.subject }}"}
        annotations:
          summary: "The sink {{ $labels.subject }} of {{ $labels.instance }} missed events that were gone from the spool"
      - alert: HotpathSinkCursorLost
        expr: hotpath_health_problem{check="SinkCursorLost"} > 0
        labels: {severity: warning, sink: "{{ $labels.subject }}"}
        annotations:
          summary: "A cursor was lost by the sink {{ $labels.subject }} of {{ $labels.instance }}"
      - alert: HotpathReplayStuck
        expr: hotpath_health_problem{check="ReplayStuck"} > 0
        for: 5m
        labels: {severity: warning, sink: "{{ $labels.subject }}"}
        annotations:
          summary: "A replay is stuck for the sink {{ $labels.subject }} of {{ $labels.instance }}"
      - alert: HotpathReplayFailed
        expr: hotpath_health_problem{check="ReplayFailed"} > 0
        labels: {severity: warning, sink: "{{ $labels.subject }}"}
        annotations:
          summary: "A replay ended incomplete for the sink {{ $labels.subject }} of {{ $labels.instance }}"
      - alert: HotpathEventsRejected
        expr: hotpath_health_problem{check="EventsRejected"} > 0
        for: 10m
        labels: {severity: warning, source: "{{ $labels.subject }}"}
        annotations:
          summary: "Over 5% of the events from {{ $labels.subject }} on {{ $labels.instance }} are invalid"
      - alert: HotpathPropertyTypeChanged
        expr: hotpath_health_problem{check="PropertyTypeChanged"} > 0
        for: 10m
        labels: {severity: warning, source: "{{ $labels.subject }}"}
        annotations:
          summary: "A property of the events from {{ $labels.subject }} on {{ $labels.instance }} has changed its type"
      - alert: HotpathPlanViolationsRising
        expr: hotpath_health_problem{check="PlanViolationsRising"} > 0
        for: 15m
        labels: {severity: warning, source: "{{ $labels.subject }}"}
        annotations:
          summary: "More events than usual from {{ $labels.subject }} on {{ $labels.instance }} violate its plan"
      - alert: HotpathEventsRefused
        expr: hotpath_health_problem{check="EventsRefused"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps refusing a sender ({{ $labels.subject }}), whose events are lost"
      - alert: HotpathRateLimited
        expr: hotpath_health_problem{check="RateLimited"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps answering 429 to a sender"
  - name: hotpath-fetch
    rules:
      - alert: HotpathProxyNotListed
        expr: hotpath_health_problem{check="ProxyNotListed"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is behind a proxy that is not in trusted_proxies"
      - alert: HotpathFetchDeadlinesMissed
        expr: hotpath_health_problem{check="FetchDeadlinesMissed"} > 0
        for: 10m
        labels: {severity: warning, store: "{{ $labels.subject }}"}
        annotations:
          summary: "Over 5% of the batches from {{ $labels.subject }} on {{ $labels.instance }} miss their deadline"
      - alert: HotpathFetchErrors
        expr: hotpath_health_problem{check="FetchErrors"} > 0
        for: 10m
        labels: {severity: warning, store: "{{ $labels.subject }}"}
        annotations:
          summary: "Reads of the store {{ $labels.subject }} on {{ $labels.instance }} are failing"
      - alert: HotpathFetchOverloaded
        expr: hotpath_health_problem{check="FetchOverloaded"} > 0
        for: 10m
        labels: {severity: warning, store: "{{ $labels.subject }}"}
        annotations:
          summary: "{{ $labels.instance }} refuses batches for {{ $labels.subject }}, or that store asks for fewer requests"
      - alert: HotpathFetchChannelDown
        expr: hotpath_health_problem{check="FetchChannelDown"} > 0
        for: 5m
        labels: {severity: warning, store: "{{ $labels.subject }}"}
        annotations:
          summary: "{{ $labels.instance }} does not hear of purges of {{ $labels.subject }}"
  - name: hotpath-live
    rules:
      - alert: HotpathLiveStale
        expr: hotpath_health_problem{check="LiveStale"} > 0
        for: 2m
        labels: {severity: critical, document: "{{ $labels.subject }}"}
        annotations:
          summary: "{{ $labels.instance }} cannot refresh the document {{ $labels.subject }}"
      - alert: HotpathLiveChannelDown
        expr: hotpath_health_problem{check="LiveChannelDown"} > 0
        for: 5m
        labels: {severity: warning, document: "{{ $labels.subject }}"}
        annotations:
          summary: "{{ $labels.instance }} does not hear of changes to {{ $labels.subject }}"
      - alert: HotpathLiveWithdrawn
        expr: hotpath_health_problem{check="LiveWithdrawn"} > 0
        for: 2m
        labels: {severity: warning, document: "{{ $labels.subject }}"}
        annotations:
          summary: "{{ $labels.instance }} has withdrawn {{ $labels.subject }}, as its source does not have it"
      - alert: HotpathLiveKeysDown
        expr: hotpath_health_problem{check="LiveKeysDown"} > 0
        for: 5m
        labels: {severity: warning, document: "{{ $labels.subject }}"}
        annotations:
          summary: "{{ $labels.instance }} cannot fetch the keys of the tokens for {{ $labels.subject }}"
      - alert: HotpathLiveFull
        expr: hotpath_health_problem{check="LiveFull", subject!=""} > 0
        for: 10m
        labels: {severity: warning, document: "{{ $labels.subject }}"}
        annotations:
          summary: "{{ $labels.instance }} turns away viewers of {{ $labels.subject }}"
  - name: hotpath-carve
    rules:
      - alert: HotpathCarveMonolithDown
        expr: hotpath_health_problem{check="CarveMonolithDown"} > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "A server of the monolith is down, as seen from {{ $labels.instance }}"
      - alert: HotpathCarveCandidateDown
        expr: hotpath_health_problem{check="CarveCandidateDown"} > 0
        for: 5m
        labels: {severity: warning, route: "{{ $labels.subject }}"}
        annotations:
          summary: "A server of the candidate for {{ $labels.subject }} is down, as seen from {{ $labels.instance }}"
      - alert: HotpathCarveTripped
        expr: hotpath_health_problem{check="CarveTripped"} > 0
        for: 1m
        labels: {severity: warning, route: "{{ $labels.subject }}"}
        annotations:
          summary: "The monolith has taken back the route {{ $labels.subject }} on {{ $labels.instance }}"
      - alert: HotpathCarveFailing
        expr: hotpath_health_problem{check="CarveFailing"} > 0
        for: 10m
        labels: {severity: warning, route: "{{ $labels.subject }}"}
        annotations:
          summary: "The candidate for {{ $labels.subject }} on {{ $labels.instance }} keeps failing"
      - alert: HotpathCarveDiffering
        expr: hotpath_health_problem{check="CarveDiffering"} > 0
        for: 10m
        labels: {severity: warning, route: "{{ $labels.subject }}"}
        annotations:
          summary: "Over 1% of the copies on {{ $labels.subject }} do not match, and users get that candidate"
      - alert: HotpathHandlerPanics
        expr: hotpath_health_problem{check="HandlerPanics"} > 0
        labels: {severity: warning, route: "{{ $labels.subject }}"}
        annotations:
          summary: "The handler for {{ $labels.subject }} on {{ $labels.instance }} has panicked"
      - alert: HotpathPoolOverloaded
        expr: hotpath_health_problem{check="PoolOverloaded"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The CPU pool of {{ $labels.instance }} refuses over 5% of its jobs"
