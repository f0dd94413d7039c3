# Standin on one machine. docs/deploy.md has the steps.
name: standin

x-database: &database
  DATABASE_URL: postgres://standin@postgres:5432/standin
  # Apart from the URL, so that it may hold any character.
  PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}

x-confined: &confined
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-service-image: &service-image
  <<: *confined
  build: {context: ., dockerfile: deploy/docker/service.Dockerfile}

x-migrated: &migrated
  migrate: {condition: service_completed_successfully}

x-trainer: &trainer
  <<: *confined
  # A first process ignores the signals that it has no handler for, Ctrl-C among them.
  init: true
  depends_on: *migrated
  volumes:
    - ${STANDIN_DATA:-./data}:/data:ro
    - encoders:/cache

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    command: [postgres, -c, shared_buffers=512MB, -c, max_wal_size=4GB]
    shm_size: 1gb
    environment:
      POSTGRES_USER: standin
      POSTGRES_DB: standin
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, because the image's first start briefly runs a server on the socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=standin]
      interval: 5s
      start_period: 5m

  migrate:
    <<: *service-image
    command: [db, migrate]
    environment: *database
    depends_on:
      postgres: {condition: service_healthy}

  service:
    <<: *service-image
    restart: unless-stopped
    environment:
      <<: *database
      STANDIN_WRITE_KEY: ${STANDIN_WRITE_KEY:?set it in .env}
      STANDIN_READ_KEY: ${STANDIN_READ_KEY:?set it in .env}
      # Passed on only if they are set.
      STANDIN_PUBLIC_KEY:
      STANDIN_ALLOW_ORIGIN:
    ports: ["${STANDIN_PUBLISH:-127.0.0.1:8080}:8080"]
    depends_on: *migrated
    # Longer than a request may take.
    stop_grace_period: 30s

  trainer:
    <<: *trainer
    profiles: [cpu]
    build: {context: ., dockerfile: deploy/docker/trainer.Dockerfile, target: cpu}
    environment:
      <<: *database
      STANDIN_ENCODER:

  trainer-gpu:
    <<: *trainer
    profiles: [gpu]
    build: {context: ., dockerfile: deploy/docker/trainer.Dockerfile, target: gpu}
    environment:
      <<: *database
      STANDIN_ENCODER:
      STANDIN_DEVICE: cuda
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  # It has no login, so its port is not published. Grafana shows its data and its alerts.
  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=90d
    secrets: [read_key]
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:11.6.5
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in .env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/service.json
    ports: ["${GRAFANA_PUBLISH:-127.0.0.1:3000}:3000"]
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana

secrets:
  read_key: {environment: STANDIN_READ_KEY}

volumes:
  encoders:
  grafana:
  postgres:
  prometheus:
