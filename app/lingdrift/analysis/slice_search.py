"""The search for the values, ranges and pairs of fields whose examples have too many errors.

A candidate's evidence is -log of the chance that as many examples, drawn at random, would have so high a mean loss.
That chance is the saddlepoint approximation (Bahadur and Rao 1960), since losses are too skewed for a normal one.
The 5% of false findings are shared out by Bonferroni's rule: among the fields and pairs, and then among each one's
candidates. So a field of 100,000 values costs the others no more than a field of two does.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from lingdrift.annotate.annotation import Bools, Floats, Ints
from lingdrift.examples.metadata import Range, Value, Where, as_number, spelt

FALSE_FINDINGS = 0.05
FEWEST = 10  # different texts, in a slice and outside it
LEAST_GAP = 0.03  # in loss, between a slice and the rest; among very many examples any gap is beyond chance
MOST_SLICES = 10
_MOST_PAIRED = 16  # fields; those with the most evidence of their own
_RANGE_BINS, _PAIRED_BINS, _FEW_NUMBERS = 32, 5, 8
_FINALISTS = 100


class FoundSlice(NamedTuple):
    where: Where
    members: Ints
    gap: float  # its mean loss, less that of the examples that are in no slice


class _Field(NamedTuple):
    """Each example's code is a position in `conditions`, or -1."""

    name: str
    codes: Ints
    conditions: Sequence[Value | Range | None]
    margin: float
    ordered: bool = False


class _Candidate(NamedTuple):
    surplus: float  # of evidence, over what it needs
    needed: float
    parts: tuple[tuple[_Field, int, int], ...]  # each field's first and last code

    def mask(self) -> Bools:
        masks = [(field.codes >= first) & (field.codes <= last) for field, first, last in self.parts]
        return masks[0] & masks[-1]

    def where(self) -> Where:
        found: Where = {}
        for field, first, last in self.parts:
            low, high = field.conditions[first], field.conditions[last]
            found[field.name] = (
                Range(min=low.min, max=high.max) if isinstance(low, Range) and isinstance(high, Range) else low
            )
        return found


class _Chance:
    def __init__(self, loss: Floats) -> None:
        self._count, self._total = len(loss), float(loss.sum())
        bins = (loss * 255).astype(int)
        counts = np.bincount(bins)
        values, shares = np.bincount(bins, loss)[counts > 0] / counts[counts > 0], counts[counts > 0] / len(loss)
        tilts = np.sinh(np.linspace(-7, 7, 1401))
        weights = shares * np.exp(np.outer(tilts, values))
        self._means = weights @ values / weights.sum(1)
        self._rates = tilts * self._means - np.log(weights.sum(1))  # Cramér's rate function, at those means

    def evidence(self, counts: Floats | Ints, totals: Floats | Ints, margin: float) -> Floats:
        """That these candidates are worse than the rest by more than `margin`."""
        others = self._count - counts
        gaps = totals / np.maximum(counts, 1) - (self._total - totals) / np.maximum(others, 1)
        # The smaller side is the one that is like a random sample.
        shift = (gaps - margin) * np.where(counts <= others, others, -counts) / self._count
        smaller = np.minimum(counts, others)
        rate = np.interp(self._total / self._count + shift, self._means, self._rates)
        exponent = np.maximum(0.0, rate) * smaller * self._count / (self._count - smaller)
        evidence = exponent + np.log1p(4 * math.pi * exponent) / 2
        return np.where((smaller >= FEWEST) & (gaps >= max(LEAST_GAP, margin)), evidence, 0.0)


def search(
    loss: Floats, columns: Mapping[str, Sequence[Value | None]], margins: Mapping[str, float] | None = None
) -> list[FoundSlice]:
    """`loss` is each example's chance of being wrong. A field with a margin must be worse by more than that."""
    if len(loss) < 2 * FEWEST:
        return []
    loss = np.clip(loss, 0.0, 1.0)
    chance, alone, paired = _Chance(loss), list[_Field](), list[_Field]()
    for name, column in sorted(columns.items()):
        own, coarse = _coded(name, column, (margins or {}).get(name, 0.0))
        alone, paired = alone + own, paired + coarse
    best: dict[str, float] = {}
    candidates = []
    for field in alone:
        found = list(_of_one(field, loss, chance, 2 * len(alone)))
        best[field.name] = max([best.get(field.name, -math.inf), *(each.surplus for each in found)])
        candidates += found
    paired = sorted(paired, key=lambda field: -best[field.name])
    families = len(paired) * (len(paired) - 1)
    for one, other in combinations(paired[:_MOST_PAIRED], 2):
        if one.name != other.name:
            first, second = sorted((one, other), key=lambda field: field.name)
            candidates += _of_two(first, second, loss, chance, families)
    finalists = sorted((each for each in candidates if each.surplus > 0), key=lambda each: -each.surplus)
    return _without_repeats(finalists[:_FINALISTS], loss)


