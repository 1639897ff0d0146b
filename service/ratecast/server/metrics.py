"""Prometheus metrics. Every label takes its values from a small, fixed set."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import product
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from ratecast import __version__
from ratecast.errors import STATUSES
from ratecast.results import Latency, ModelInfo
from ratecast.server.lane import Lane
from ratecast.server.logs import Log
from ratecast_data.names import BANKS, DIRECTIONS

# Finest between 1 and 5 ms, where statements fall.
_BUCKETS_MS = (
    *(0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1, 1.25, 1.5, 1.75, 2, 2.5, 3, 4, 5, 7.5, 10, 15, 25, 50),
    *(75, 100, 250, 500, 750, 1_000, 1_500, 2_500, 5_000, 10_000, 30_000),
)
_STAGES = ("total", "preprocess", "queue", "inference")
_ROUTES = ("/nowcast", "/nowcast/batch", "/explain", "/read/statement", "/read/rates")
_ALARMING = ("decision_unknown", "network_disagrees")


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        histogram = Histogram(
            "ratecast_stage_seconds",
            "Time in each stage of an answered nowcast",
            ["model", "stage", "lane"],
            buckets=[bound / 1000 for bound in _BUCKETS_MS],
            registry=self.registry,
        )
        self.stage = cache(histogram.labels)
        self.requests = self._family("requests", "Responses", route=_ROUTES, status=[200, 429])
        self.errors = self._family("errors", "Failed requests and batch items", code=STATUSES)
        self.lookups = self._family(
            "cache_lookups",
            "Where answers came from",
            result=["memory", "redis", "in_flight", "miss"],
        )
        self.predictions = self._family("predictions", "Answers", bank=BANKS, label=DIRECTIONS)
        self.warnings = self._family("warnings", "Warnings in answers", code=_ALARMING)
        self.reloads = self._family("reloads", "Reloads of the model", outcome=["ok", "failed"])
        self.inferences = self._counter("inferences", "Answers that the engine computed")
        self.redis_errors = self._counter("redis_errors", "Failed calls to Redis")
        self.redis_dropped = self._counter("redis_dropped_writes", "Writes that Redis missed")
        self.stage("hyena", "total", "cache")

    def expect(self, lane: str, model: str = "hyena") -> None:
        for stage in _STAGES if model == "hyena" else ("total", "inference"):
            self.stage(model, stage, lane)

    def observe(self, latency: Latency, lane: str) -> None:
        for stage in _STAGES[:1] if lane == "cache" else _STAGES:
            self.stage("hyena", stage, lane).observe(getattr(latency, stage) / 1000)

    def gauge(self, name: str, help: str, read: Callable[[], float]) -> None:
        Gauge(f"ratecast_{name}", help, registry=self.registry).set_function(read)

    def watch(self, model: Callable[[], ModelInfo], lanes: Sequence[Lane[Any]], log: Log) -> None:
        for lane in lanes:
            self.expect(lane.name)
        self.registry.register(_State(model, lanes, log))
        ProcessCollector(registry=self.registry)

    def _counter(self, name: str, help: str, labels: Iterable[str] = ()) -> Counter:
        return Counter(f"ratecast_{name}", help, labels, registry=self.registry)

    def _family(self, name: str, help: str, **expected: Iterable[object]) -> Callable[..., Counter]:
        """Expected series start at zero, or `increase` would miss their first event."""
        series = cache(self._counter(name, help, expected).labels)
        for values in product(*expected.values()):
            series(*values)
        return series


class _State(Collector):
    """What is read only when Prometheus asks, and so costs a request nothing."""

    def __init__(self, model: Callable[[], ModelInfo], lanes: Sequence[Lane[Any]], log: Log):
        self._model, self._lanes, self._log = model, lanes, log

    def collect(self) -> Iterator[Metric]:
        model = self._model()
        info = GaugeMetricFamily(
            "ratecast_model_info",
            "The model being served",
            labels=["id", "engine", "trained_through", "version"],
        )
        info.add_metric([model.id, model.engine, str(model.trained_through), __version__], 1)
        yield info
        yield CounterMetricFamily("ratecast_log_dropped", "Log lines lost", self._log.dropped)

        depth = GaugeMetricFamily("ratecast_queue_depth", "Waiting requests", labels=["lane"])
        capacity = GaugeMetricFamily("ratecast_queue_capacity", "Places", labels=["lane"])
        workers = GaugeMetricFamily("ratecast_workers", "Threads", labels=["lane"])
        busy = CounterMetricFamily("ratecast_worker_busy_seconds", "Time at work", labels=["lane"])
        for lane in self._lanes:
            depth.add_metric([lane.name], lane.depth)
            capacity.add_metric([lane.name], lane.capacity)
            workers.add_metric([lane.name], len(lane.workers))
            busy.add_metric([lane.name], lane.busy_seconds)
        yield from (depth, capacity, workers, busy)
