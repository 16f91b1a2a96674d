# DMAP as separate containers. It holds no secret, and will not start until .env gives them. See docs/deploying.md.
name: dmap

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local
    options: {max-size: 20m, max-file: "3"}

x-environment: &environment
  DATABASE_URL: postgresql://dmap_site:${DMAP_SITE_PASSWORD:?see docs/deploying.md}@postgres:5432/dmap
  REDIS_URL: redis://:${DMAP_REDIS_PASSWORD:?see docs/deploying.md}@redis:6379/0
  DMAP_SECRET_KEY: ${DMAP_SECRET_KEY:?see docs/deploying.md}
  DMAP_HOSTS: ${DMAP_HOSTS:?the name that people type to reach the site}
  DMAP_BEHIND_PROXY: "1"
  DMAP_FILES: /var/lib/dmap/files
  DMAP_BACKUPS: /var/lib/dmap/backups
  DMAP_INCOMING: /var/lib/dmap/incoming
  # Optional: passed on if .env sets them
  DMAP_SITE_URL:
  DMAP_SMTP_URL:
  DMAP_MAIL_FROM:
  DMAP_BASEMAP:
  DMAP_BASEMAP_CREDIT:

x-part: &part
  <<: *confined
  build: .
  init: true
  environment: *environment
  volumes:
    - &files files:/var/lib/dmap/files
    - &backups backups:/var/lib/dmap/backups
  depends_on:
    migrate: {condition: service_completed_successfully}

x-checked: &checked
  interval: 15s
  timeout: 15s
  retries: 3
  start_period: 2m

services:
  postgres:
    <<: *confined
    image: postgis/postgis:18-3.6
    user: postgres
    command:
      - postgres
      - --max_connections=300
      - --shared_buffers=${DMAP_POSTGRES_BUFFERS:-1GB}
      - --work_mem=64MB
      - --maintenance_work_mem=512MB
      - --temp_buffers=64MB
      - --max_wal_size=4GB
      - --checkpoint_timeout=15min
      - --random_page_cost=1.1
      - --jit=off
      # A run's claim ends with its connection, so a worker whose machine has vanished must be noticed.
      - --client_connection_check_interval=2s
      - --tcp_keepalives_idle=30
      - --tcp_keepalives_interval=10
      - --tcp_keepalives_count=3
      # Errors and statements quote records.
      - --log_min_messages=log
      - --log_min_error_statement=panic
      - --log_error_verbosity=terse
      - --log_parameter_max_length=0
    environment:
      POSTGRES_PASSWORD: ${DMAP_POSTGRES_PASSWORD:?see docs/deploying.md}
      DMAP_OWNER_PASSWORD: ${DMAP_OWNER_PASSWORD:?see docs/deploying.md}
      DMAP_SITE_PASSWORD: ${DMAP_SITE_PASSWORD:?see docs/deploying.md}
      PROJ_NETWORK: "OFF"
    volumes:
      - database:/var/lib/postgresql
      - ./deploy/initdb:/docker-entrypoint-initdb.d:ro
    shm_size: 1gb
    stop_grace_period: 5m
    networks: [inside]
    healthcheck:
      <<: *checked
      # Over TCP, because the image's first, temporary server listens only on a socket.
      test: [CMD, pg_isready, --quiet, --host=127.0.0.1, --username=dmap_site, --dbname=dmap]
      interval: 5s

  redis:
    <<: *confined
    image: redis:8
    user: redis
    # It saves nothing, since the database records every run, and evicts only cache entries.
    command: [redis-server, --requirepass, "${DMAP_REDIS_PASSWORD:?see docs/deploying.md}", --save, "",
              --maxmemory, 1gb, --maxmemory-policy, volatile-lru, --loglevel, warning, --crash-log-enabled, "no"]
    environment:
      REDISCLI_AUTH: ${DMAP_REDIS_PASSWORD:?see docs/deploying.md}
    networks: [inside]
    healthcheck:
      <<: *checked
      test: [CMD, redis-cli, -e, ping]
      interval: 5s

  # The only container that knows the owner's password. Also for commands: docker compose run --rm migrate COMMAND
  migrate:
    <<: *part
    command: [part, migrate]
    restart: "no"
    volumes: [*files, *backups, "incoming:/var/lib/dmap/incoming"]
    environment:
      <<: *environment
      DMAP_OWNER_DATABASE_URL: postgresql://dmap_owner:${DMAP_OWNER_PASSWORD:?see docs/deploying.md}@postgres:5432/dmap
    networks: [inside]
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}

  web:
    <<: *part
    command: [part, web, --host, 0.0.0.0]
    networks: [inside, outside]
    healthcheck: {<<: *checked, test: [CMD, dmap, part, web, --check]}

  imports:
    <<: *part
    command: [part, imports]
    cpu_shares: 335
    volumes: [*files, *backups, "incoming:/var/lib/dmap/incoming"]
    networks: [inside]
    healthcheck: {<<: *checked, test: [CMD, dmap, part, imports, --check]}

  studies:
    <<: *part
    command: [part, studies]
    cpu_shares: 172
    networks: [inside, outside]
    healthcheck: {<<: *checked, test: [CMD, dmap, part, studies, --check]}

  quick:
    <<: *part
    command: [part, quick]
    cpu_shares: 655
    networks: [inside, outside]
    healthcheck: {<<: *checked, test: [CMD, dmap, part, quick, --check]}

  scheduler:
    <<: *part
    command: [part, scheduler]
    networks: [inside]
    healthcheck: {<<: *checked, test: [CMD, dmap, part, scheduler, --check]}

  proxy:
    <<: *confined
    image: haproxy:3.2-alpine
    ports: ["${DMAP_PORT:-443}:8443"]
    secrets: [certificate]
    volumes: ["./deploy/haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro"]
    networks: [outside]
    depends_on:
      web: {condition: service_healthy}
    healthcheck: {<<: *checked, test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8404/alive"]}

networks:
  inside: {internal: true}
  outside: # for the proxy, and for the agency's own mail and tile servers

volumes:
  database:
  files:
  backups:
  incoming:

secrets:
  certificate:
    file: ${DMAP_TLS_PEM:?the path of a PEM file that holds the certificate and its key}
