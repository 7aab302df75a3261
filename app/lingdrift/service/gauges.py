"""The gauges that come from the store. Every replica reports the same values, and what is unknown is absent."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

from lingdrift.errors import StoreError
from lingdrift.ingest.engine import Engine
from lingdrift.monitor.reports import LiveWindow, Status

_HELP = {
    "expected_accuracy_ratio": "The headline estimate of accuracy.",
    "expected_accuracy_lower_ratio": "The lower end of its 90% band.",
    "expected_accuracy_upper_ratio": "The upper end of its 90% band.",
    "observed_accuracy_ratio": "Accuracy on the labelled examples.",
    "corrected_accuracy_ratio": "The estimate as random labels correct it (PPI++).",
    "combined_accuracy_ratio": "The headline and the random labels together.",
    "combined_accuracy_lower_ratio": "The lower end of its 90% interval.",
    "combined_accuracy_upper_ratio": "The upper end of its 90% interval.",
    "labels_wanted": "More random labels that would probably settle the side of the threshold.",
    "window_random_labels": "Random labels that count for the window.",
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
    "queue_bytes": "The size of the queued examples.",
    "queue_set_aside": "Queued examples that could not be scored.",
    "queue_oldest_age_seconds": "How long the first queued example has waited.",
}
_Sample = tuple[str, Mapping[str, str], float | None]
FRESH_SECONDS = 0.4  # of CPU, in one scrape
_LONGEST_SECONDS = 4.0  # for segments that have never been judged; Prometheus gives up after 10


class StoreGauges:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.writable = True  # as last checked

    def text(self) -> str:
        try:
            with self._engine.store_in_use():
                samples = [*self._stored(), ("store_up", {}, self.writable)]
        except StoreError:
            samples = [("store_up", {}, 0)]
        return _exposition([*samples, *self._configured()])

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
        yield "queue_bytes", {}, depth.size
        yield "queue_set_aside", {}, depth.set_aside
        yield "queue_oldest_age_seconds", {}, max(0.0, self._engine.clock() - depth.oldest) if depth.oldest else 0
        for status in self._statuses():
            yield from _status_samples(status)

    def _statuses(self) -> Iterator[Status]:
        """The totals are always read now. Segments are too, until time runs out; the rest are as last judged."""
        deadline, last_call = time.thread_time() + FRESH_SECONDS, time.monotonic() + _LONGEST_SECONDS
        readings = {monitor: monitor.statuses() for monitor in self._engine.monitors()}
        totals = list(map(next, readings.values()))
        for (monitor, statuses), total in zip(readings.items(), totals, strict=True):
            fresh = {total.segment: total}
            while time.thread_time() < deadline or (
                time.monotonic() < last_call and not all(name in monitor.latest for name in total.segments)
            ):
                if (status := next(statuses, None)) is None:
                    break
                fresh[status.segment] = status
            yield from (monitor.latest | fresh).values()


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
    if window.combined:
        yield "combined_accuracy_ratio", labels, window.combined.value
        yield "combined_accuracy_lower_ratio", labels, window.combined.lower
        yield "combined_accuracy_upper_ratio", labels, window.combined.upper
    yield "labels_wanted", labels, window.labels_wanted
    yield "window_random_labels", labels, window.random_labels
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


def _exposition(samples: Iterable[_Sample]) -> str:
    """prometheus-client checks and escapes every label of every sample again, which would be most of a scrape."""
    lines: dict[str, list[str]] = defaultdict(list)
    for name, labels, value in samples:
        if value is not None:
            lines[name].append(f"lingdrift_{name}{_braced(tuple(labels.items()))} {float(value)!r}\n")
    return "".join(
        f"# HELP lingdrift_{name} {_HELP[name]}\n# TYPE lingdrift_{name} gauge\n{''.join(own)}"
        for name, own in lines.items()
    )


@lru_cache(maxsize=1 << 16)
def _braced(labels: tuple[tuple[str, str], ...]) -> str:
    escapes = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})
    pairs = ",".join(f'{name}="{value.translate(escapes)}"' for name, value in sorted(labels))
    return f"{{{pairs}}}" if pairs else ""
