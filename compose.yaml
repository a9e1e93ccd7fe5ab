# NATS with JetStream, two supervisors and a gateway. See docs/operations.md.
#
# Replacing or restarting a supervisor's container ends its sessions, as a reboot does. Drain it first.
name: holdfast

x-service: &service
  build: .
  init: true
  restart: unless-stopped
  security_opt: [no-new-privileges:true]
  logging:
    driver: local

x-checks: &checks
  interval: 5s
  timeout: 3s
  retries: 6
  start_period: 60s

x-supervisor: &supervisor
  <<: *service
  command: [/opt/holdfast/container/keep-running.sh, holdfast, supervisor]
  depends_on:
    nats: { condition: service_healthy }
  healthcheck:
    <<: *checks
    test: [CMD, curl, -fsS, 'http://127.0.0.1:7434/readyz']

x-supervisor-environment: &supervisor-environment
  HOLDFAST_CONFIG: /etc/holdfast/config.yaml
  HOLDFAST_SUPERVISOR_HEALTH_PORT: '7434'

services:
  credentials:
    <<: *service
    restart: 'no'
    command: [/opt/holdfast/container/make-credentials.sh, /etc/holdfast, 'nats:4222']
    volumes: ['credentials:/etc/holdfast']

  nats:
    <<: *service
    command: [nats-server, --config, /etc/holdfast/nats.conf]
    environment:
      NATS_LISTEN: '"0.0.0.0:4222"'
      NATS_MONITOR: '"127.0.0.1:8222"'
    volumes: ['credentials:/etc/holdfast:ro', 'nats:/home/node']
    depends_on:
      credentials: { condition: service_completed_successfully }
    healthcheck:
      <<: *checks
      test: [CMD, curl, -fsS, 'http://127.0.0.1:8222/healthz']

  node-1:
    <<: *supervisor
    hostname: node-1
    environment:
      <<: *supervisor-environment
      HOLDFAST_NODE: node-1
    volumes: ['credentials:/etc/holdfast:ro', 'node-1:/home/node']

  node-2:
    <<: *supervisor
    hostname: node-2
    environment:
      <<: *supervisor-environment
      HOLDFAST_NODE: node-2
    volumes: ['credentials:/etc/holdfast:ro', 'node-2:/home/node']

  gateway:
    <<: *service
    command: [/opt/holdfast/container/run-gateway.sh, 'http://127.0.0.1:${HOLDFAST_PORT:-7433}']
    environment:
      HOLDFAST_CONFIG: /etc/holdfast/config.yaml
      HOLDFAST_GATEWAY_HOST: 0.0.0.0
      HOLDFAST_GATEWAY_PORT: '7433'
    ports: ['127.0.0.1:${HOLDFAST_PORT:-7433}:7433']
    volumes: ['credentials:/etc/holdfast:ro']
    depends_on:
      node-1: { condition: service_healthy }
      node-2: { condition: service_healthy }
    healthcheck:
      <<: *checks
      test: [CMD, curl, -fsS, 'http://127.0.0.1:7433/readyz']

volumes:
  credentials:
  nats:
  node-1:
  node-2:
