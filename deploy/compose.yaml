# One node on SQLite: docker compose -f deploy/compose.yaml up -d
name: linklet

services:
  linklet:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    image: linklet
    restart: unless-stopped
    read_only: true
    tmpfs: [/tmp]
    stop_grace_period: 12s
    ports: ["${LISTEN:-127.0.0.1:3000}:3000"]
    environment:
      PUBLIC_BASE_URL: ${PUBLIC_BASE_URL:-http://localhost:3000}
      TRUST_PROXY: ${TRUST_PROXY:-}
    volumes: [data:/data]

volumes:
  data:
