ARG BASE=python:3.13-slim

FROM ${BASE} AS base
# Numba keys its cache by processor model. Generic code is found again on whichever machine runs the image.
ENV PATH=/opt/steadfit/bin:$PATH \
    NUMBA_CPU_NAME=generic


FROM base AS build
RUN pip install --no-cache-dir uv==0.14.0
ENV UV_PROJECT_ENVIRONMENT=/opt/steadfit \
    UV_NO_CACHE=1 \
    UV_PYTHON_DOWNLOADS=never
WORKDIR /src

# Dependencies come first, so that a change to the source keeps their layer.
COPY pyproject.toml uv.lock ./
RUN uv sync --locked --no-default-groups --extra dask --no-install-project

COPY README.md LICENSE ./
COPY schemas schemas
COPY service service
RUN uv sync --locked --no-default-groups --extra dask --no-editable \
    && NUMBA_CACHE_DIR=/opt/steadfit/numba-cache python -c "from steadfit.workers.execute import warm_up; warm_up()" \
    && chmod -R a+rX /opt/steadfit/numba-cache

# Numba reads a cache only from a folder that it can write to. /dev/shm is one for any user, even when the
# root file system is read-only. The server and the Dask workers both start through this script.
RUN printf '%s\n' '#!/bin/sh' 'cp -RT /opt/steadfit/numba-cache "$NUMBA_CACHE_DIR" && exec "$@"' \
        > /opt/steadfit/bin/with-numba-cache \
    && chmod a+rx /opt/steadfit/bin/with-numba-cache


FROM base
# The official images leave out the standard library's bytecode, and the service's user could not write it.
RUN python -m compileall -q -x '/(tests?|site-packages)/' "$(python -c 'import os; print(os.path.dirname(os.__file__))')" \
    && useradd --uid 10001 --no-create-home --shell /usr/sbin/nologin steadfit
COPY --from=build /opt/steadfit /opt/steadfit
# A number, so that Kubernetes can tell that it is not root.
USER 10001

ENV STEADFIT_HOST=0.0.0.0 \
    STEADFIT_PORT=8000 \
    NUMBA_CACHE_DIR=/dev/shm/numba-cache \
    MPLCONFIGDIR=/dev/shm/matplotlib
EXPOSE 8000

# http.client, unlike urllib, ignores the proxy variables that Docker may pass in.
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s CMD ["python", "-c", "\
import http.client, os, sys; \
service = http.client.HTTPConnection('127.0.0.1', int(os.environ['STEADFIT_PORT'])); \
service.request('GET', '/ready'); \
sys.exit(service.getresponse().status != 200)"]

ENTRYPOINT ["with-numba-cache", "steadfit"]
CMD ["serve"]
