# Deputy on one machine, with its monitoring. First: sh deploy/compose/write-env.sh
name: deputy

x-deputy: &deputy
  image: deputy
  pull_policy: never
  restart: unless-stopped
  read_only: true
  tmpfs: ["/tmp:exec,mode=1777"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  mem_limit: 2g
  stop_grace_period: 60s
  depends_on:
    nats: {condition: service_started}

x-store: &store
  <<: *deputy
  networks: [default, database]
  depends_on:
    nats: {condition: service_started}
    mongodb-setup: {condition: service_completed_successfully}

x-traced: &traced
  OTEL_EXPORTER_OTLP_ENDPOINT: http://collector:4318

services:
  gateway:
    <<: *deputy
    build: {context: .., dockerfile: deploy/Dockerfile}
    command: [serve, gateway]
    ports: ["127.0.0.1:12180:12180"]
    depends_on: [orchestrator, toolrunner, memory, audit]  # so that it stops first
    environment:
      <<: *traced
      DEPUTY_NATS_URL: nats://gateway:${NATS_PASSWORD_GATEWAY:?run deploy/compose/write-env.sh}@nats:4222

  orchestrator:
    <<: *deputy
    command: [serve, orchestrator]
    depends_on: [toolrunner, sandbox, memory]
    extra_hosts: ["host.docker.internal:host-gateway"]
    environment:
      <<: *traced
      DEPUTY_NATS_URL: nats://orchestrator:${NATS_PASSWORD_ORCHESTRATOR:?run deploy/compose/write-env.sh}@nats:4222
      DEPUTY_OWN_URLS: http://gateway:12180
      AI_PROVIDER: ${AI_PROVIDER:-}
      AI_MODEL: ${AI_MODEL:-}
      AI_API: ${AI_API:-}
      AI_API_KEY: ${AI_API_KEY:-}
      AI_BASE_URL: ${AI_BASE_URL:-}
      AI_EMBEDDING_MODEL: ${AI_EMBEDDING_MODEL:-}

  toolrunner:
    <<: *store
    command: [serve, toolrunner]
    environment:
      <<: *traced
      DEPUTY_NATS_URL: nats://toolrunner:${NATS_PASSWORD_TOOLRUNNER:?run deploy/compose/write-env.sh}@nats:4222
      DEPUTY_MONGO_URL: mongodb://toolrunner:${MONGO_PASSWORD_TOOLRUNNER:?run deploy/compose/write-env.sh}@mongodb:27017/?directConnection=true
      DEPUTY_MASTER_KEY: ${DEPUTY_MASTER_KEY:?run deploy/compose/write-env.sh}
      DEPUTY_PREVIOUS_MASTER_KEY: ${DEPUTY_PREVIOUS_MASTER_KEY:-}
      DEPUTY_ROOT_PASSWORD: ${DEPUTY_ROOT_PASSWORD:-}

  sandbox:
    <<: *deputy
    command: [serve, sandbox]
    mem_limit: 4g
    environment:
      <<: *traced
      DEPUTY_NATS_URL: nats://sandbox:${NATS_PASSWORD_SANDBOX:?run deploy/compose/write-env.sh}@nats:4222

  memory:
    <<: *store
    command: [serve, memory]
    environment:
      <<: *traced
      DEPUTY_NATS_URL: nats://memory:${NATS_PASSWORD_MEMORY:?run deploy/compose/write-env.sh}@nats:4222
      DEPUTY_MONGO_URL: mongodb://memory:${MONGO_PASSWORD_MEMORY:?run deploy/compose/write-env.sh}@mongodb:27017/?directConnection=true

  audit:
    <<: *store
    command: [serve, audit]
    environment:
      <<: *traced
      DEPUTY_NATS_URL: nats://audit:${NATS_PASSWORD_AUDIT:?run deploy/compose/write-env.sh}@nats:4222
      DEPUTY_MONGO_URL: mongodb://audit:${MONGO_PASSWORD_AUDIT:?run deploy/compose/write-env.sh}@mongodb:27017/?directConnection=true

  admin:  # backup, restore and dead-letters, with `docker compose run`
    <<: *store
    profiles: [admin]
    restart: "no"
    healthcheck: {disable: true}
    environment:
      DEPUTY_NATS_URL: nats://deputy:${NATS_PASSWORD_DEPUTY}@nats:4222
      DEPUTY_MONGO_URL: mongodb://admin:${MONGO_PASSWORD_ADMIN}@mongodb:27017/?directConnection=true
      DEPUTY_MASTER_KEY: ${DEPUTY_MASTER_KEY}
      DEPUTY_PREVIOUS_MASTER_KEY: ${DEPUTY_PREVIOUS_MASTER_KEY:-}
      DEPUTY_BACKUP_PASSPHRASE: ${DEPUTY_BACKUP_PASSPHRASE:-}

  nats:
    image: nats:2.10-alpine
    restart: unless-stopped
    command: [--config, /etc/nats/users.conf, --jetstream, --store_dir, /data]
    volumes: ["./compose/nats-users.conf:/etc/nats/users.conf:ro", "nats:/data"]
    environment:  # NATS parses these, so each is quoted
      NATS_PASSWORD_DEPUTY: "'${NATS_PASSWORD_DEPUTY:?run deploy/compose/write-env.sh}'"
      NATS_PASSWORD_GATEWAY: "'${NATS_PASSWORD_GATEWAY}'"
      NATS_PASSWORD_ORCHESTRATOR: "'${NATS_PASSWORD_ORCHESTRATOR}'"
      NATS_PASSWORD_TOOLRUNNER: "'${NATS_PASSWORD_TOOLRUNNER}'"
      NATS_PASSWORD_SANDBOX: "'${NATS_PASSWORD_SANDBOX}'"
      NATS_PASSWORD_MEMORY: "'${NATS_PASSWORD_MEMORY}'"
      NATS_PASSWORD_AUDIT: "'${NATS_PASSWORD_AUDIT}'"

  mongodb:
    image: mongo:8.0
    restart: unless-stopped
    user: mongodb
    networks: [database]
    volumes: ["mongodb:/data/db"]
    # A replica set with passwords needs a key file. With one member, any key will do.
    entrypoint:
      - sh
      - -c
      - >-
        key=$$(mktemp) && head -c 48 /dev/urandom | base64 > "$$key" && exec mongod --keyFile "$$key" "$$@"
      - mongod
    command:
      - --dbpath=/data/db
      - --bind_ip_all
      - --replSet=deputy
      - --quiet
      - --oplogSize=1024
      - --wiredTigerCacheSizeGB=1
      - --setParameter=transactionLifetimeLimitSeconds=10

  mongodb-setup:
    image: deputy
    pull_policy: never
    network_mode: service:mongodb  # only a client on loopback may make the first user
    healthcheck: {disable: true}
    entrypoint: [python, /set_up_mongodb.py, "127.0.0.1:27017"]
    volumes: ["./compose/set_up_mongodb.py:/set_up_mongodb.py:ro"]
    environment:
      MONGO_PASSWORD_ADMIN: ${MONGO_PASSWORD_ADMIN:?run deploy/compose/write-env.sh}
      MONGO_PASSWORD_TOOLRUNNER: ${MONGO_PASSWORD_TOOLRUNNER}
      MONGO_PASSWORD_MEMORY: ${MONGO_PASSWORD_MEMORY}
      MONGO_PASSWORD_AUDIT: ${MONGO_PASSWORD_AUDIT}

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./compose/prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ./helm/deputy/files/alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run deploy/compose/write-env.sh}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ./compose/grafana-sources.yaml:/etc/grafana/provisioning/datasources/deputy.yaml:ro
      - ./compose/grafana-dashboards.yaml:/etc/grafana/provisioning/dashboards/deputy.yaml:ro
      - ./helm/deputy/files/dashboards:/etc/grafana/deputy:ro
      - grafana:/var/lib/grafana

  collector:
    image: otel/opentelemetry-collector:0.130.0
    restart: unless-stopped
    volumes: ["./compose/collector.yaml:/etc/otelcol/config.yaml:ro"]
    logging: {driver: local}  # which rotates

networks:
  database: {internal: true}

volumes:
  nats:
  mongodb:
  prometheus:
  grafana:
