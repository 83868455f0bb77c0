# docker compose up --build    RabbitMQ, PostgreSQL, two workers and the console, on loopback ports.
name: umpired

x-umpired: &umpired
  build: { context: ., dockerfile: deploy/Dockerfile, target: toolchains }
  restart: unless-stopped
  depends_on:
    broker: { condition: service_healthy }
    store: { condition: service_healthy }

x-settings: &settings
  UMPIRED_BROKER__URL: amqp://guest:guest@broker:5672/%2f
  UMPIRED_STORE__URL: postgres://umpired:umpired@store/umpired

services:
  broker:
    image: rabbitmq:4
    hostname: broker
    ports: ["127.0.0.1:5672:5672"]
    volumes: ["broker:/var/lib/rabbitmq"]
    healthcheck:
      test: ["CMD", "gosu", "rabbitmq", "rabbitmq-diagnostics", "-q", "check_port_connectivity"]
      interval: 5s
      retries: 24

  store:
    image: postgres:17
    environment: { POSTGRES_USER: umpired, POSTGRES_PASSWORD: umpired }
    ports: ["127.0.0.1:5432:5432"]
    volumes: ["store:/var/lib/postgresql/data"]
    healthcheck:
      test: ["CMD", "pg_isready", "-h", "127.0.0.1", "-U", "umpired"]
      interval: 2s
      retries: 30

  worker:
    <<: *umpired
    environment: *settings
    deploy: { replicas: 2 }
    init: true
    # Longer than limits.deadline, so that a running task can finish.
    stop_grace_period: 21m
    volumes: ["home:/home/umpired"]

  # Sign in at http://localhost:8080 with the token in `docker compose logs console`.
  console:
    <<: *umpired
    environment:
      <<: *settings
      UMPIRED_HTTP__LISTEN: 0.0.0.0:8080
    entrypoint: ["sh", "-c"]
    command: ['export UMPIRED_HTTP__TOKEN=$$(cat /proc/sys/kernel/random/uuid); echo "token: $$UMPIRED_HTTP__TOKEN"; exec umpired serve']
    init: true
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["home:/home/umpired"]

volumes: { broker: {}, store: {}, home: {} }
