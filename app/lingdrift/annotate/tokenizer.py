"""The encoder's tokens, with character offsets."""

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import tokenizers

from lingdrift.annotate.annotation import MAX_CHARS, MAX_ITEMS, Bools, Ints, Tokens
from lingdrift.annotate.splitter import UNSPACED


class Tokenizer:
    def __init__(
        self, folder: Path, config: Mapping[str, Any], max_tokens: int = MAX_ITEMS, *, parallel: bool = False
    ) -> None:
        """`parallel` spreads a batch over every core, which suits an encoder that runs elsewhere."""
        self._parallel = parallel
        if (folder / "tokenizer.json").is_file():
            self._tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        else:
            from transformers import AutoTokenizer

            self._tokenizer = AutoTokenizer.from_pretrained(folder).backend_tokenizer
        reserved = config.get("pad_token_id", 1) + 1 if "roberta" in config.get("model_type", "") else 0
        self._limit = min(max_tokens, config.get("max_position_embeddings", MAX_ITEMS + reserved) - reserved)
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(self._limit)
        self._tokenizer.encode_special_tokens = True  # "<pad>" in a user's text is text
        self.size: int = self._tokenizer.get_vocab_size()

    def __call__(self, texts: Sequence[tuple[str, str | None]]) -> list[Tokens]:
        kept = [(text[:MAX_CHARS], pair and pair[:MAX_CHARS]) for text, pair in texts]
        if self._parallel and len(texts) > 1:
            encoded = self._tokenizer.encode_batch([text if pair is None else (text, pair) for text, pair in kept])
        else:
            encoded = [self._tokenizer.encode(*each) for each in kept]
        return [self._tokens(own, *each) for own, each in zip(encoded, texts, strict=True)]

    def _tokens(self, encoded: tokenizers.Encoding, text: str, pair: str | None) -> Tokens:
        if not len(encoded):  # a tokenizer that adds no special token; a sequence cannot be empty
            encoded = self._tokenizer.encode(".")
        spans = np.fromiter(chain.from_iterable(encoded.offsets), np.int32, 2 * len(encoded)).reshape(-1, 2)
        if pair:
            spans[np.array(encoded.sequence_ids) == 1] += len(text) + 1
        return Tokens(
            ids=np.array(encoded.ids, dtype=np.int64),
            types=np.frombuffer(bytes(encoded.type_ids), np.uint8).astype(np.int64),
            spans=spans,
            special=np.frombuffer(bytes(encoded.special_tokens_mask), np.uint8).astype(bool),
            truncated=bool(encoded.overflowing) or max(len(text), len(pair or "")) > MAX_CHARS,
        )

    def vocabulary_json(self) -> bytes:
        ids = self._tokenizer.get_vocab()
        return json.dumps([(token, ids[token]) for token in sorted(ids)]).encode()

    def spellings(self, ids: Iterable[int]) -> list[str]:
        return [word.strip() for word in self._tokenizer.decode_batch([[int(token)] for token in ids])]

    def whole_words(self, words: Iterable[str]) -> Ints:
        """The tokens that are one of these words as " word", "Word" or " Word".

        Where words are not spaced, the encoder's own pieces are the nearest thing to them, and all of those count.
        """
        found, unspaced = set(), False
        for word in words:
            unspaced = unspaced or bool(UNSPACED.match(word))
            for form in (f" {word}", word.capitalize(), f" {word.capitalize()}"):
                ids = self._tokenizer.encode(form, add_special_tokens=False).ids
                if len(ids) == 1:
                    found.add(ids[0])
        if unspaced:
            found.update(
                i for piece, i in self._tokenizer.get_vocab().items() if UNSPACED.fullmatch(piece.lstrip("▁#"))
            )
        candidates = sorted(found)
        # The unknown token spells nothing.
        return np.array([i for i, word in zip(candidates, self.spellings(candidates), strict=True) if word], np.int64)

    def possible_content(self, stop_words: frozenset[str]) -> Bools:
        """Every token that some lexicon could make a content token."""
        return np.array([bool(word) and word.lower() not in stop_words for word in self.spellings(range(self.size))])
