services:
  leadline:
    build: .
    restart: unless-stopped
    depends_on:
      postgres:
        condition: service_healthy
    environment:
      LEADLINE_TOKEN: ${LEADLINE_TOKEN:?set it in .env, for instance from openssl rand -hex 32}
      LEADLINE_DB: postgresql://leadline@postgres/leadline
      # Apart from the URL, so that the password needs no escaping.
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env, for instance from openssl rand -hex 32}

  # Spreads calls over the servers, so that `--scale leadline=3` works.
  proxy:
    image: caddy:2
    restart: unless-stopped
    depends_on:
      - leadline
    configs:
      - source: caddy
        target: /etc/caddy/Caddyfile
    ports:
      - ${LEADLINE_BIND:-127.0.0.1}:8642:8642

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: leadline
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env, for instance from openssl rand -hex 32}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "leadline"]
      interval: 5s
      retries: 12

configs:
  caddy:
    content: |
      :8642 {
        reverse_proxy {
          dynamic a leadline 8642 {
            refresh 5s
          }
          lb_try_duration 5s
        }
      }

volumes:
  postgres:
