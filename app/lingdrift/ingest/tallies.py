"""What needs no encoder, counted for every example of sampled traffic: volume, predicted classes and confidence.

It is written as remainders (see `window.sampling`) about once a second. It holds no text and no id meanwhile.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from lingdrift.estimate.confidence import Cbpe
from lingdrift.estimate.evidence import Evidence
from lingdrift.estimate.statistics import EXAMPLES, PREDICTED, counted_as, mean_of
from lingdrift.examples.example import Decided
from lingdrift.examples.targets import Target
from lingdrift.ingest.arrival import Arrival
from lingdrift.monitor.monitor import Monitor
from lingdrift.monitor.state.rollups import WIDTHS
from lingdrift.profile.profile import Profile
from lingdrift.stats.sums import Terms, add
from lingdrift.window.sampling import REMAINDERS

TallySlot = tuple[str, float]  # a segment, and the start of the narrowest bucket of time
_Due = tuple[TallySlot, Decided, float]  # the last is 1, less the weight with which the example was queued


class Tallies:
    def __init__(self) -> None:
        self._due: dict[Profile, list[_Due]] = defaultdict(list)
        self._lock = threading.Lock()

    def add(self, arrivals: Iterable[tuple[Arrival, float]], profiles: Mapping[str, Profile], now: float) -> None:
        """Each with the weight that it was queued with, or 0."""
        width = WIDTHS[0]
        with self._lock:
            due = {name: self._due[profile] for name, profile in profiles.items()}
            for (name, _, time, segment, _, _, answer), weight in arrivals:
                if weight != 1:
                    due[name].append(((segment or "", min(time, now) // width * width), answer, 1 - weight))

    def write(self, monitor_of: Callable[[Profile], Monitor]) -> None:
        """What the store refuses is dropped, and the weighted figures then stand for it."""
        with self._lock:
            due, self._due = self._due, defaultdict(list)
        for profile, own in due.items():
            if remainders := own and _remainders(profile, own):
                monitor_of(profile).tally(remainders)


def _remainders(profile: Profile, due: Sequence[_Due]) -> dict[TallySlot, Terms]:
    counts: dict[tuple[TallySlot, Target | None], float] = defaultdict(float)
    for slot, answer, times in due:
        counts[slot, answer.prediction] += times
    sums: dict[TallySlot, Terms] = defaultdict(dict)
    for (slot, prediction), times in counts.items():
        classes = () if prediction is None else counted_as(prediction, profile.manifest.classes)
        add(sums[slot], EXAMPLES.of() | PREDICTED.of(classes), times)
    if (calibration := profile.manifest.calibration) and (cbpe := calibration.estimators.get(Cbpe.tag)):
        p = cbpe.predict(Evidence.gather([answer for _, answer, _ in due], [], profile.task, {}, [None] * len(due)))
        numbers = {slot: at for at, slot in enumerate(sums)}
        slots, known = [numbers[slot] for slot, _, _ in due], np.array([times for _, _, times in due]) * ~np.isnan(p)
        totals, examples, mean = (
            np.bincount(slots, known * np.nan_to_num(p)),
            np.bincount(slots, known),
            mean_of(Cbpe.tag),
        )
        for terms, total, count in zip(sums.values(), totals.tolist(), examples.tolist(), strict=True):
            terms |= mean.total.of(total) | mean.examples.of(count)
    found = {slot: {REMAINDERS[key].key: own for key, own in terms.items() if own} for slot, terms in sums.items()}
    return {slot: terms for slot, terms in found.items() if terms}
