"""What one app's requests share: its settings, its workers, their queue and the metrics."""

import asyncio
from contextlib import suppress

from fastapi.requests import HTTPConnection

from steadfit.api.admission import Admission
from steadfit.api.metrics import Metrics
from steadfit.settings import Settings
from steadfit.workers.interface import Workers
from steadfit.workers.pool import ProcessPool


class Service:
    """The state of one app."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.limits, self.workers = settings, settings.job_limits(), _workers(settings)
        self.admission = Admission(settings, self.workers)
        self.metrics = Metrics(self.admission)
        self._serving: asyncio.Task[None] | None = None

    def start(self) -> None:
        """Start the workers, unless they are running."""
        self._serving = self._serving or asyncio.create_task(self.workers.serve())

    async def stop(self) -> None:
        """End the workers."""
        serving, self._serving = self._serving, None
        if serving is not None:
            serving.cancel()
            with suppress(asyncio.CancelledError):
                await serving


def service_of(request: HTTPConnection) -> Service:
    """The app's service, started: a mounted app gets no lifespan events."""
    service: Service = request.app.state.service
    service.start()
    return service


def _workers(settings: Settings) -> Workers:
    if settings.dask_scheduler is None:
        return ProcessPool(settings.workers)
    from steadfit.workers.cluster import DaskWorkers  # needs the optional extra `dask`

    return DaskWorkers(settings.dask_scheduler)
