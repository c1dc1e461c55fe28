"""Prometheus metrics."""

from collections.abc import Iterator

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.responses import Response

from steadfit.api.admission import Admission

SECONDS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300)


class Metrics(Collector):
    """One app's counters and timings, with the state of its queue and workers."""

    def __init__(self, admission: Admission) -> None:
        self._admission = admission
        self._registry = CollectorRegistry()
        self._registry.register(self)
        self._latency = Histogram(
            "steadfit_request_duration_seconds",
            "From a request's first byte to its reply's last.",
            ["route", "status"],
            buckets=SECONDS,
            registry=self._registry,
        )

    def observe(self, route: str, status: int, seconds: float) -> None:
        """Count one request and its duration."""
        self._latency.labels(route, status).observe(seconds)

    def collect(self) -> Iterator[Metric]:
        """The gauges, read when Prometheus asks."""
        admission, workers = self._admission, self._admission.workers
        yield GaugeMetricFamily("steadfit_requests_in_flight", "Jobs that are queued or running.", admission.requests)
        yield GaugeMetricFamily("steadfit_queue_length", "Those beyond one for each worker.", admission.waiting)
        yield GaugeMetricFamily(
            "steadfit_bytes_in_flight", "Bytes of bodies, and of replies being read.", admission.n_bytes
        )
        yield GaugeMetricFamily("steadfit_workers", "Workers that are up.", workers.running)
        yield CounterMetricFamily("steadfit_worker_restarts", "Workers that died or were killed.", workers.restarts)

    def response(self) -> Response:
        """Every metric, in Prometheus' text format."""
        return Response(generate_latest(self._registry), media_type=CONTENT_TYPE_LATEST)
