# docs/deployment.md explains this stack.
name: posewire

x-posewire: &posewire
  build: .
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  volumes:
    - state:/state
    - cache:/cache

services:
  # Runs once, on the host's own network, to learn the address for the QR code and make a certificate for it.
  announce:
    <<: *posewire
    command: [announce]
    network_mode: host
    environment:
      POSEWIRE_PUBLIC_URL: ${POSEWIRE_PUBLIC_URL:-}

  replica:
    <<: *posewire
    command: [serve, --host, 0.0.0.0, --private-network, --replica]
    environment:
      POSEWIRE_CONTAINER_HOST: host.docker.internal # where outputs to "this computer" go
    extra_hosts: ["host.docker.internal:host-gateway"] # Docker Desktop has this name already; Docker Engine does not
    restart: unless-stopped
    depends_on:
      announce: { condition: service_completed_successfully, restart: true }

  proxy:
    image: haproxy:2.6-alpine
    user: "10001" # the owner of the certificate
    restart: unless-stopped
    cap_drop: [ALL]
    environment:
      POSEWIRE_HOST: 0.0.0.0 # inside the container; the host publishes it on loopback only
    ports:
      - 127.0.0.1:8000:8000
      - 8443:8443
    volumes:
      - ./deploy/haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro
      - state:/state:ro
    depends_on:
      announce: { condition: service_completed_successfully, restart: true }

  demo:
    <<: *posewire
    profiles: [demo]
    command: [stream, /opt/posewire/demo.json, --loop, --room, demo]
    network_mode: service:proxy
    restart: unless-stopped
    healthcheck: { disable: true }
    depends_on:
      replica: { condition: service_healthy }

  prometheus:
    image: prom/prometheus:v3.5.0
    profiles: [monitoring]
    restart: unless-stopped
    volumes:
      - ./deploy/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.1.0
    profiles: [monitoring]
    restart: unless-stopped
    ports:
      - 127.0.0.1:3000:3000
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true" # as a viewer
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/posewire.json
    volumes:
      - ./deploy/grafana/datasource.yml:/etc/grafana/provisioning/datasources/posewire.yml:ro
      - ./deploy/grafana/dashboard.json:/etc/grafana/posewire.json:ro

volumes:
  state:
  cache:
  prometheus:
