# The six services on one machine, on loopback and without TLS:
#   HEXAD_ADMIN_TOKEN=$(openssl rand -hex 24) docker compose -f docker/compose.yaml up --build
name: hexad

x-environment: &environment
  HEXAD_ADMIN_TOKEN: ${HEXAD_ADMIN_TOKEN:-}
  HEXAD_DIGEST_KEY: ${HEXAD_DIGEST_KEY:-}
  HEXAD_ENCRYPTION_KEY: ${HEXAD_ENCRYPTION_KEY:-}
  HEXAD_REDIS_URL: redis://redis:6379
  HEXAD_REQUIRE_HTTPS: "false"
  HEXAD_URL: http://127.0.0.1:8080

# With no `image`, each gets a tag of its own. Builds run side by side, and fail if they write the same one.
x-service: &service
  build: { context: .., dockerfile: docker/Dockerfile }
  environment: *environment
  depends_on:
    redis: { condition: service_healthy }
  restart: unless-stopped
  read_only: true
  # tpu runs startup scripts from there.
  tmpfs: ["/tmp:exec"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  mem_limit: 512m
  stop_grace_period: 15s
  healthcheck:
    test: [CMD, node, -e, "fetch('http://127.0.0.1:9090/readyz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
    interval: 10s

services:
  redis:
    image: redis:8.2-alpine
    # It has no password and no published port. Only the official image takes other containers' connections by default.
    command: redis-server --appendonly yes --appendfsync always --maxmemory-policy noeviction --protected-mode no
    volumes: ["redis:/data"]
    restart: unless-stopped
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 2s

  passwords:
    <<: *service
    command: [serve, passwords]
    ports: ["127.0.0.1:8081:8080"]
    volumes: ["passwords:/data"]

  breach:
    <<: *service
    command: [serve, breach]
    ports: ["127.0.0.1:8082:8080"]

  kv:
    <<: *service
    command: [serve, kv]
    ports: ["127.0.0.1:8083:8080"]

  tpu:
    <<: *service
    command: [serve, tpu]
    ports: ["127.0.0.1:8084:8080"]
    # The process driver drives only the workers of its own host.
    hostname: tpu
    environment:
      <<: *environment
      HEXAD_TPU_PROCESS_SCRIPTS: ${HEXAD_TPU_PROCESS_SCRIPTS:-}
    volumes: ["tpu:/data"]

  flows:
    <<: *service
    command: [serve, flows]
    ports: ["127.0.0.1:8085:8080"]

  pagespeed:
    <<: *service
    build: { context: .., dockerfile: docker/Dockerfile, target: chromium }
    command: [serve, pagespeed]
    ports: ["127.0.0.1:8086:8080"]
    environment:
      <<: *environment
      HEXAD_PAGESPEED_ALLOW: ${HEXAD_PAGESPEED_ALLOW:-}
      # Docker's default seccomp profile leaves Chromium no sandbox, so the container is what contains a page.
      HEXAD_PAGESPEED_SANDBOX: ${HEXAD_PAGESPEED_SANDBOX:-false}
    mem_limit: 2g
    shm_size: 512m

volumes:
  redis:
  passwords:
  tpu:
