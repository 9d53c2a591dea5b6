# The whole system on one machine. See docs/operations.md.
#
#   deploy/make-env && docker compose up --build --detach --scale filter=2
name: streamfilter

x-common: &common
  restart: unless-stopped
  security_opt: [no-new-privileges:true]
  logging: {driver: local}

x-probe: &probe
  interval: 15s
  timeout: 10s
  start_period: 60s

x-settings: &settings
  STREAMFILTER_CONFIG: /etc/streamfilter.toml
  STREAMFILTER_KAFKA: kafka:19092
  STREAMFILTER_KAFKA_USERNAME: streamfilter
  STREAMFILTER_KAFKA_PASSWORD: ${KAFKA_PASSWORD:-${POSTGRES_PASSWORD}} # an .env from 0.1.0 has only the second
  STREAMFILTER_KAFKA_SASL_MECHANISM: PLAIN
  STREAMFILTER_KAFKA_TLS: "false" # the traffic never leaves this machine

x-inbox-settings: &inbox-settings
  <<: *settings
  STREAMFILTER_DATABASE_URL: postgresql://streamfilter@postgres/streamfilter
  PGPASSWORD: ${POSTGRES_PASSWORD:?run deploy/make-env first}
  STREAMFILTER_SMTP_PASSWORD: ${SMTP_PASSWORD:-}

x-service: &service
  <<: *common
  build: {context: ., dockerfile: deploy/Dockerfile}
  init: true
  cap_drop: [ALL]
  stop_grace_period: 30s
  environment: *settings
  volumes:
    - ./deploy/streamfilter.toml:/etc/streamfilter.toml:ro
    - models:/data/models
    - originals:/data/originals
    - problems:/data/problems # what the services tell `status`
  depends_on:
    kafka: {condition: service_healthy}
  healthcheck:
    <<: *probe
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]

x-inbox-service: &inbox-service
  <<: *service
  environment: *inbox-settings
  depends_on:
    kafka: {condition: service_healthy}
    postgres: {condition: service_healthy}

services:
  filter:
    <<: *service
    command: [filter]

  trainer:
    <<: *service
    command: [trainer]

  monitor:
    <<: *service
    command: [monitor]

  deliver:
    <<: *inbox-service
    command: [deliver]

  serve:
    <<: *inbox-service
    command: [serve]
    ports: ["127.0.0.1:8000:8000"]

  # For the feeds or folders that deploy/streamfilter.toml names. Start it with --profile ingest.
  ingest:
    <<: *service
    command: [ingest]
    profiles: [ingest]
    volumes:
      - ./deploy/streamfilter.toml:/etc/streamfilter.toml:ro
      - ingest:/data
      - originals:/data/originals
      - problems:/data/problems

  kafka:
    <<: *common
    image: apache/kafka:4.2.1 # after a crash, a lone 4.3 broker may skip transaction markers: see docs/kafka.md
    ports: ["127.0.0.1:9092:9092"]
    stop_grace_period: 60s
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:19093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      # Any user of the machine can reach a container's address, so only its own loopback needs no password.
      KAFKA_INTER_BROKER_LISTENER_NAME: LOCAL
      KAFKA_LISTENERS: INTERNAL://:19092,HOST://:9092,CONTROLLER://localhost:19093,LOCAL://localhost:19094
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:19092,HOST://127.0.0.1:9092,LOCAL://localhost:19094
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:SASL_PLAINTEXT,HOST:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT,LOCAL:PLAINTEXT
      KAFKA_SASL_ENABLED_MECHANISMS: PLAIN
      KAFKA_LISTENER_NAME_INTERNAL_PLAIN_SASL_JAAS_CONFIG: &kafka-users >-
        org.apache.kafka.common.security.plain.PlainLoginModule required
        user_streamfilter="${KAFKA_PASSWORD:-${POSTGRES_PASSWORD}}";
      KAFKA_LISTENER_NAME_HOST_PLAIN_SASL_JAAS_CONFIG: *kafka-users
      # With no replica to fall back on, each write must reach the disk before it is acknowledged.
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      # For the offices' own consumers, which would start from the beginning after a week off. Filters keep a copy.
      KAFKA_OFFSETS_RETENTION_MINUTES: 525600
    volumes: [kafka:/var/lib/kafka/data]
    healthcheck:
      <<: *probe
      test: [CMD, /opt/kafka/bin/kafka-cluster.sh, cluster-id, --bootstrap-server, "localhost:19094"]

  postgres:
    <<: *common
    image: postgres:17-alpine
    environment:
      POSTGRES_USER: streamfilter
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run deploy/make-env first}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      <<: *probe
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, streamfilter]

  mailpit:
    <<: *common
    image: axllent/mailpit:v1.27
    ports: ["127.0.0.1:8025:8025"]
    environment:
      MP_UI_AUTH: admin:${GRAFANA_PASSWORD:?run deploy/make-env first}
    healthcheck:
      <<: *probe
      test: [CMD, /mailpit, readyz]

  prometheus:
    <<: *common
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=90d # some alerts look back four weeks
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    healthcheck:
      <<: *probe
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:9090/-/healthy"]

  alertmanager:
    <<: *common
    image: prom/alertmanager:v0.28.1
    ports: ["127.0.0.1:9093:9093"]
    volumes:
      - ./deploy/alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro
      - alertmanager:/alertmanager
    healthcheck:
      <<: *probe
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:9093/-/healthy"]

  grafana:
    <<: *common
    image: grafana/grafana:12.1.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run deploy/make-env first}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/streamfilter.json
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    healthcheck:
      <<: *probe
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]

volumes:
  alertmanager:
  grafana:
  ingest:
  kafka:
  models:
  originals:
  postgres:
  problems:
  prometheus:
