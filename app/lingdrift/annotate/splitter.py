"""Words and sentence ends by rule, for a language that has no tagger."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
import regex

from lingdrift.annotate.annotation import MAX_CHARS, MAX_ITEMS, TAGS, Words
from lingdrift.annotate.options import TaggerIdentity

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
UNSPACED = regex.compile(rf"[{_UNSPACED}]+")  # scripts that put no space between words
# Their words cannot be found without a dictionary, so each character counts as one.
_WORD = regex.compile(rf"(?=[{_UNSPACED}])\X|[^\W{_UNSPACED}]+|(?=\S)\X")
_LETTERS = regex.compile(r"\p{L}[\p{L}\p{M}\u200c\u200d]*")
_FULL_STOP = regex.compile(r"\p{Sentence_Terminal}")


def is_spelt_word(form: str) -> bool:
    """Of letters alone, and more than an initial. Unlike `str.isalpha`, it allows the vowel signs of Indic scripts."""
    return bool(_LETTERS.fullmatch(form) and (len(form) > 1 or UNSPACED.match(form)))


class Splitter:
    """It stands in for the tagger. Every word of letters that is no stop word is a content word."""

    def __init__(self, language: str) -> None:
        from spacy.util import get_lang_class

        self.identity = TaggerIdentity(name=f"{language}_untagged", version="1", components=())
        try:
            self.stop_words = frozenset(get_lang_class(language).Defaults.stop_words)
        except ImportError:  # spaCy does not know the language
            self.stop_words = frozenset()

    def __call__(self, texts: Sequence[str]) -> list[Words]:
        return list(map(self._words, texts))

    def _words(self, text: str) -> Words:
        found = list(islice(_WORD.finditer(text[:MAX_CHARS]), MAX_ITEMS + 1))
        forms = [word[0] for word in found[:MAX_ITEMS]]
        stops = np.array([*(bool(_FULL_STOP.match(form)) for form in forms), False])
        ends = stops[:-1] & ~stops[1:]
        ends[-1:] = True
        return Words(
            forms=forms,
            spans=np.array([word.span() for word in found[:MAX_ITEMS]], np.int32).reshape(-1, 2),
            tags=np.full(len(forms), TAGS.index("X"), np.int8),
            content=np.array([is_spelt_word(form) and form.lower() not in self.stop_words for form in forms], bool),
            ends_sentence=ends,
            truncated=len(found) > MAX_ITEMS or len(text) > MAX_CHARS,
            untagged=True,
        )
