services:
  steadfit:
    build: .
    ports:
      # Loopback only: the service has no authentication, and published ports bypass the host's firewall.
      - "127.0.0.1:${STEADFIT_PORT:-8000}:8000"
    read_only: true
    tmpfs:
      - /tmp
    cap_drop:
      - ALL
    security_opt:
      - no-new-privileges:true
    restart: unless-stopped
