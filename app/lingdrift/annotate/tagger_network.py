"""spaCy's small tagging network on torch, for a whole batch at once.

Thinc's own layers are single-threaded, and walk some fifty Python objects for each call and each text.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from spacy.language import Language
from spacy.tokens import Doc
from thinc.api import Model
from torch import Tensor
from torch.nn import functional

from lingdrift.annotate.annotation import Ints
from lingdrift.annotate.layer import Transform

_EPSILON = 1e-8  # thinc's


def is_small_network(nlp: Language) -> bool:
    """Like en_core_web_sm's. The larger pipelines also read word vectors."""
    model = nlp.config["components"]["tok2vec"]["model"]
    embed, encode = model.get("embed", {}), model.get("encode", {})
    tagger = nlp.config["components"]["tagger"]["model"]
    return (
        (embed.get("@architectures"), embed.get("include_static_vectors")) == ("spacy.MultiHashEmbed.v2", False)
        and (encode.get("@architectures"), encode.get("window_size")) == ("spacy.MaxoutWindowEncoder.v2", 1)
        and tagger.get("tok2vec", {}).get("@architectures") == "spacy.Tok2VecListener.v1"
    )


class TaggerNetwork:
    def __init__(self, tok2vec: Model[Any, Any], tagger: Model[Any, Any]) -> None:
        self.columns: list[int | str] = _named(tok2vec, "extract_features")[0].attrs["columns"]
        self._tables = _named(tok2vec, "hashembed")
        self._mix, *self._windows = (_maxout_and_norm(*node.layers) for node in _named(tok2vec, "maxout>>layernorm"))
        (softmax,) = _named(tagger, "softmax")
        self._scores = _linear(torch.tensor(softmax.get_param("W")), torch.tensor(softmax.get_param("b")))

    @torch.inference_mode()
    def __call__(self, docs: Sequence[Doc]) -> Ints:
        """The index of each word's label, for all the texts end to end."""
        features = np.concatenate([doc.to_array(self.columns).reshape(len(doc), len(self.columns)) for doc in docs])
        words, gap = len(features), len(self._windows)
        parts = [table.predict(features[:, table.attrs["column"]]) for table in self._tables]
        embedded = self._mix(torch.from_numpy(np.hstack(parts)))

        # As in spaCy, rows of zeros keep the texts out of each other's reach. The first and the last only lend context.
        places = torch.from_numpy(np.arange(words) + gap * np.repeat(np.arange(len(docs)), list(map(len, docs))) + gap)
        rows, width = words + gap * (len(docs) + 1) - 2, embedded.shape[1]
        x = embedded.new_zeros(rows + 2, width)
        x[places] = embedded
        for layer in self._windows:
            x[1:-1] += layer(x.as_strided((rows, 3 * width), (width, 1)).contiguous())
        labels: Ints = self._scores(x[1:-1])[places - 1].numpy().argmax(1)
        return labels


def _linear(weight: Tensor, bias: Tensor) -> Transform:
    """Not oneDNN's: it is no quicker at this size, and keeps a third of a megabyte for each number of rows."""
    return lambda x: functional.linear(x, weight, bias)


def _named(model: Model[Any, Any], name: str) -> list[Model[Any, Any]]:
    return [node for node in model.walk(order="dfs_pre") if node.name == name]


def _maxout_and_norm(maxout: Model[Any, Any], norm: Model[Any, Any]) -> Transform:
    weight, bias = (torch.tensor(maxout.get_param(name)) for name in ("W", "b"))
    gain, shift = (torch.tensor(norm.get_param(name)) for name in ("G", "b"))
    width, pieces = bias.shape
    # Piece by piece, so that the maximum is taken between contiguous runs.
    product = _linear(weight.transpose(0, 1).flatten(0, 1), bias.T.flatten())

    def forward(x: Tensor) -> Tensor:
        return functional.layer_norm(product(x).view(-1, pieces, width).amax(1), (width,), gain, shift, _EPSILON)

    return forward
