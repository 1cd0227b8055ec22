name: hotpath

services:
  hotpath:
    build: ..
    environment:
      HOTPATH_WRITE_KEYS: web=${WEB_KEY:?set WEB_KEY to a write key of your choice}
      HOTPATH_SINKS: >-
        archive=file:///data/events
        warehouse=postgres://hotpath@postgres:5432/analytics?sslmode=disable
        stream=kafka://kafka:9092/events
      PGPASSWORD: ${DB_PASSWORD:?set DB_PASSWORD to a password of your choice}
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["hotpath:/data"]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    stop_grace_period: 30s
    depends_on:
      topic: {condition: service_completed_successfully}
      # Named as well so that Kafka stops after Hotpath has emptied its spool.
      kafka: {condition: service_healthy}
      postgres: {condition: service_healthy}

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: hotpath
      POSTGRES_PASSWORD: ${DB_PASSWORD}
      POSTGRES_DB: analytics
    volumes: ["postgres:/var/lib/postgresql/data"]
    restart: unless-stopped
    healthcheck:
      # Over TCP, because the server that sets up a new database listens only on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, hotpath, --dbname, analytics]
      interval: 5s
      timeout: 5s
      retries: 12

  kafka:
    image: &kafka apache/kafka:4.1.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]
    restart: unless-stopped
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:9092", --list]
      interval: 10s
      timeout: 20s
      retries: 12

  topic:
    image: *kafka
    command: /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:9092 --create --if-not-exists --topic events --partitions 6
    depends_on:
      kafka: {condition: service_healthy}

volumes:
  hotpath:
  postgres:
  kafka:
