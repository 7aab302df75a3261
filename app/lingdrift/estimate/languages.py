"""The languages of a window, against those of validation, and what a new one does to the estimate.

Where the encoder reads the new language, the judges carry over to it, though less well. Where it does not, they say
nothing of those texts. `python -m benchmarks.languages.estimates` chooses the constants.
"""

from typing import NamedTuple

from lingdrift.annotate.language import ENGLISH, UNDETERMINED
from lingdrift.estimate.distribution import ReferenceDistribution
from lingdrift.estimate.statistics import LANGUAGES
from lingdrift.stats.intervals import Z90, clip
from lingdrift.stats.sums import Sums

_USUAL = 0.05  # a language with less of validation than this says little of the model in that language
_STRAYS = 0.03  # the share of noisy English that is taken for another language
_UNTOLD = 0.15  # the share of noisy English whose language cannot be told


def shares(sums: Sums) -> dict[str, float]:
    """Largest first. Examples that an earlier release scored have no language, and are left out."""
    counts = LANGUAGES.read(sums)
    total = sum(counts.values())
    return {code: counts[code] / total for code in sorted(counts, key=lambda code: (-counts[code], code))}


def usual_languages(normal: ReferenceDistribution) -> list[str]:
    return [code for code, share in normal.languages.items() if share >= _USUAL and code != UNDETERMINED]


def new_languages(sums: Sums, normal: ReferenceDistribution) -> dict[str, float]:
    """The shares of those that validation had little or none of."""
    usual = {UNDETERMINED, *usual_languages(normal)}
    return {code: share for code, share in shares(sums).items() if code not in usual}


class Constants(NamedTuple):
    """For a window that is all in new languages that the encoder reads."""

    excused: float  # the furthest that the estimate returns from the judges' backing to the mean `p_correct`
    doubt: float  # a standard deviation, on both sides


CONSTANTS = Constants(0.02, 0.04)


class NewText(NamedTuple):
    """The shares of a window in languages that validation lacked, beyond the usual strays."""

    read: float = 0.0
    unread: float = 0.0  # the encoder does not read their language
    untold: float = 0.0  # their language cannot be told, as in transliterated text
    unread_codes: tuple[str, ...] = ()  # commonest first
    constants: Constants = CONSTANTS

    def doubt(self, estimate: float, usual: float) -> tuple[float, float]:
        """Down and up. Where the judges are blind, the band reaches both "as good as ever" and "always wrong"."""
        at_stake, either_way = clip(self.unread + self.untold) * usual, self.constants.doubt * self.read
        down, up = (min(at_stake, max(0.0, gap)) for gap in (estimate - (usual - at_stake), usual - estimate))
        return either_way + down / Z90, either_way + up / Z90


class Reader(NamedTuple):
    """The languages that a profile's encoder reads."""

    languages: frozenset[str] = frozenset({ENGLISH})
    constants: Constants = CONSTANTS

    def new_text(self, sums: Sums, normal: ReferenceDistribution) -> NewText:
        if not normal.languages:  # a profile of an earlier release
            return NewText()
        rises = {code: share - normal.languages.get(code, 0.0) for code, share in new_languages(sums, normal).items()}
        # Judges that learnt from text which the encoder does not read carry over to nothing.
        readable = self.languages if self.languages.intersection(usual_languages(normal)) else frozenset()
        codes = tuple(code for code, rise in rises.items() if code not in readable and rise > _STRAYS)
        read = sum(rise for code, rise in rises.items() if code in readable)
        untold = shares(sums).get(UNDETERMINED, 0.0) - normal.languages.get(UNDETERMINED, 0.0)
        unread = sum(rises.values()) - read
        return NewText(
            _beyond(read, _STRAYS), _beyond(unread, _STRAYS), _beyond(untold, _UNTOLD), codes, self.constants
        )


def _beyond(share: float, usual: float) -> float:
    return clip((share - usual) / (1 - usual))
