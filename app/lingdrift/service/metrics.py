"""Prometheus metrics: this process's own counters, and gauges that are read from the store at each scrape."""

from collections.abc import Iterator, Mapping

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from lingdrift.errors import StoreError
from lingdrift.ingest.engine import Engine, Observer
from lingdrift.monitor.reports import LiveWindow, Status

_HELP = {
    "expected_accuracy_ratio": "The headline estimate of accuracy.",
    "expected_accuracy_lower_ratio": "The lower end of its 90% band.",
    "expected_accuracy_upper_ratio": "The upper end of its 90% band.",
    "observed_accuracy_ratio": "Accuracy on the labelled examples.",
    "corrected_accuracy_ratio": "The estimate as random labels correct it (PPI++).",
    "estimator_bias_ratio": "Expected less observed accuracy, on the labelled examples.",
    "estimator_accuracy_ratio": "Each estimator's own figure.",
    "drift_score": "The mean drift score.",
    "flagged_ratio": "The share of examples with each flag.",
    "model_suspect": "1 if the predictions look like those of a broken model.",
    "window_examples": "Examples in the window.",
    "window_labelled": "Labelled examples in the window.",
    "alarm": "1 while firing; absent while there is too little to judge by.",
    "newest_example_timestamp_seconds": "The event time of the newest example.",
    "validation_accuracy_ratio": "Accuracy on the validation set.",
    "validation_drift_score": "The mean drift score of held-out in-domain text.",
    "accuracy_threshold_ratio": "The accuracy alarms' threshold.",
    "sampling_ratio": "The share of ingested examples that is scored.",
    "profiles_failing": "Profiles that do not load.",
    "store_up": "1 if the store can be read and written.",
    "queue_depth": "Queued examples.",
    "queue_set_aside": "Queued examples that could not be scored.",
    "queue_oldest_age_seconds": "How long the first queued example has waited.",
}
_Sample = tuple[str, Mapping[str, str], float | None]
_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)


class ServiceMetrics(Observer):
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._examples = Counter(
            "lingdrift_examples", "Examples, by outcome.", ["profile", "outcome"], registry=registry
        )
        self._requests = Counter("lingdrift_http_requests", "Requests.", ["route", "status"], registry=registry)
        self._latency = Histogram(
            "lingdrift_http_request_duration_seconds", "Time to answer.", ["route"], buckets=_SECONDS, registry=registry
        )
        self._stages = Histogram(
            "lingdrift_stage_duration_seconds",
            "A batch's time by stage.",
            ["stage"],
            buckets=_SECONDS,
            registry=registry,
        )
        self._batches = Histogram(
            "lingdrift_batch_examples", "Examples in a batch.", buckets=[2**n for n in range(12)], registry=registry
        )
        self.backlog = Gauge("lingdrift_backlog_tokens", "Estimated tokens waiting for the encoder.", registry=registry)

    def examples(self, profile: str, outcome: str, count: int) -> None:
        self._examples.labels(profile, outcome).inc(count)

    def stage(self, name: str, seconds: float) -> None:
        self._stages.labels(name).observe(seconds)

    def batch(self, examples: int) -> None:
        self._batches.observe(examples)

    def request(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, str(status)).inc()
        self._latency.labels(route).observe(seconds)


class StoreGauges(Collector):
    """Every replica reports the same values, and what is unknown is absent."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.writable = True  # as last checked

    def collect(self) -> Iterator[GaugeMetricFamily]:
        try:
            with self._engine.store_in_use():
                samples = [*self._stored(), ("store_up", {}, self.writable)]
        except StoreError:
            samples = [("store_up", {}, 0)]
        families: dict[str, GaugeMetricFamily] = {}
        for name, labels, value in (*samples, *self._configured()):
            if value is not None:
                family = families.setdefault(name, GaugeMetricFamily(f"lingdrift_{name}", _HELP[name]))
                family.add_sample(family.name, dict(labels), float(value))
        yield from families.values()

    def _configured(self) -> Iterator[_Sample]:
        yield "profiles_failing", {}, len(self._engine.registry.problems)
        for monitor in self._engine.monitors():
            labels = {"profile": monitor.profile.name}
            yield "validation_accuracy_ratio", labels, monitor.profile.validation_accuracy
            yield "accuracy_threshold_ratio", labels, monitor.threshold
            yield "sampling_ratio", labels, monitor.policy.sample_rate
            for name, spread in monitor.profile.manifest.normal.drift.items():
                yield "validation_drift_score", labels | {"dimension": name}, spread.mean

    def _stored(self) -> Iterator[_Sample]:
        depth = self._engine.store.queue.depth()
        yield "queue_depth", {}, depth.waiting
        yield "queue_set_aside", {}, depth.set_aside
        yield "queue_oldest_age_seconds", {}, max(0.0, self._engine.clock() - depth.oldest) if depth.oldest else 0
        for monitor in self._engine.monitors():
            for status in monitor.statuses():
                yield from _status_samples(status)


def _status_samples(status: Status) -> Iterator[_Sample]:
    labels = {"profile": status.profile, "segment": status.segment}
    for kind, alarm in status.alarms.items():
        yield "alarm", labels | {"kind": kind}, alarm.firing
    times = [window.newest.timestamp() for window in status.windows.values() if window.newest]
    yield "newest_example_timestamp_seconds", labels, max(times, default=None)
    for name, window in status.windows.items():
        yield from _window_samples(window, labels | {"window": name})


def _window_samples(window: LiveWindow, labels: dict[str, str]) -> Iterator[_Sample]:
    yield "expected_accuracy_ratio", labels, window.expected_accuracy
    yield "expected_accuracy_lower_ratio", labels, window.lower
    yield "expected_accuracy_upper_ratio", labels, window.upper
    yield "observed_accuracy_ratio", labels, window.observed_accuracy
    yield "corrected_accuracy_ratio", labels, window.corrected.value if window.corrected else None
    yield "estimator_bias_ratio", labels, window.bias
    yield "model_suspect", labels, window.model_suspect if window.estimates.get("second_opinion") is not None else None
    yield "window_examples", labels, window.examples
    yield "window_labelled", labels, window.labelled
    for metric, label, values in (
        ("estimator_accuracy_ratio", "estimator", window.estimates),
        ("drift_score", "dimension", window.drift),
        ("flagged_ratio", "flag", window.flags),
    ):
        for name, value in values.items():
            yield metric, labels | {label: name}, value
