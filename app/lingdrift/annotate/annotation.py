"""What the tagger and the encoder say of one example."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lingdrift.annotate.options import EncoderIdentity

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

TAGS = (
    "ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM", "PART",
    "PRON", "PROPN", "PUNCT", "SCONJ", "SYM", "VERB", "X", "SPACE", "SEP",
)  # fmt: skip
OPEN_CLASS = ("ADJ", "ADV", "INTJ", "NOUN", "PROPN", "VERB")
MAX_ITEMS = 512  # words for the tagger, tokens for the encoder
MAX_CHARS = 16 * MAX_ITEMS  # far more than 512 tokens of real text; it bounds the work on any text


@dataclass(frozen=True)
class Words:
    """Spans count characters in the text, or in a pair's two texts joined by a space."""

    forms: list[str]
    spans: Ints  # (n, 2)
    tags: Ints  # indices into TAGS
    content: Bools  # open class, and not a stop word
    ends_sentence: Bools
    truncated: bool
    untagged: bool = False  # the language has no tagger, and every tag is X


@dataclass(frozen=True)
class Tokens:
    ids: Ints
    types: Ints
    spans: Ints  # as for Words; empty for a special token
    special: Bools
    truncated: bool


@dataclass(frozen=True, eq=False)
class TokenFocus:
    """Which tokens' vectors a caller needs. The last layer is finished for those alone.

    With `means`, each unit vector is reduced, where it was computed, to its dot product with
    `means[rows[token id]]`, and only that is returned.
    """

    rows: Ints  # by token id; -1 for a token that is not needed
    means: Floats | None = None


@dataclass(frozen=True)
class Encoding:
    positions: Ints  # the tokens in focus
    vectors: Floats | None  # their unit vectors: the mean of the last two layers
    cosines: Floats | None  # in place of `vectors`, if the focus had means
    features: Floats  # the probe's layer, averaged over all tokens
    pooled: Floats | None  # the last two layers, averaged over all tokens; only on request
    sentence: Floats | None = None  # a sentence encoder's unit vector; only on request
    by_token: Floats | None = None  # the probe's layer for each of the tokens, in float16; only on request


@dataclass(frozen=True)
class Annotation:
    words: Words
    tokens: Tokens
    encoding: Encoding


@dataclass(frozen=True)
class Request:
    """One example to annotate."""

    text: str
    text_pair: str | None
    focus: TokenFocus
    pooled: bool = False
    sentence_encoder: EncoderIdentity | None = None  # whose sentence vector is wanted: the main one's, or another's
    windows: int = 1  # the most that a long text is read in
    by_token: bool = False