def _coded(name: str, column: Sequence[Value | None], margin: float) -> tuple[list[_Field], list[_Field]]:
    """The field as it is searched alone, and in pairs. Many numbers may be ids or quantities, so they are both."""
    seen: dict[Value | None, int] = {}
    raw = np.fromiter((seen.setdefault(value, len(seen)) for value in column), np.int64, len(column))
    firsts: dict[str | None, int] = {}
    codes = np.array([firsts.setdefault(None if v is None else spelt(v), at) for at, v in enumerate(seen)])[raw]
    values = list(seen)
    if len(firsts) < 2:
        return [], []
    common = np.flatnonzero(np.bincount(codes) >= FEWEST)
    renumbered = np.full(len(values), -1)
    renumbered[common] = np.arange(len(common))
    plain = [_Field(name, renumbered[codes], [values[at] for at in common], margin)] if len(common) else []
    if len(firsts) <= _FEW_NUMBERS or any(value is not None and as_number(value) is None for value in values):
        return plain, plain
    numbers = np.array([math.nan if value is None else as_number(value) for value in values])[raw]
    fine, coarse = (_binned(name, numbers, bins, margin) for bins in (_RANGE_BINS, _PAIRED_BINS))
    return [*plain, fine], [*plain, coarse]


def _binned(name: str, numbers: Floats, bins: int, margin: float) -> _Field:
    known = np.sort(numbers[~np.isnan(numbers)])
    lows = np.unique(known[np.arange(bins) * len(known) // bins])
    highs = known[np.append(np.searchsorted(known, lows[1:]), len(known)) - 1]
    codes = np.where(np.isnan(numbers), -1, np.searchsorted(lows, numbers, "right") - 1)
    return _Field(name, codes, [Range(min=a, max=b) for a, b in zip(lows, highs, strict=True)], margin, ordered=True)


def _of_one(field: _Field, loss: Floats, chance: _Chance, families: int) -> Iterator[_Candidate]:
    inside, size = field.codes >= 0, len(field.conditions)
    counts, totals = (
        np.append(0, np.bincount(field.codes[inside], each, size).cumsum()) for each in (None, loss[inside])
    )
    firsts, lasts = np.triu_indices(size) if field.ordered else (np.arange(size), np.arange(size))
    evidence = chance.evidence(counts[lasts + 1] - counts[firsts], totals[lasts + 1] - totals[firsts], field.margin)
    for at, surplus, needed in _leading(evidence, families, 3 if field.ordered else MOST_SLICES):
        yield _Candidate(surplus, needed, ((field, int(firsts[at]), int(lasts[at])),))


def _of_two(one: _Field, other: _Field, loss: Floats, chance: _Chance, families: int) -> Iterator[_Candidate]:
    inside, width = (one.codes >= 0) & (other.codes >= 0), len(other.conditions)
    codes, cells = (one.codes * width + other.codes)[inside], np.arange(0)
    if sparse := width * len(one.conditions) > len(loss):
        cells, codes = np.unique(codes, return_inverse=True)
    counts, totals = np.bincount(codes), np.bincount(codes, loss[inside])
    tried = np.flatnonzero(counts >= FEWEST)
    evidence = chance.evidence(counts[tried], totals[tried], max(one.margin, other.margin))
    for at, surplus, needed in _leading(evidence, families, MOST_SLICES):
        first, second = divmod(int(cells[tried[at]] if sparse else tried[at]), width)
        yield _Candidate(surplus, needed, ((one, first, first), (other, second, second)))


def _leading(evidence: Floats, families: int, count: int) -> Iterator[tuple[int, float, float]]:
    needed = math.log(families * max(1, len(evidence)) / FALSE_FINDINGS)
    return ((int(at), float(evidence[at]) - needed, needed) for at in np.argsort(-evidence)[:count])


def _without_repeats(candidates: Sequence[_Candidate], loss: Floats) -> list[FoundSlice]:
    """Take the surest, set its examples aside, and judge the others again on what is left."""
    masks, left = [each.mask() for each in candidates], np.ones(len(loss), bool)
    chosen: list[int] = []
    while masks and len(chosen) < MOST_SLICES and left.sum() >= 2 * FEWEST:
        chance, remaining, surpluses = _Chance(loss[left]), loss * left, []
        for each, mask in zip(candidates, masks, strict=True):
            counts, totals = np.array([np.count_nonzero(mask & left)]), np.array([remaining @ mask])
            margin = max(field.margin for field, _, _ in each.parts)
            surpluses.append(chance.evidence(counts, totals, margin)[0] - each.needed)
        if max(surpluses) <= 0:
            break
        chosen.append(int(np.argmax(surpluses)))
        left &= ~masks[chosen[-1]]
    return [
        FoundSlice(candidates[at].where(), np.flatnonzero(masks[at]), float(loss[masks[at]].mean() - loss[left].mean()))
        for at in chosen
    ]
