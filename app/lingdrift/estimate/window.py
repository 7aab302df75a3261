"""From sums to a window."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from lingdrift.drift.dimensions import DIMENSIONS
from lingdrift.estimate import band
from lingdrift.estimate.calibration import Calibration
from lingdrift.estimate.corrected import corrected, random_moments
from lingdrift.estimate.distribution import ReferenceDistribution
from lingdrift.estimate.estimators import LIVE
from lingdrift.estimate.evidence import Evidence
from lingdrift.estimate.terms import example_terms, group, mean
from lingdrift.examples.result import Flag, Window
from lingdrift.stats.intervals import clip
from lingdrift.stats.sums import Sums, Terms

FEWEST_EXAMPLES = 30
_MOSTLY_OUT_OF_RANGE = 0.1
_UNCHANGED_TEXT = 1.0  # standard deviations of one example


class Headline(NamedTuple):
    accuracy: float
    suspect: bool
    estimates: Mapping[str, float | None]


class WindowEstimator(NamedTuple):
    """What a profile needs to read a window."""

    normal: ReferenceDistribution
    calibration: Calibration | None
    classes: Sequence[str]

    def terms(self, evidence: Evidence) -> list[Terms]:
        predictions = self.calibration.predict(evidence) if self.calibration else None
        return example_terms(evidence, self.classes, self.calibration, predictions)

    def headline(self, sums: Sums) -> Headline:
        """The mean `p_correct`, with the second opinion's own figure for the examples that it judged."""
        assert self.calibration is not None
        estimates = {name: mean(sums, "estimate", name) for name in LIVE if name in self.calibration.estimators}
        accuracy, suspect = sums["p"] / sums["n"], False
        if (regressed := estimates.get("second_opinion")) is not None and (judge := self.calibration.second_opinion):
            opinion = judge.opinion(sums, sums["n:second_opinion"], regressed)
            estimates["second_opinion"], suspect = opinion.accuracy, opinion.suspect
            # On very different text, a sound model can be at chance too.
            suspect = suspect and band.distance(sums, self.normal) < _UNCHANGED_TEXT
            accuracy += sums.get("tier:second_opinion", 0) / sums["n"] * (opinion.accuracy - regressed)
        return Headline(clip(accuracy), suspect, estimates)

    def window(self, sums: Sums, fewest: int = 1) -> Window:
        """With under `fewest` examples, there are counts but no estimates."""
        n, labelled = round(sums.get("n", 0)), round(sums.get("labelled", 0))
        window = Window(
            examples=n,
            estimates={name: None for name in LIVE if self.calibration and name in self.calibration.estimators},
            drift={name: mean(sums, "drift", name) for name in DIMENSIONS},
            labelled=labelled,
            observed_accuracy=clip(sums["right"] / labelled) if labelled else None,
            random_labels=round(random_moments(sums).get("n", 0)),
            flags={flag: count / n for flag, count in sorted(group(sums, "flag").items())},
        )
        if n < max(1, fewest):
            return window
        window.corrected = corrected(sums)
        if self.calibration:
            accuracy, window.model_suspect, estimates = self.headline(sums)
            half = band.error(sums, accuracy, self.normal, self.calibration).half_width()
            window.expected_accuracy, window.lower, window.upper = (
                accuracy,
                clip(accuracy - half),
                clip(accuracy + half),
            )
            window.estimates = {k: v if sums.get(f"n:{k}", 0) >= fewest else None for k, v in estimates.items()}
            if labelled:
                window.bias = (sums["labelled:p"] - sums["right"]) / labelled + accuracy - sums["p"] / n
        window.notes = self._notes(window, sums)
        return window

    def _notes(self, window: Window, sums: Sums) -> list[str]:
        notes = []
        if window.model_suspect:
            notes.append(
                "The model's predictions barely agree with the second opinion. It may be broken: "
                "check for a bad deployment, swapped classes or a constant answer."
            )
        if (share := window.flags.get(Flag.OUT_OF_RANGE, 0)) > _MOSTLY_OUT_OF_RANGE + 6 / self.normal.examples:
            notes.append(f"{share:.0%} of the examples are outside the range of drift that validation covered.")
        if (share := band.undefined_excess(sums, self.normal)) > 0.1:
            notes.append(f"{share:.0%} more examples than usual have an undefined score: empty, very short or foreign.")
        if (share := window.flags.get(Flag.UNKNOWN_CLASS, 0)) > 0.05:
            notes.append(
                f"{share:.0%} of the predictions are of a class that the profile does not know. "
                "If the names have changed, calibrate with --map-class."
            )
        return notes
