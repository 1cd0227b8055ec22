rule_files: [../../../deploy/monitoring/alerts.yaml]
tests:
  - name: a job without a target is down
    interval: 1m
    alert_rule_test:
      - alertname: HotpathDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, job: hotpath}
            exp_annotations:
              summary: "Prometheus has no target in the job hotpath"
              description: "No scrape has worked for 2 minutes, or the job has no target."
              action: "Check that the process runs, and read the end of its log. If it runs, check `admin_listen` and the token that Prometheus sends."

  - name: a node restarts three times, and then stays down
    interval: 1m
    input_series:
      - {series: 'up{job="hotpath", instance="a"}', values: 1 1 1 1 0+0x5}
      - {series: 'process_start_time_seconds{job="hotpath", instance="a"}', values: 1 2 3 4 stale}
    alert_rule_test:
      - {alertname: HotpathRestarting, eval_time: 2m}
      - alertname: HotpathRestarting
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, job: hotpath, instance: a}
            exp_annotations:
              summary: "a has restarted 3 times in 15 minutes"
              description: "Three restarts in 15 minutes."
              action: "Look for a kill for lack of memory, or a liveness probe on a route other than `/healthz`."
      - {alertname: HotpathDown, eval_time: 5m}
      - alertname: HotpathDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, job: hotpath, instance: a}
            exp_annotations:
              summary: "Prometheus cannot scrape Hotpath at a"
              description: "No scrape has worked for 2 minutes, or the job has no target."
              action: "Check that the process runs, and read the end of its log. If it runs, check `admin_listen` and the token that Prometheus sends."

  - name: one burst, which the server reports for five minutes, and a few lasting errors wake nobody
    interval: 1m
    input_series:
      - {series: 'up{job="hotpath", instance="a"}', values: 1+0x20}
      - {series: 'hotpath_health_problem{job="hotpath", instance="a", check="ServerErrors", subject="fetch"}', values: 2+0x6 1+0x13}
      - {series: 'hotpath_health_problem{job="hotpath", instance="a", check="EventsRefused", subject="key"}', values: 1+0x6 stale}
      - {series: 'hotpath_health_problem{job="hotpath", instance="a", check="LiveFull", subject="doc"}', values: 1+0x6 stale}
      - {series: 'hotpath_health_problem{job="hotpath", instance="a", check="PoolOverloaded"}', values: 2+0x6 stale}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[20m])', eval_time: 20m}

  - name: a disk that will be full, and descriptors that the server does not count, fire once for each node
    interval: 1m
    input_series:
      - {series: 'hotpath_spool_free_bytes{job="hotpath", instance="a"}', values: 1000-10x30}
      - {series: 'hotpath_spool_free_bytes{job="hotpath", instance="steady"}', values: 1000+0x30}
      - {series: 'hotpath_spool_min_free_bytes{job="hotpath", instance="a"}', values: 100+0x30}
      - {series: 'hotpath_spool_min_free_bytes{job="hotpath", instance="steady"}', values: 100+0x30}
      - {series: 'hotpath_health_problem{job="hotpath", instance="a", part="ingest", check="DiskFilling"}', values: _x25 1+0x5}
      - {series: 'process_open_fds{job="hotpath", instance="a"}', values: 900+0x30}
      - {series: 'process_max_fds{job="hotpath", instance="a"}', values: 1024+0x30}
    alert_rule_test:
      - alertname: HotpathDiskFilling
        eval_time: 20m
        exp_alerts: &disk
          - exp_labels: {severity: warning, job: hotpath, instance: a}
            exp_annotations:
              summary: "The data volume of a is nearly full, or will be within four hours"
              description: "The volume of `data_dir` has under twice `ingest.spool.min_free` left, or at the last hour's rate reaches `min_free` within four hours."
              action: "Intake stops there. Grow the volume, or move the archive's files away. Never delete segments from `spool/`."
      - {alertname: HotpathDiskFilling, eval_time: 30m, exp_alerts: *disk}
      - alertname: HotpathDescriptorsLow
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, job: hotpath, instance: a}
            exp_annotations:
              summary: "a is running out of file descriptors"
              description: "Over 80% of the file descriptors are in use, or of those that connections may take."
              action: "Each connection takes one. Raise the hard limit (`LimitNOFILE`), or add a node."
