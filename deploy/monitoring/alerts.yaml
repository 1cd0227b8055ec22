# Prometheus rules for the scrape job `hotpath`. docs/reference/alerts.md is generated from them.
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
          description: "No scrape has worked for 2 minutes, or the job has no target."
          action: >-
            Check that the process runs, and read the end of its log. If it runs, check `admin_listen` and the token that Prometheus
            sends.
      - alert: HotpathRestarting
        expr: changes(process_start_time_seconds{job="hotpath"}[15m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has restarted {{ $value }} times in 15 minutes"
          description: "Three restarts in 15 minutes."
          action: "Look for a kill for lack of memory, or a liveness probe on a route other than `/healthz`."
      - alert: HotpathCrashed
        expr: hotpath_health_problem{check="Crashed"} > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has started after a process that did not stop cleanly"
          description: "The last process did not stop cleanly."
          action: "No acknowledged event is lost. Look for a kill in the system's log."
      - alert: HotpathReloadFailed
        expr: hotpath_health_problem{check="ReloadFailed"} > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} still runs its old settings or binary"
          description: "The last reload or upgrade failed, 5 minutes ago or more."
          action: >-
            The old settings and binary are still in force, so a rotated key still works. The log and `/api/server` have the reason;
            mend it and try again.
      - alert: HotpathStopping
        expr: hotpath_health_problem{check="Stopping"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not finish stopping"
          description: "A stop has lasted 10 minutes."
          action: "Look at `drain_delay` and `shutdown_timeout`, which bound a stop."
      - alert: HotpathServerErrors
        expr: hotpath_health_problem{check="ServerErrors"} == 2
        for: 10m
        labels: {severity: critical, route: "{{ $labels.subject }}"}
        annotations:
          summary: "Over 5% of the requests to {{ $labels.subject }} on {{ $labels.instance }} get a 5xx"
          description: "Over 5% of a route's replies are 5xx for 10 minutes."
          action: >-
            The `error.code` of a reply names the cause, and so may `/readyz/{part}`. The route `carve` includes the monolith's own
            errors.
      - alert: HotpathCallersRefused
        expr: hotpath_health_problem{check="CallersRefused"} > 0
        for: 10m
        labels: {severity: warning, route: "{{ $labels.subject }}"}
        annotations:
          summary: "{{ $labels.instance }} keeps refusing callers of {{ $labels.subject }}"
          description: >-
            For 10 minutes, over 5% of a route's callers, or half of live's viewers, get 401 or 403. For fetch, any 4xx counts.
          action: "A token or a store's name has probably changed on one side only. `access_log: true` shows the callers."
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
          description: "Over 80% of the file descriptors are in use, or of those that connections may take."
          action: "Each connection takes one. Raise the hard limit (`LimitNOFILE`), or add a node."
      - alert: HotpathCertificateExpiring
        expr: hotpath_health_problem{check="CertificateExpiring"} > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "A certificate on {{ $labels.instance }} is missing or expires within a week"
          description: "A certificate is missing, or has under 7 days left."
          action: >-
            Replace the files, or read the log for why renewal fails. A certificate that is issued for under a week always fires it.
  - name: hotpath-ingest
    rules:
      - alert: HotpathSpoolRefusing
        expr: hotpath_health_problem{check="SpoolRefusing"} > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} refuses events: its spool is full, its disk or a required sink is failing, or it has no write keys"
          description: "Ingest has taken no events for a minute."
          action: >-
            Clients get 503, and their SDKs retry only for a while. `/readyz/ingest` gives the reason: free the disk, bring the sink
            back, or raise `ingest.spool.max_size`.
      - alert: HotpathSpoolFilling
        expr: hotpath_health_problem{check="SpoolFilling"} > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The spool of {{ $labels.instance }} is over half full"
          description: "Undelivered events take over half of `ingest.spool.max_size`."
          action: "`hotpath status` shows which sink is behind. Mend it before the spool is full."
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
          description: >-
            The volume of `data_dir` has under twice `ingest.spool.min_free` left, or at the last hour's rate reaches `min_free` within
            four hours.
          action: "Intake stops there. Grow the volume, or move the archive's files away. Never delete segments from `spool/`."
      - alert: HotpathSpoolWritesFailing
        expr: hotpath_health_problem{check="SpoolWritesFailing"} > 0
        labels: {severity: critical}
        annotations:
          summary: "Writes to the spool of {{ $labels.instance }} have failed"
          description: "A write or sync failed in the last 5 minutes."
          action: "Those requests got 503, so nothing acknowledged is lost. Check the volume and the kernel's log."
      - alert: HotpathSpoolDamaged
        expr: hotpath_health_problem{check="SpoolDamaged"} > 0
        labels: {severity: critical}
        annotations:
          summary: "Part of the spool of {{ $labels.instance }} is unreadable or has been deleted"
          description: "This process has found records unreadable or deleted."
          action: >-
            Sinks that had not got those events will not get them; later ones are delivered. The log gives the cause. For a wrong
            checksum it names a copy of the bytes: stop the node, run `hotpath drain`, and replace the disk.
      - alert: HotpathInputDown
        expr: hotpath_health_problem{check="InputDown"} > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The input {{ $labels.subject }} of {{ $labels.instance }} is failing"
          description: "An input has failed for 5 minutes."
          action: >-
            `hotpath status` has its last error, and `hotpath check --connect` tries it. Its events wait in Kafka, for as long as the
            topic keeps them.
      - alert: HotpathInputBehind
        expr: hotpath_health_problem{check="InputBehind"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Records have waited over 15 minutes for the input {{ $labels.subject }} of {{ $labels.instance }}"
          description: "A record has waited over 15 minutes to be read."
          action: "If `hotpath status` says `paused`, mend the sink that it waits for. Otherwise add loaders."
      - alert: HotpathInputGap
        expr: hotpath_health_problem{check="InputGap"} > 0
        labels: {severity: critical}
        annotations:
          summary: "Retention removed records before the input {{ $labels.subject }} of {{ $labels.instance }} read them"
          description: "The topic's retention removed records before they were read, since the start."
          action: "No sink of this group has them. The log has their offsets. Lengthen the retention."
      - alert: HotpathSinkDown
        expr: hotpath_health_problem{check="SinkDown"} > 0
        for: 5m
        labels: {severity: warning, sink: "{{ $labels.subject }}"}
        annotations:
          summary: "The sink {{ $labels.subject }} of {{ $labels.instance }} is failing"
          description: "A sink has failed for 5 minutes."
          action: >-
            `hotpath status` has its last error, and `hotpath check --connect` tries it. Its events wait in the spool. Intake stops
            when that is full, or at once if requests wait for this sink.
      - alert: HotpathSinkBehind
        expr: hotpath_health_problem{check="SinkBehind"} > 0
        for: 15m
        labels: {severity: critical, sink: "{{ $labels.subject }}"}
        annotations:
          summary: "Events have long been waiting for the sink {{ $labels.subject }} of {{ $labels.instance }}"
          description: "A sink has kept falling behind for 15 minutes, or an event has waited over 30 (80 for an archive that is up)."
          action: "Mend the sink or, if it is up, give it more capacity. Keep the node's disk until the backlog is gone."
      - alert: HotpathSinkBlocked
        expr: hotpath_health_problem{check="SinkBlocked"} > 0
        for: 2m
        labels: {severity: warning, sink: "{{ $labels.subject }}"}
        annotations:
          summary: "One event blocks the sink {{ $labels.subject }} of {{ $labels.instance }}"
          description: "One event has blocked a sink for 2 minutes."
          action: "`hotpath status` names it. Mend the receiver, or run `hotpath skip`."
      - alert: HotpathWarehouseFull
        expr: hotpath_health_problem{check="WarehouseFull"} > 0
        labels: {severity: warning, sink: "{{ $labels.subject }}"}
        annotations:
          summary: "A table or schema of the sink {{ $labels.subject }} of {{ $labels.instance }} is full"
          description: "A value has gone to `_extra` in the last hour because its table or schema is full."
          action: "`hotpath status` names it. Drop invented tables or columns, or raise `max_tables` or `max_columns`."
      - alert: HotpathEventsSetAside
        expr: hotpath_health_problem{check="EventsSetAside"} > 0
        labels: {severity: warning, sink: "{{ $labels.subject }}"}
        annotations:
          summary: "Events on {{ $labels.instance }} were refused by the sink {{ $labels.subject }}, and set aside"
          description: "A sink has refused an event for good, until its file is moved away."
          action: "It is in `data_dir/set-aside`, with the reason. Mend the cause and `hotpath replay`, or mend the sender."
      - alert: HotpathEventsGivenUp
        expr: hotpath_health_problem{check="EventsGivenUp"} > 0
        labels: {severity: warning, sink: "{{ $labels.subject }}"}
        annotations:
          summary: "Events were given up for the max_backlog of the sink {{ $labels.subject }} of {{ $labels.instance }}"
          description: "An optional sink has passed its `max_backlog` since the start."
          action: "Mend the sink. `hotpath status` has the range that it missed, for `hotpath import`."
      - alert: HotpathEventsLost
        expr: hotpath_health_problem{check="EventsLost"} > 0
        labels: {severity: critical, sink: "{{ $labels.subject }}"}
        annotations:
          summary: "The sink {{ $labels.subject }} of {{ $labels.instance }} missed events that were gone from the spool"
          description: "A sink came to events that the spool no longer had, since the start."
          action: "`hotpath status` has their number. Import them from another sink's archive."
      - alert: HotpathSinkCursorLost
        expr: hotpath_health_problem{check="SinkCursorLost"} > 0
        labels: {severity: warning, sink: "{{ $labels.subject }}"}
        annotations:
          summary: "A cursor was lost by the sink {{ $labels.subject }} of {{ $labels.instance }}"
          description: "A sink was without its cursor at the start."
          action: "It may get events twice. Find out what deletes or damages files in `data_dir`."
      - alert: HotpathReplayStuck
        expr: hotpath_health_problem{check="ReplayStuck"} > 0
        for: 5m
        labels: {severity: warning, sink: "{{ $labels.subject }}"}
        annotations:
          summary: "A replay is stuck for the sink {{ $labels.subject }} of {{ $labels.instance }}"
          description: "A replay has failed for 5 minutes, or not moved for 15."
          action: "It holds its events in the spool. `hotpath status` has its error: mend the sink, or run `hotpath replay --cancel`."
      - alert: HotpathReplayFailed
        expr: hotpath_health_problem{check="ReplayFailed"} > 0
        labels: {severity: warning, sink: "{{ $labels.subject }}"}
        annotations:
          summary: "A replay ended incomplete for the sink {{ $labels.subject }} of {{ $labels.instance }}"
          description: "A replay has ended incomplete since the start."
          action: "The log has the cause. Run it again, or `hotpath import` the range."
      - alert: HotpathEventsRejected
        expr: hotpath_health_problem{check="EventsRejected"} > 0
        for: 10m
        labels: {severity: warning, source: "{{ $labels.subject }}"}
        annotations:
          summary: "Over 5% of the events from {{ $labels.subject }} on {{ $labels.instance }} are invalid"
          description: "Over 5% of a source's events are invalid for 10 minutes."
          action: "`hotpath tail --source NAME` shows each reason, and `data_dir/rejected` has the events. Mend the sender."
      - alert: HotpathPropertyTypeChanged
        expr: hotpath_health_problem{check="PropertyTypeChanged"} > 0
        for: 10m
        labels: {severity: warning, source: "{{ $labels.subject }}"}
        annotations:
          summary: "A property of the events from {{ $labels.subject }} on {{ $labels.instance }} has changed its type"
          description: "A property has a type that is new in the last day, and was seen in the last hour."
          action: "`hotpath catalog --changes` names it. Mend the sender, or add a `cast` step."
      - alert: HotpathPlanViolationsRising
        expr: hotpath_health_problem{check="PlanViolationsRising"} > 0
        for: 15m
        labels: {severity: warning, source: "{{ $labels.subject }}"}
        annotations:
          summary: "More events than usual from {{ $labels.subject }} on {{ $labels.instance }} violate its plan"
          description: "More of an event than usual have violated the plan for 15 minutes."
          action: "`hotpath status` names the event and the field. Mend the sender, a step or the plan, and import what was blocked."
      - alert: HotpathEventsRefused
        expr: hotpath_health_problem{check="EventsRefused"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps refusing a sender ({{ $labels.subject }}), whose events are lost"
          description: "Requests have been refused, other than for their rate, for 10 minutes, however few."
          action: >-
            SDKs drop those events, and Hotpath keeps no copy. The console's Events page lists the routes, and `access_log: true` shows
            the senders. `hotpath status` has the cause: put a retired key back in `ingest.sources`, set `ingest.browser_sdk`, or mend
            the sender.
      - alert: HotpathRateLimited
        expr: hotpath_health_problem{check="RateLimited"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps answering 429 to a sender"
          description: "Requests have gone over a rate limit for 10 minutes."
          action: "The console's Events page names the source. Slow the sender down, or raise the limit."
  - name: hotpath-fetch
    rules:
      - alert: HotpathProxyNotListed
        expr: hotpath_health_problem{check="ProxyNotListed"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is behind a proxy that is not in trusted_proxies"
          description: "For 10 minutes, visitors have had a proxy's address in their events or their rate limit."
          action: "`hotpath status` has that address. Add it to `trusted_proxies`."
      - alert: HotpathFetchDeadlinesMissed
        expr: hotpath_health_problem{check="FetchDeadlinesMissed"} > 0
        for: 10m
        labels: {severity: warning, store: "{{ $labels.subject }}"}
        annotations:
          summary: "Over 5% of the batches from {{ $labels.subject }} on {{ $labels.instance }} miss their deadline"
          description: "Over 5% of a store's batches miss their deadline."
          action: "If `hotpath_fetch_read_seconds` has risen, the store is slow. If reads are queued, raise its `concurrency`."
      - alert: HotpathFetchErrors
        expr: hotpath_health_problem{check="FetchErrors"} > 0
        for: 10m
        labels: {severity: warning, store: "{{ $labels.subject }}"}
        annotations:
          summary: "Reads of the store {{ $labels.subject }} on {{ $labels.instance }} are failing"
          description: "A store is down, or over 5% of its keys end in `error` or a stale copy."
          action: "`/api/fetch` has the last error, and `hotpath fetch STORE KEY` tries one key. Check the credentials first."
      - alert: HotpathFetchOverloaded
        expr: hotpath_health_problem{check="FetchOverloaded"} > 0
        for: 10m
        labels: {severity: warning, store: "{{ $labels.subject }}"}
        annotations:
          summary: "{{ $labels.instance }} refuses batches for {{ $labels.subject }}, or that store asks for fewer requests"
          description: "A store has refused batches, or asked for fewer requests, for 10 minutes."
          action: "The 503's message names the limit. Raise it, or add a node."
      - alert: HotpathFetchChannelDown
        expr: hotpath_health_problem{check="FetchChannelDown"} > 0
        for: 5m
        labels: {severity: warning, store: "{{ $labels.subject }}"}
        annotations:
          summary: "{{ $labels.instance }} does not hear of purges of {{ $labels.subject }}"
          description: "A store's `channel` has not been heard for 5 minutes."
          action: "Purged copies last for their TTL meanwhile. `/api/fetch` has the reason."
  - name: hotpath-live
    rules:
      - alert: HotpathLiveStale
        expr: hotpath_health_problem{check="LiveStale"} > 0
        for: 2m
        labels: {severity: critical, document: "{{ $labels.subject }}"}
        annotations:
          summary: "{{ $labels.instance }} cannot refresh the document {{ $labels.subject }}"
          description: "A document has had no good read, or has been past `max_age`, for 2 minutes."
          action: "Viewers keep the last good version, if there is one. `/api/live` has the reason; mend the source."
      - alert: HotpathLiveChannelDown
        expr: hotpath_health_problem{check="LiveChannelDown"} > 0
        for: 5m
        labels: {severity: warning, document: "{{ $labels.subject }}"}
        annotations:
          summary: "{{ $labels.instance }} does not hear of changes to {{ $labels.subject }}"
          description: "A Redis `channel` has not been heard for 5 minutes."
          action: "Updates wait for the next read meanwhile. `/api/live` has the reason."
      - alert: HotpathLiveWithdrawn
        expr: hotpath_health_problem{check="LiveWithdrawn"} > 0
        for: 2m
        labels: {severity: warning, document: "{{ $labels.subject }}"}
        annotations:
          summary: "{{ $labels.instance }} has withdrawn {{ $labels.subject }}, as its source does not have it"
          description: "A named document's source does not have it."
          action: "Put it back, or take it out of the settings."
      - alert: HotpathLiveKeysDown
        expr: hotpath_health_problem{check="LiveKeysDown"} > 0
        for: 5m
        labels: {severity: warning, document: "{{ $labels.subject }}"}
        annotations:
          summary: "{{ $labels.instance }} cannot fetch the keys of the tokens for {{ $labels.subject }}"
          description: "A `jwks_url` has failed for 5 minutes."
          action: "The last keys still work. `/api/live` has the reason."
      - alert: HotpathLiveFull
        expr: hotpath_health_problem{check="LiveFull", subject!=""} > 0
        for: 10m
        labels: {severity: warning, document: "{{ $labels.subject }}"}
        annotations:
          summary: "{{ $labels.instance }} turns away viewers of {{ $labels.subject }}"
          description: "`live.max_viewers` has been turning a document's viewers away for 10 minutes."
          action: "Raise `live.max_viewers`, or add a node. The browser client polls meanwhile."
  - name: hotpath-carve
    rules:
      - alert: HotpathCarveMonolithDown
        expr: hotpath_health_problem{check="CarveMonolithDown"} > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "A server of the monolith is down, as seen from {{ $labels.instance }}"
          description: "A server of the monolith has been down for 2 minutes."
          action: "`hotpath diff` names it, with the cause. Any others carry its load."
      - alert: HotpathCarveCandidateDown
        expr: hotpath_health_problem{check="CarveCandidateDown"} > 0
        for: 5m
        labels: {severity: warning, route: "{{ $labels.subject }}"}
        annotations:
          summary: "A server of the candidate for {{ $labels.subject }} is down, as seen from {{ $labels.instance }}"
          description: "A candidate's server has been down for 5 minutes."
          action: "`hotpath diff` names it, with the cause. With none left, the monolith answers."
      - alert: HotpathCarveTripped
        expr: hotpath_health_problem{check="CarveTripped"} > 0
        for: 1m
        labels: {severity: warning, route: "{{ $labels.subject }}"}
        annotations:
          summary: "The monolith has taken back the route {{ $labels.subject }} on {{ $labels.instance }}"
          description: "A failing candidate has been out of service for a minute."
          action: >-
            The monolith carries that load. `hotpath diff ROUTE` has the last failure; set `percent: 0` and reload until it is mended.
      - alert: HotpathCarveFailing
        expr: hotpath_health_problem{check="CarveFailing"} > 0
        for: 10m
        labels: {severity: warning, route: "{{ $labels.subject }}"}
        annotations:
          summary: "The candidate for {{ $labels.subject }} on {{ $labels.instance }} keeps failing"
          description: "A candidate has gone on failing now and then for 10 minutes."
          action: "`hotpath status` has its last failure."
      - alert: HotpathCarveDiffering
        expr: hotpath_health_problem{check="CarveDiffering"} > 0
        for: 10m
        labels: {severity: warning, route: "{{ $labels.subject }}"}
        annotations:
          summary: "Over 1% of the copies on {{ $labels.subject }} do not match, and users get that candidate"
          description: "Over 1% of the copies differ or fail on a route with `percent` above 0."
          action: "`hotpath diff ROUTE --examples` shows how. Lower `percent` until they match."
      - alert: HotpathHandlerPanics
        expr: hotpath_health_problem{check="HandlerPanics"} > 0
        labels: {severity: warning, route: "{{ $labels.subject }}"}
        annotations:
          summary: "The handler for {{ $labels.subject }} on {{ $labels.instance }} has panicked"
          description: "A mounted handler panicked in the last 5 minutes."
          action: "The log has the stack."
      - alert: HotpathPoolOverloaded
        expr: hotpath_health_problem{check="PoolOverloaded"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The CPU pool of {{ $labels.instance }} refuses over 5% of its jobs"
          description: "Over 5% of the CPU pool's jobs are refused or too late, for 10 minutes."
          action: "Add cores or a node, or lower the route's `percent` or `shadow`."
