# Two replicas behind nginx, with Redis, Prometheus and Grafana. See docs/operations.md.
name: ratecast

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local
    options: {max-size: 100m, max-file: "10"}

x-replica: &replica
  <<: *confined
  build:
    context: .
    target: cpu
    args:
      EXTRAS: ${RATECAST_COMPARE:+compare}
  environment:
    RATECAST_API_KEY: &api-key ${RATECAST_API_KEY:?set it in .env}
    RATECAST_REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379
    RATECAST_COMPARE: ${RATECAST_COMPARE:-}
  init: true
  read_only: true
  tmpfs: [/tmp]
  volumes: ["home:/home/ratecast"] # compiled Triton kernels, and Longformer's weights
  stop_grace_period: 30s

services:
  # Named, not scaled: each can be replaced alone, and Prometheus knows when one is missing.
  replica-1: *replica
  replica-2: *replica

  nginx:
    <<: *confined
    image: nginx:1.28-alpine
    user: nginx
    read_only: true
    tmpfs: [/tmp]
    volumes: ["./service/deploy/nginx.conf:/etc/nginx/nginx.conf:ro"]
    ports: ["127.0.0.1:8000:8080"]
    depends_on:
      replica-1: {condition: service_healthy}
      replica-2: {condition: service_healthy}

  redis:
    <<: *confined
    image: redis:8.2-alpine
    user: redis
    read_only: true
    command:
      - redis-server
      - /etc/redis.conf
      - --requirepass
      - ${REDIS_PASSWORD:?set it in .env}
      # Whoever can write to Redis can forge answers, so followers of the stream get less.
      - --user
      - reader
      - "on"
      - ">${REDIS_READER_PASSWORD:?set it in .env}"
      - ~ratecast:nowcasts
      - +xread
      - +xrange
      - +xrevrange
      - +ping
    volumes: ["./service/deploy/redis.conf:/etc/redis.conf:ro"]
    ports: ["127.0.0.1:6379:6379"]

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    volumes: ["./service/deploy/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    secrets: [api_key]
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    <<: *confined
    image: grafana/grafana:12.2.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in .env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/provisioning/dashboards/ratecast.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ./service/deploy/grafana/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./service/deploy/grafana/datasources:/etc/grafana/provisioning/datasources:ro
      - grafana:/var/lib/grafana
    ports: ["127.0.0.1:3000:3000"]

  replica-gpu:
    <<: *replica
    profiles: [gpu]
    build: {context: ., target: cuda}
    ports: ["127.0.0.1:8001:8000"]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  locust:
    <<: *confined
    profiles: [locust]
    restart: "no"
    build: {context: ., target: locust}
    environment:
      RATECAST_API_KEY: *api-key
      LOCUST_HOST: http://nginx:8080
      LOCUST_HEADLESS: "true" # its web page would let any local user send the key elsewhere
      LOCUST_USERS: "20"
      LOCUST_SPAWN_RATE: "1000"
      LOCUST_RUN_TIME: 30s
    command: [Steady]
    depends_on: [nginx]

secrets:
  api_key: {environment: RATECAST_API_KEY}

volumes:
  home:
  prometheus:
  grafana:
