# Every released setting but tls.acme, with every released URL scheme. It is only checked, never served.
listen: 127.0.0.1:8443
admin_listen: 127.0.0.1:8089
admin_token: token
data_dir: data
log_level: debug
log_format: json
drain_delay: 1s
shutdown_timeout: 10s
trusted_proxies: [10.0.0.0/8, "::1"]
access_log: true
max_connections: 100
header_timeout: 1s
body_timeout: 1s
write_timeout: 1s
idle_timeout: 1s
tls: {cert: "${CERT}", key: "${KEY}", http2: false, min_version: "1.3", redirect_listen: "127.0.0.1:8080"}
ingest:
  sources: [{name: web, write_key: one}, {name: web, write_key: two}]
  ack: sinks
  ack_timeout: 1s
  clock_tolerance: 0s
  duplicate_window: 0
  max_in_flight: 48MiB
  max_rejected: 0
  spool: {max_size: 64KiB, min_free: 0, retain_age: 0s, retain_size: 0}
  sinks:
    - {name: folder, url: "file://events", roll_size: 1KiB, roll_age: 1h, required: false, filter: {sources: [web], types: [track], events: [Paid]}}
    - {name: bucket, url: "s3://bucket/events", roll_size: 1GiB, roll_age: 1ms, endpoint: "http://127.0.0.1:1", region: eu-west-1, profile: other}
    - {name: stream, url: "kinesis://events", endpoint: "http://127.0.0.1:1", region: eu-west-1, profile: other, timeout: 1s}
    - name: topic
      url: kafka://127.0.0.1:1,127.0.0.1:2/events
      compression: zstd
      timeout: 1s
      sasl: {mechanism: scram-sha-512, username: user, password: password}
      tls: {ca: "${CERT}", cert: "${CERT}", key: "${KEY}", server_name: localhost}
    - &hook
      name: hook
      url: http://127.0.0.1:1/events
      headers: {X-Team: data}
      secret: whsec_c2VjcmV0
      format: segment
      max_batch_size: 1KiB
      max_batch_events: 1
      max_event_size: 1KiB
      timeout: 1s
    - {<<: *hook, name: secure, url: "https://127.0.0.1:1/events", format: stored, tls: {ca: "${CERT}"}}
fetch:
  tokens: [shared]
  stores:
    - {name: folder, url: "file://objects"}
    - name: bucket
      url: s3://bucket/articles
      endpoint: http://127.0.0.1:1
      region: eu-west-1
      profile: other
      tokens: [own]
      timeout: 1s
      max_timeout: 2s
      linger: 0s
      concurrency: 1
      max_queue: 0
      max_attempts: 1
      hedge_percent: 0
      max_object_size: 1KiB
      max_reply_size: 1KiB
      max_memory: 1MiB
      forbidden_is_missing: true
      cache: {max_size: 1MiB, ttl: 1s, missing_ttl: 1s, stale_for: 1s}
live:
  max_viewers: 1
  heartbeat: 1s
  reconnect_within: 1s
  documents:
    - {name: file, url: "file://a.json", every: 1s, timeout: 1s, max_size: 1MiB, max_old_size: 1KiB, version_field: round, cache_control: no-store}
    - {name: object, url: "s3://bucket/a.json", endpoint: "http://127.0.0.1:1", region: eu-west-1, profile: other}
    - {name: web, url: "http://127.0.0.1:1/a", headers: {X-Team: news}}
    - {name: secure-web, url: "https://127.0.0.1:1/a", headers: {X-Team: news}}
    - {name: redis, url: "redis://127.0.0.1:1/0", key: a, json_values: true}
    - {name: secure-redis, url: "rediss://127.0.0.1:1/0", key: "{tagged}:a"}
    - {name: one, url: "mongodb://127.0.0.1:1/news", collection: a, find_one: '{"_id": 1}'}
    - {name: many, url: "mongodb+srv://db.example", database: news, collection: a, find: "{}", projection: '{"a": 1}', sort: '{"a": 1}', limit: 1}
carve:
  listen: 127.0.0.1:8000
  monolith: http://127.0.0.1:1
  timeout: 1s
  keep_alive: always
  idle_timeout: 1s
  routes:
    - name: price
      match: POST /price
      to: http://127.0.0.1:2/price
      percent: 1
      shadow: 1
      repeatable: true
      sticky: {header: X-User, cookie: session}
      auth: /auth
      auth_request: headers # required since; see CHANGELOG.md
      auth_headers: [X-User]
      timeout: 1s
      max_body: 1KiB
      max_copies: 1
      breaker: {window: 1, error_percent: 1, cooldown: 1s}
      compare: {headers: [ETag], ignore: [$..at], unordered: [$.tags], tolerance: 0.1, relative_tolerance: 0.1, masks: ['\d+'], noise: true, redact: [card]}
mounts: {tokens: [token], public: false, max_body: 1KiB, timeout: 1s, pool: {slots: 1, queue: 1}}
