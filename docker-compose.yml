x-container: &container
  build: .
  read_only: true
  tmpfs:
    - /tmp
  cap_drop:
    - ALL
  security_opt:
    - no-new-privileges:true
  restart: unless-stopped
  stop_grace_period: 310s # a running request may take until its deadline of 300

x-dask: &dask
  <<: *container
  profiles: [dask]
  entrypoint: [with-numba-cache, dask]
  networks: [dask]
  healthcheck:
    disable: true # the image's check is for the server

services:
  steadfit:
    <<: *container
    environment:
      STEADFIT_API_KEY: ${STEADFIT_API_KEY:-}
      STEADFIT_DASK_SCHEDULER: ${STEADFIT_DASK_SCHEDULER:-}
      STEADFIT_WORKER_MEMORY_BYTES: ${STEADFIT_WORKER_MEMORY_BYTES:-}
    networks: [default, dask]
    ports:
      # Loopback only: without STEADFIT_API_KEY anyone may call, and published ports bypass the host's firewall.
      - "127.0.0.1:${STEADFIT_PORT:-8000}:8000"

  dask-scheduler:
    <<: *dask
    command: scheduler --host dask-scheduler --port 8786 --no-dashboard --dashboard-address 127.0.0.1:0

  dask-worker:
    <<: *dask
    # Docker restarts a worker that ends, which is all that a nanny would do here.
    command: worker tcp://dask-scheduler:8786 --no-nanny --nthreads ${DASK_WORKER_THREADS:-1} --no-dashboard --dashboard-address 127.0.0.1:0
    deploy:
      replicas: ${DASK_WORKERS:-2}

networks:
  # Dask runs any code that reaches its ports, so none is published and this network has no route out.
  dask:
    internal: true
