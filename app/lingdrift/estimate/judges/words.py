"""The judge of spans: a ridge classifier from each word's vector to its BIO tag.

A word's vector is the mean of its tokens at the probe's layer, which every text passes through anyway.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from lingdrift.annotate.annotation import Annotation, Floats, Ints
from lingdrift.estimate.judges.probe import ridge_sums, solved
from lingdrift.examples.targets import Span, Target, items_in
from lingdrift.stats.products import product
from lingdrift.stats.tally import EMPTY, Table

_NAME, _OUTSIDE = "word_probe", "O"
_PENALTY = 300.0


class WordScores(NamedTuple):
    """The words of one text that the encoder read. The tags are O, then B for each type, then I for each type."""

    spans: Ints  # (words, 2), in characters
    scores: Floats  # (words, tags)
    types: Sequence[str]

    def tags_of(self, label: Target | None) -> Ints:
        return _tags(self.spans, label, self.types)


@dataclass(frozen=True)
class WordProbe:
    types: Sequence[str]
    weights: Floats  # for each tag: its intercept, then a weight for each feature

    @staticmethod
    def observe(annotations: Sequence[Annotation], labels: Sequence[Target | None]) -> dict[str, Table]:
        vectors, tags = [], []
        for annotation, label in zip(annotations, labels, strict=True):
            if isinstance(label, tuple) and annotation.encoding.by_token is not None:
                spans, own = _word_vectors(annotation)
                types = sorted({span.label for span in label if isinstance(span, Span)})
                names = _tag_names(types)
                vectors.append(own)
                tags += [[names[tag]] for tag in _tags(spans, label, types)]
        return ridge_sums(_NAME, np.concatenate(vectors), tags) if tags else {}

    @classmethod
    def load(cls, tables: Mapping[str, Table]) -> Self | None:
        """None unless training had spans."""
        if not (found := solved(_NAME, tables, [_PENALTY])):
            return None
        rows = dict(zip(*found[0], strict=True))
        types = taught_types(tables)
        never = np.zeros_like(found[0].values[0])
        return cls(types, np.array([rows.get(tag, never) for tag in _tag_names(types)]))

    def __call__(self, annotation: Annotation) -> WordScores:
        spans, vectors = _word_vectors(annotation)
        return WordScores(spans, product(vectors, self.weights[:, 1:]) + self.weights[:, 0], self.types)


def taught_types(training: Mapping[str, Table]) -> list[str]:
    return sorted({tag[2:] for tag in training.get(f"{_NAME}_classes", EMPTY).keys if tag != _OUTSIDE})


def _tag_names(types: Sequence[str]) -> list[str]:
    return [_OUTSIDE, *(f"{part}-{name}" for part in "BI" for name in types)]


def covered(words: Ints, span: Span) -> tuple[int, int]:
    """The first word that a span touches, and the one after the last."""
    return int(words[:, 1].searchsorted(span.start, "right")), int(words[:, 0].searchsorted(span.end))


def _tags(words: Ints, label: Target | None, types: Sequence[str]) -> Ints:
    """Of spans that overlap, the longest is learnt."""
    tags = np.zeros(len(words), int)
    spans = [span for span in items_in(label) if isinstance(span, Span) and span.label in types]
    for span in sorted(spans, key=lambda span: span.start - span.end):
        first, after = covered(words, span)
        if first < after and not tags[first:after].any():
            tags[first:after] = 1 + len(types) + types.index(span.label)
            tags[first] -= len(types)
    return tags


def _word_vectors(annotation: Annotation) -> tuple[Ints, Floats]:
    tokens, by_token = annotation.tokens, annotation.encoding.by_token
    assert by_token is not None
    real = ~tokens.special & (tokens.spans[:, 1] > tokens.spans[:, 0])
    places, sums = tokens.spans[real], np.cumsum(by_token[real], axis=0, dtype=np.float32)
    sums = np.concatenate([np.zeros((1, by_token.shape[1]), np.float32), sums])
    words = annotation.words.spans[np.array([not form.isspace() for form in annotation.words.forms], bool)]
    first, after = places[:, 1].searchsorted(words[:, 0], "right"), places[:, 0].searchsorted(words[:, 1])
    read = first < after
    return words[read], (sums[after[read]] - sums[first[read]]) / (after - first)[read, None].astype(np.float32)
