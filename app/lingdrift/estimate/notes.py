"""Reasons, in plain words, to read a window with care."""

from collections.abc import Sequence

from lingdrift.annotate.presets import MULTILINGUAL
from lingdrift.estimate.band import Situation, undefined_excess
from lingdrift.estimate.statistics import OTHER
from lingdrift.examples.result import Flag, Window

_MOSTLY_OUT_OF_RANGE = 0.1
_MORE_INVALID = 0.05
_WIDE = 0.12
_NEW_LANGUAGE = 0.1


def notes(window: Window, now: Situation, reasons: Sequence[str]) -> list[str]:
    """`reasons` are the estimators' own, for a wide band."""
    found, normal, new = [], now.normal, now.new_text
    if window.model_suspect:
        found.append(
            "The model's predictions barely agree with the second opinion. It may be broken: "
            "check for a bad deployment, swapped classes or a constant answer."
        )
    if window.lower is not None and window.upper is not None and window.upper - window.lower > _WIDE:
        if new.read + new.unread > _NEW_LANGUAGE:
            reasons = ["some of the text is in a language that validation lacks"]  # which sets off the others too
        if new.untold > _NEW_LANGUAGE:
            reasons = [*reasons, "the language of some of the text cannot be told"]
        if not reasons and (window.novel_share or 0) > 0.1:
            reasons = ["much of the text is unlike training"]
        if reasons:
            found.append(
                f"Without labels, {window.metric} may be anywhere from {window.lower:.0%} to {window.upper:.0%}, "
                f"because {', and '.join(reasons)}." + " To tell, label 30 random examples." * (window.labelled < 30)
            )
    if codes := new.unread_codes:
        share = sum(window.languages[code] for code in codes)
        remedy = " Build it with --preset multilingual." * bool(MULTILINGUAL.languages.intersection(codes))
        found.append(
            f"{share:.0%} of the texts are in {', '.join(codes[:3])}, which this profile cannot judge.{remedy}"
        )
    if (share := window.flags.get(Flag.OUT_OF_RANGE, 0)) > _MOSTLY_OUT_OF_RANGE + 6 / normal.examples:
        found.append(f"{share:.0%} of the examples are outside the range of drift that validation covered.")
    if (share := undefined_excess(now)) > 0.1:
        found.append(f"{share:.0%} more examples than usual have an undefined score: empty, very short or foreign.")
    if (share := window.invalid_share or 0) > (usual := normal.classes.get(OTHER, 0)) + _MORE_INVALID:
        found.append(
            f"{share:.0%} of the predictions are of a class that the profile does not know, against {usual:.0%} on "
            "validation, and count as wrong. If the names have changed, build again with --map-class."
        )
    return found
