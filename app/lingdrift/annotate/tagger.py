"""Words, their parts of speech and sentence ends: spaCy without its parser."""

import importlib
import re
from collections import deque
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import spacy
from spacy.tokens import Doc

from lingdrift.annotate.annotation import MAX_ITEMS, OPEN_CLASS, TAGS, Words
from lingdrift.annotate.options import TaggerIdentity
from lingdrift.annotate.tagger_network import accelerate
from lingdrift.annotate.tokenizer import MAX_CHARS
from lingdrift.errors import ModelError

COMPONENTS = ("tok2vec", "tagger", "attribute_ruler", "sentencizer")
_BATCH_WORDS = 1024
_REMEMBERED_RULINGS = 20_000
REMEMBERED_STRINGS = 30_000
# spaCy's tokenizer takes quadratic time in a run without spaces: 8 seconds for 10,000 "!".
_LONGEST_RUN = 100
_LONG_RUN = re.compile(rf"(?<!\S)(?:https?://\S{{,2000}}?\w(?!\S)|(\S{{{_LONGEST_RUN}}})(\S+))")
_NOT_LATIN = re.compile(r"[^\W\d_\u0000-\u024f]")
_LETTER = re.compile(r"[^\W\d_]")
_OPEN = np.isin(TAGS, OPEN_CLASS)
_TAG_INDEX = {tag: index for index, tag in enumerate(TAGS)}


class Tagger:
    """One caller at a time."""

    def __init__(self, folder: Path) -> None:
        try:
            self._nlp = spacy.load(folder, exclude=["parser", "ner", "lemmatizer", "senter"])
            self._nlp.add_pipe("sentencizer")
            self._pipes: dict[str, Any] = {name: self._nlp.get_pipe(name) for name in COMPONENTS}
        except (OSError, ValueError, KeyError) as error:
            raise ModelError(
                f"The spaCy pipeline in {folder} does not load ({error}). Delete it and run `lingdrift fetch`."
            ) from error
        accelerate(self._pipes["tok2vec"].model)
        meta = self._nlp.meta
        self.identity = TaggerIdentity(
            name=f"{meta['lang']}_{meta['name']}", version=meta["version"], components=COMPONENTS
        )
        self.stop_words = frozenset(self._nlp.Defaults.stop_words)
        self._foreign_words = frozenset(_foreign_function_words() - self.stop_words)
        self._rulings: dict[tuple[int, str], int] = {}
        self._most_strings = len(self._nlp.vocab.strings) + REMEMBERED_STRINGS

    def __call__(self, texts: Sequence[str]) -> list[Words]:
        words: list[Words] = []
        waiting = deque(texts)
        while waiting:
            # Outside a zone, spaCy keeps every word for ever. The first ones are the common ones, and worth keeping.
            with self._nlp.memory_zone() if len(self._nlp.vocab.strings) >= self._most_strings else nullcontext():
                batch: list[tuple[Doc, str, bool]] = []
                size = 0
                while waiting and size < _BATCH_WORDS:
                    batch.append(self._split(waiting.popleft()))
                    size += len(batch[-1][0])
                words += self._tag(batch)
        return words

    def _split(self, text: str) -> tuple[Doc, str, bool]:
        """The words, the text that their offsets refer to, and whether any was left out."""
        kept = text[:MAX_CHARS]
        if len(kept) > _LONGEST_RUN:
            kept = _LONG_RUN.sub(lambda run: run[1] + " " * len(run[2]) if run[1] else run[0], kept)
        doc = self._nlp.make_doc(kept)
        if len(doc) > MAX_ITEMS:
            head = doc[:MAX_ITEMS]
            return Doc(doc.vocab, [word.text for word in head], [bool(word.whitespace_) for word in head]), kept, True
        return doc, kept, kept != text

    def _tag(self, batch: list[tuple[Doc, str, bool]]) -> list[Words]:
        docs = [doc for doc, *_ in batch if len(doc)]
        for name in ("tok2vec", "tagger", "sentencizer") if docs else ():
            self._pipes[name].set_annotations(docs, self._pipes[name].predict(docs))
        return [self._words(*split) for split in batch]

    def _words(self, doc: Doc, text: str, truncated: bool) -> Words:
        table = doc.to_array(["TAG", "IDX", "LENGTH", "SENT_START"]).reshape(-1, 4)
        spans = np.cumsum(table[:, 1:3], axis=1, dtype=np.int32)
        forms = [text[start:end] for start, end in spans.tolist()]
        lower = [form.lower() for form in forms]
        tags = np.array(self._parts_of_speech(list(zip(table[:, 0].tolist(), lower, strict=True))), dtype=np.int8)
        stop = np.array([word in self.stop_words for word in lower], dtype=bool)
        return Words(
            forms=forms,
            spans=spans,
            tags=tags,
            content=_OPEN[tags] & ~stop,
            ends_sentence=np.append(table[1:, 3] == 1, True)[: len(forms)],
            truncated=truncated,
            foreign=self._foreign(lower),
        )

    def _parts_of_speech(self, words: list[tuple[int, str]]) -> list[int]:
        """The attribute ruler's verdicts, remembered: without a parse, each depends on one word and its tag."""
        if len(self._rulings) > _REMEMBERED_RULINGS:
            self._rulings.clear()
        if new := list({word for word in words if word not in self._rulings}):
            vocab = self._nlp.vocab
            doc = Doc(vocab, words=[form for _, form in new], tags=[vocab.strings[tag] for tag, _ in new])
            for word, ruled in zip(new, self._pipes["attribute_ruler"](doc), strict=True):
                self._rulings[word] = _TAG_INDEX.get(ruled.pos_, _TAG_INDEX["X"])
        return [self._rulings[word] for word in words]

    def _foreign(self, lower: list[str]) -> bool:
        """Mostly another script, or more function words of other languages than of English."""
        joined = "".join(lower)
        if not joined.isascii() and 2 * len(_NOT_LATIN.findall(joined)) > len(_LETTER.findall(joined)):
            return True
        foreign = len(self._foreign_words.intersection(lower))
        return foreign >= 3 and foreign > 1 + len(self.stop_words.intersection(lower)) and 4 * foreign > len(set(lower))


def _foreign_function_words() -> set[str]:
    lists = (importlib.import_module(f"spacy.lang.{code}.stop_words") for code in ("de", "es", "fr", "it", "nl", "pt"))
    return {word for module in lists for word in module.STOP_WORDS if len(word) > 1}
