"""Semantic drift: 1 - the mean, over an example's content tokens, of the mean cosine between the token's
vector here and each of its vectors in training.

The mean of those cosines is one dot product with the mean of the training unit vectors. Tokens that
training lacks are left out.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np

from lingdrift.annotate.annotation import Annotation, Floats, Ints, TokenFocus
from lingdrift.drift.dimension import ScoreTerms
from lingdrift.stats.tally import Table


class Semantic:
    cross_entropy: ClassVar[bool] = False

    def __init__(self, training: Table, keep_case: bool) -> None:
        self._ids = np.array(training.keys, dtype=np.int64)
        self.counts = training.values[:, 0].astype(np.float64)
        # Half precision moves a score by about 1e-5 and halves the largest thing that a profile holds.
        self._means = np.empty(training.values[:, 1:].shape, np.float16)
        np.divide(training.values[:, 1:], training.values[:, :1], out=self._means, casting="same_kind")
        self._rows = np.full(self._ids.max(initial=0) + 2, -1)  # the last entry stands for every higher id
        self._rows[self._ids] = np.arange(len(self._ids))

    @staticmethod
    def observe(annotations: Sequence[Annotation], keep_case: bool) -> Table:
        """For each token: its count, then the sum of its unit vectors."""
        ids = [token for a in annotations for token in a.tokens.ids[a.encoding.positions].tolist()]
        vectors = np.concatenate([a.encoding.vectors for a in annotations if a.encoding.vectors is not None])
        return Table(ids, np.insert(vectors, 0, 1, axis=1))

    def focus(self, vocabulary_size: int) -> TokenFocus:
        return TokenFocus(self.rows(np.arange(vocabulary_size)), self._means)

    def rows(self, ids: Ints) -> Ints:
        return self._rows.take(ids, mode="clip")

    def distances(self, annotation: Annotation) -> tuple[Ints, Floats]:
        """The positions of the content tokens that training had, and their terms."""
        encoding = annotation.encoding
        if encoding.cosines is not None:
            return encoding.positions, 1 - encoding.cosines.astype(np.float64)
        assert encoding.vectors is not None
        rows = self.rows(annotation.tokens.ids[encoding.positions])
        known = rows >= 0
        cosines = np.einsum("ij,ij->i", encoding.vectors[known], self._means[rows[known]], dtype=np.float32)
        return encoding.positions[known], 1 - cosines.astype(np.float64)

    def terms(self, annotation: Annotation) -> ScoreTerms:
        positions, distances = self.distances(annotation)
        return ScoreTerms(distances, annotation.tokens.spans[positions])

    @cached_property
    def usual_distance(self) -> Floats:
        """By row: the mean distance between two different uses in training, which a new use should match."""
        squared = np.einsum("ij,ij->i", self._means, self._means, dtype=np.float32)
        usual: Floats = 1 - (self.counts * squared - 1) / np.maximum(self.counts - 1, 1)
        return usual
