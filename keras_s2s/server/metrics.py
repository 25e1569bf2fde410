"""What the server tells Prometheus."""

from collections.abc import Callable

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from starlette.requests import Request
from starlette.responses import Response


class Metrics:
    """The counters of one server. `queued_texts` is asked for its figure at each report."""

    def __init__(self, queued_texts: Callable[[], int]) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter(
            "keras_s2s_requests", "Requests for the model, by HTTP status.", ["status"], registry=registry
        )
        self.seconds = Histogram(
            "keras_s2s_request_seconds", "Time from a request's headers to its answer.", registry=registry
        )
        self.batches = Histogram(
            "keras_s2s_batch_texts",
            "Texts in a batch.",
            buckets=[2**power for power in range(9)],
            registry=registry,
        )
        Gauge("keras_s2s_queued_texts", "Texts waiting or running.", registry=registry).set_function(
            queued_texts
        )

    async def report(self, request: Request) -> Response:
        return Response(generate_latest(self._registry), media_type="text/plain; version=0.0.4")
