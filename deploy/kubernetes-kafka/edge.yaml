# The variables and the write keys come from the Secret called hotpath-edge.
admin_listen: ":8089"
admin_token: "${ADMIN_TOKEN}"
peers: ["dns+http://hotpath-admin:8089"]
log_format: json
# Kubernetes goes on routing to a pod for a moment after SIGTERM. These two together must stay
# under terminationGracePeriodSeconds.
drain_delay: 5s
shutdown_timeout: 45s
ingest:
  ack: sinks
  sinks:
    - {name: log, url: "${KAFKA_URL}"}
  # These two together must stay under the sizeLimit of the data volume.
  spool: {max_size: 2GiB, retain_size: 1GiB}
