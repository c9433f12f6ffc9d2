"""Prometheus metrics. No label holds an id or a finding."""

from collections.abc import Callable

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from hrm_agent.service.worker import Handled

_BUCKETS_S = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1)


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._messages = Counter("hrm_messages", "Messages handled.", ["topic", "outcome"], registry=registry)
        self._refusals = Counter("hrm_refusals", "Messages refused.", ["code"], registry=registry)
        self._seconds = Histogram(
            "hrm_handling_seconds",
            "From receipt to answer.",
            ["topic"],
            buckets=_BUCKETS_S,
            registry=registry,
        )
        self.connections = Counter("hrm_broker_connections", "Connections made.", registry=registry)

    def gauge(self, name: str, meaning: str, read: Callable[[], float]) -> None:
        Gauge(name, meaning, registry=self._registry).set_function(read)

    def count(self, topic: str, outcome: Handled, seconds: float) -> None:
        self._messages.labels(
            topic, "refused" if outcome.rejected else "taken" if outcome.changed else "repeat"
        ).inc()
        self._seconds.labels(topic).observe(seconds)
        if outcome.rejected:
            self._refusals.labels(outcome.rejected.code).inc()

    def render(self) -> bytes:
        return generate_latest(self._registry)
