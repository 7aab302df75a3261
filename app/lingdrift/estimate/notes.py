"""Reasons, in plain words, to read a window with care."""

from collections.abc import Sequence

from lingdrift.estimate.band import undefined_excess
from lingdrift.estimate.distribution import ReferenceDistribution
from lingdrift.examples.result import Flag, Window
from lingdrift.stats.sums import Sums

_MOSTLY_OUT_OF_RANGE = 0.1
_WIDE = 0.12


def notes(window: Window, sums: Sums, normal: ReferenceDistribution, reasons: Sequence[str]) -> list[str]:
    """`reasons` are the estimators' own, for a wide band."""
    found = []
    if window.model_suspect:
        found.append(
            "The model's predictions barely agree with the second opinion. It may be broken: "
            "check for a bad deployment, swapped classes or a constant answer."
        )
    if window.lower is not None and window.upper is not None and window.upper - window.lower > _WIDE:
        if not reasons and (window.novel_share or 0) > 0.1:
            reasons = ["much of the text is unlike training"]
        if reasons:
            found.append(
                f"Without labels, accuracy may be anywhere from {window.lower:.0%} to {window.upper:.0%}, because "
                f"{', and '.join(reasons)}." + " To tell, label 30 random examples." * (window.labelled < 30)
            )
    if (share := window.flags.get(Flag.OUT_OF_RANGE, 0)) > _MOSTLY_OUT_OF_RANGE + 6 / normal.examples:
        found.append(f"{share:.0%} of the examples are outside the range of drift that validation covered.")
    if (share := undefined_excess(sums, normal)) > 0.1:
        found.append(f"{share:.0%} more examples than usual have an undefined score: empty, very short or foreign.")
    if (share := window.flags.get(Flag.UNKNOWN_CLASS, 0)) > 0.05:
        found.append(
            f"{share:.0%} of the predictions are of a class that the profile does not know, and count as wrong. "
            "If the names have changed, calibrate with --map-class."
        )
    return found
