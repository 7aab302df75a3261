"""One window from the sums of several profile versions, which must not be added up."""

from collections.abc import Callable, Sequence

from lingdrift.estimate.statistics import EXAMPLES
from lingdrift.estimate.window import FEWEST_EXAMPLES, WindowEstimator
from lingdrift.examples.result import Window
from lingdrift.stats.sums import Sums

Scoring = tuple[WindowEstimator, Sums]


def leading(counts: Sequence[float]) -> int:
    """Which of the parts, newest first, speaks for the window where only one can."""
    return next((at for at, count in enumerate(counts) if count >= FEWEST_EXAMPLES), counts.index(max(counts)))


def blend(parts: Sequence[Scoring], *, classes: bool) -> Window:
    """Each is read by its own estimator, and their accuracies are averaged. Newest first; at least one."""
    if len(parts) == 1:
        return parts[0][0].window(parts[0][1], FEWEST_EXAMPLES, classes=classes)
    counts = [EXAMPLES.count(sums) for _, sums in parts]
    first, fewest = leading(counts), 1 if sum(counts) >= FEWEST_EXAMPLES else FEWEST_EXAMPLES
    windows = [gauge.window(sums, fewest, classes=classes and at == first) for at, (gauge, sums) in enumerate(parts)]

    def mean(field: str, weight: Callable[[Window], int]) -> float | None:
        known = [(getattr(each, field), weight(each)) for each in windows if getattr(each, field) is not None]
        total = sum(count for _, count in known)
        return sum(value * count for value, count in known) / total if total else None

    update = {field: mean(field, lambda each: each.examples) for field in ("expected_accuracy", "lower", "upper")}
    update |= {field: mean(field, lambda each: each.labelled) for field in ("observed_accuracy", "bias")}
    window = windows[first].model_copy(update=update)
    window.examples, window.labelled = sum(counts), sum(each.labelled for each in windows)
    window.model_suspect = (mean("model_suspect", lambda each: each.examples) or 0) > 0.5
    window.notes = [
        *window.notes,
        f"The profile changed within this window. Its {window.metric} is over all of it, each example as its own "
        f"version judged it; the other figures are over the {counts[first]} examples of one version.",
    ]
    return window
