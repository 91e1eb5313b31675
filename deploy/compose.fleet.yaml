# A fleet behind nginx. Put POSTGRES_PASSWORD (letters and digits) and ADMIN_API_KEY in deploy/.env, then:
#   docker compose -f deploy/compose.fleet.yaml up -d
name: linklet-fleet

x-settings: &settings
  DATABASE_URL: postgres://linklet:${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}@postgres/linklet
  REDIS_URL: redis://redis
  PUBLIC_BASE_URL: ${PUBLIC_BASE_URL:-http://localhost:3000}
  # Only nginx can reach the nodes, and it replaces whatever X-Forwarded-For it is sent.
  TRUST_PROXY: uniquelocal
  METRICS_PORT: "9090"

x-node: &node
  image: linklet
  pull_policy: never
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  stop_grace_period: 12s
  depends_on:
    migrate: { condition: service_completed_successfully }

x-read-node: &read-node
  <<: *node
  environment:
    <<: *settings
    SERVER_ROLE: read

services:
  migrate:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    image: linklet
    command: [migrate]
    environment: *settings
    healthcheck: { disable: true }
    depends_on:
      postgres: { condition: service_healthy }

  write:
    <<: *node
    environment:
      <<: *settings
      SERVER_ROLE: write
      ADMIN_API_KEY: ${ADMIN_API_KEY:?set ADMIN_API_KEY to at least 32 characters}

  read-1: *read-node
  read-2: *read-node

  nginx:
    image: nginx:stable-alpine
    restart: unless-stopped
    ports: ["${LISTEN:-127.0.0.1:3000}:8080"]
    volumes: [./nginx.conf:/etc/nginx/nginx.conf:ro]
    depends_on:
      write: { condition: service_healthy, restart: true }
      read-1: { condition: service_healthy }
      read-2: { condition: service_healthy }

  postgres:
    image: postgres:17-alpine
    restart: unless-stopped
    environment:
      POSTGRES_USER: linklet
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, linklet]
      interval: 2s
      retries: 30

  redis:
    image: redis:7-alpine
    restart: unless-stopped
    command: [redis-server, --save, "", --maxmemory, 256mb, --maxmemory-policy, allkeys-lru]

volumes:
  postgres:
