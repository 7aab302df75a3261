"""Vocabulary drift: the mean of -log P(word) over an example's content words.

P is a word's share of the content words in training. An unseen word takes the smallest share.
"""

import math
from collections.abc import Sequence
from itertools import compress
from typing import ClassVar

import numpy as np

from lingdrift.annotate.annotation import Annotation
from lingdrift.drift.dimension import ScoreTerms
from lingdrift.stats.tally import Table


def content_words(annotation: Annotation, keep_case: bool) -> list[str]:
    words = compress(annotation.words.forms, annotation.words.content)
    return list(words) if keep_case else [word.lower() for word in words]


class Vocabulary:
    cross_entropy: ClassVar[bool] = True

    def __init__(self, training: Table, keep_case: bool) -> None:
        self._keep_case = keep_case
        self._counts = training.counts()
        self._total, self._rarest = sum(self._counts.values()), min(self._counts.values())

    @staticmethod
    def observe(annotations: Sequence[Annotation], keep_case: bool) -> Table:
        return Table.ones([word for annotation in annotations for word in content_words(annotation, keep_case)])

    def count(self, word: str) -> float:
        return self._counts.get(word if self._keep_case else word.lower(), 0)

    def terms(self, annotation: Annotation) -> ScoreTerms:
        counts = [self._counts.get(word, self._rarest) for word in content_words(annotation, self._keep_case)]
        return ScoreTerms(math.log(self._total) - np.log(counts), annotation.words.spans[annotation.words.content])
