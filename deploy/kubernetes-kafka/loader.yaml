# The variables and the sinks come from the Secret called hotpath-loader.
admin_listen: ":8089"
admin_token: "${ADMIN_TOKEN}"
peers: ["dns+http://hotpath-admin:8089"]
log_format: json
# It must stay under terminationGracePeriodSeconds.
shutdown_timeout: 45s
ingest:
  inputs:
    - {name: edge, url: "${KAFKA_URL}", group: hotpath}
  # These two together must stay under the sizeLimit of the data volume.
  spool: {max_size: 2GiB, retain_size: 1GiB}
