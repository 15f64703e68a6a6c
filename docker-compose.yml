# docker compose up -d                   Kafka, the service, a simulated demo, Prometheus and Grafana
# docker compose --profile live up -d    the same, fed with FX, stocks and XRP by sources that need no key
# docker compose --profile crypto up -d  the same, fed by a crypto exchange: see deploy/config/corrwatch.toml
#
# Grafana is at http://127.0.0.1:3000. Optional variables go in .env: see docs/deploy.md.
name: corrwatch

x-service: &service
  restart: unless-stopped
  extra_hosts: ["host.docker.internal:host-gateway"] # For a webhook or mail server on this machine.
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local} # Unlike the default driver, it rotates.

x-corrwatch: &corrwatch
  <<: *service
  build: {context: ., dockerfile: deploy/Dockerfile}
  init: true
  cap_drop: [ALL]
  stop_grace_period: 1m

x-serving: &serving
  test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:9464/healthz')"]
  interval: 15s
  timeout: 10s
  start_period: 2m

x-settings: &settings ./deploy/config:/config:ro

# Whatever handles real data. The demo gets none of this: it has its own broker, archive and job.
x-real: &real
  <<: *corrwatch
  working_dir: /config
  volumes: [*settings]
  env_file: [deploy/live.env, {path: .env, required: false}]
  environment:
    CORRWATCH_DATA_DIR: /data
    CORRWATCH_LISTEN: 0.0.0.0:9464
    CORRWATCH_KAFKA__BROKERS: kafka:19092
    CORRWATCH_NOTIFY__PAGE_URL: ${CORRWATCH_NOTIFY__PAGE_URL:-${PAGE_URL:-}}
  depends_on: {kafka: {condition: service_healthy}}

x-feed: &feed
  <<: *real
  profiles: [live]

services:
  kafka:
    <<: *service
    image: apache/kafka:4.3.1
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    # Setting any property discards the image's own file, so this is the whole set.
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INTERNAL://:19092,HOST://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "localhost:19092", --list]
      interval: 30s
      timeout: 20s
      start_period: 2m

  corrwatch:
    <<: *real
    ports: ["127.0.0.1:9464:9464"]
    volumes: [*settings, "archive:/data"]
    healthcheck: *serving

  history:
    <<: *real
    command: [history, /prometheus, --watch, --url=http://prometheus:9090, --instance=corrwatch:9464]
    volumes: [*settings, "archive:/data", "prometheus:/prometheus"]
    depends_on: &after-prometheus {prometheus: {condition: service_healthy}}

  demo:
    <<: *corrwatch
    command: [demo, --day-seconds=11] # Out of step with the scrapes, which so see every time of day.
    scale: ${DEMO:-1}
    ports: ["127.0.0.1:9465:9464"]
    healthcheck: *serving

  feed-xrp: {<<: *feed, command: [feed, xrpl, --idle-if-off]}
  feed-fx: {<<: *feed, command: [feed, dukascopy, --idle-if-off]}
  feed-equity: {<<: *feed, command: [feed, yahoo, --idle-if-off]}
  feed-crypto: {<<: *real, profiles: [crypto], command: [feed, crypto, --idle-if-off]}

  # Its port is not published: `history` needs the admin API, through which anyone could delete series.
  prometheus:
    <<: *service
    image: prom/prometheus:v3.13.2
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=100y
      - --web.enable-admin-api
    volumes: ["./deploy/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]
      interval: 15s
      start_period: 2m

  grafana:
    <<: *service
    image: grafana/grafana:13.2.3
    entrypoint: [sh, /etc/corrwatch/start.sh, /run.sh]
    ports: ["127.0.0.1:3000:3000"]
    volumes: ["./grafana:/etc/corrwatch:ro", "grafana:/var/lib/grafana"]
    environment:
      DEMO: ${DEMO:-1}
      PROMETHEUS_URL: http://prometheus:9090
      PAGE_URL: ${PAGE_URL:-}
      GRAFANA_URL: ${GRAFANA_URL:-}
      ALERT_WEBHOOK_URL: ${ALERT_WEBHOOK_URL:-}
      ALERT_SLACK_URL: ${ALERT_SLACK_URL:-}
      ALERT_EMAIL: ${ALERT_EMAIL:-}
      GF_SMTP_HOST: ${GF_SMTP_HOST:-}
      GF_SMTP_USER: ${GF_SMTP_USER:-}
      GF_SMTP_PASSWORD: ${GF_SMTP_PASSWORD:-}
      GF_SMTP_FROM_ADDRESS: ${GF_SMTP_FROM_ADDRESS:-}
      GF_SECURITY_ADMIN_PASSWORD: ${GF_SECURITY_ADMIN_PASSWORD:-}
    depends_on: *after-prometheus
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
      interval: 15s
      start_period: 2m

volumes:
  archive:
  grafana:
  kafka:
  prometheus:
