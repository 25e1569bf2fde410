"""What the server tells Prometheus."""

from collections.abc import Callable
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest
from starlette.requests import Request
from starlette.responses import Response

_BATCH_SIZES = [2**power for power in range(9)]


class Metrics:
    """The counters of one server. `queued_texts` is asked for its figure at each report."""

    def __init__(self, queued_texts: Callable[[], int]) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        options: dict[str, Any] = {"namespace": "keras_s2s", "registry": registry}
        self.requests = Counter("requests", "Requests for the model, by HTTP status.", ["status"], **options)
        self.seconds = Histogram("request_seconds", "Time from a request's headers to its answer.", **options)
        self.batches = Histogram("batch_texts", "Texts in a batch.", buckets=_BATCH_SIZES, **options)
        Gauge("queued_texts", "Texts waiting or running.", **options).set_function(queued_texts)

    async def report(self, request: Request) -> Response:
        return Response(generate_latest(self._registry), media_type="text/plain; version=0.0.4")
