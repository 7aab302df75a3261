"""Structural drift: the mean of -log P(tag | the previous four tags) over an example's parts of speech.

P = (count + 1) / (context's count + 19). Four SEPs stand in front as context; one that is scored ends
each sentence. A language without a tagger has no such score.
"""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from lingdrift.annotate.annotation import MAX_ITEMS, TAGS, Annotation, Ints, Words
from lingdrift.drift.dimension import ScoreTerms
from lingdrift.stats.tally import Table

ORDER = 5
SEP = TAGS.index("SEP")
_SPACE = TAGS.index("SPACE")
_IN_FRONT = np.full(ORDER - 1, SEP)
_PLACES = len(TAGS) ** np.arange(ORDER)[::-1]  # a 5-gram is a number in base 19


def five_grams(words: Words) -> tuple[Ints, Ints]:
    """Each scored item with its context, and the index of its word (for a SEP, of the word before)."""
    if not words.forms or words.untagged:
        return np.zeros((0, ORDER), int), np.zeros(0, int)
    most = MAX_ITEMS if len(words.tags) <= MAX_ITEMS else None  # only a text that was read in windows has more words
    owners = np.arange(len(words.tags)).repeat(words.ends_sentence + 1)[:most]  # a sentence's last word, twice
    items = np.concatenate([_IN_FRONT, words.tags[owners]])
    items[ORDER:][owners[1:] == owners[:-1]] = SEP
    return items[np.arange(len(owners))[:, None] + np.arange(ORDER)], owners


class Structural:
    cross_entropy: ClassVar[bool] = True

    def __init__(self, training: Table, keep_case: bool) -> None:
        # Sorted codes, and a last one that matches nothing, so that every search lands on an entry.
        self._codes = np.array([*training.keys, len(TAGS) ** ORDER])
        self._counts = np.append(training.values[:, 0], 0)
        self._contexts = np.bincount(self._codes // len(TAGS), self._counts)

    @staticmethod
    def observe(annotations: Sequence[Annotation], keep_case: bool) -> Table:
        return Table.ones([code for a in annotations for code in (five_grams(a.words)[0] @ _PLACES).tolist()])

    def terms(self, annotation: Annotation) -> ScoreTerms:
        words = annotation.words
        if words.untagged or np.count_nonzero(words.tags != _SPACE) < 2:
            return ScoreTerms(np.zeros(0), words.spans[:0])
        grams, owners = five_grams(words)
        codes = grams @ _PLACES
        nearest = np.searchsorted(self._codes, codes)
        counts = np.where(self._codes[nearest] == codes, self._counts[nearest], 0)
        surprisal = -np.log((counts + 1) / (self._contexts[codes // len(TAGS)] + len(TAGS)))
        first = owners[np.maximum(0, np.arange(len(owners)) - (ORDER - 1))] + (grams[:, 0] == SEP)
        first[: ORDER - 1] = 0
        return ScoreTerms(
            surprisal, np.column_stack([words.spans[np.minimum(first, owners), 0], words.spans[owners, 1]]), grams
        )
