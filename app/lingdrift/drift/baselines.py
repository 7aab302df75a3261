"""The metrics that the paper compares its three scores with."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from lingdrift.annotate.annotation import Annotation, Floats
from lingdrift.errors import InputError
from lingdrift.examples.example import Example
from lingdrift.stats.tally import EMPTY, Table

MODEL_AGNOSTIC = ("token_js_divergence", "token_cross_entropy", "pretrained_cosine")
FINE_TUNED = "finetuned_cosine"


def observe(examples: Sequence[Example], annotations: Sequence[Annotation]) -> dict[str, Table]:
    ids = [token for a in annotations for token in a.tokens.ids[~a.tokens.special].tolist()]
    pooled = [a.encoding.pooled for a in annotations if a.encoding.pooled is not None]
    return {"tokens": Table.ones(ids), "pooled": _unit_sum(pooled)} | observe_embeddings(examples)


def observe_embeddings(examples: Sequence[Example]) -> dict[str, Table]:
    embeddings = [example.embedding for example in examples if example.embedding]
    if len({len(embedding) for embedding in embeddings}) > 1:
        raise InputError("The embeddings differ in length. They must all come from one model.")
    return {"embeddings": _unit_sum([np.array(embedding) for embedding in embeddings])}


def _unit_sum(vectors: Sequence[Floats]) -> Table:
    if not vectors:
        return EMPTY
    stacked = np.array(vectors, dtype=np.float64)
    return Table([0], (stacked / np.maximum(np.linalg.norm(stacked, axis=1, keepdims=True), 1e-30)).sum(0)[None])


class Baselines:
    def __init__(self, training: Mapping[str, Table]) -> None:
        tokens = training["tokens"]
        self._shares = np.zeros(max(tokens.keys) + 2)  # the last entry stands for every higher id
        self._shares[list(tokens.keys)] = tokens.values[:, 0] / tokens.values.sum()
        self._rarest = self._shares[self._shares > 0].min()
        self._pooled = training["pooled"].values[0]
        self._embedding = training["embeddings"].values[0] if len(training["embeddings"].keys) else None

    def mismatch(self, example: Example) -> bool:
        return bool(
            example.embedding and self._embedding is not None and len(example.embedding) != len(self._embedding)
        )

    def model_agnostic(self, annotation: Annotation) -> dict[str, float | None]:
        ids, counts = np.unique(annotation.tokens.ids[~annotation.tokens.special], return_counts=True)
        divergence = cross_entropy = None
        if len(ids):
            own, training = counts / counts.sum(), self._shares.take(ids, mode="clip")
            cross_entropy = float(-own @ np.log(np.maximum(training, self._rarest)))
            middle, seen = (own + training) / 2, training > 0
            # For a token that the example lacks, the mixture is half of training's share.
            twice = own @ np.log(own / middle) + training[seen] @ np.log(training[seen] / middle[seen])
            divergence = float(twice + (1 - training.sum()) * math.log(2)) / 2
        distance = _cosine_distance(annotation.encoding.pooled, self._pooled)
        return dict(zip(MODEL_AGNOSTIC, (divergence, cross_entropy, distance), strict=True))

    def fine_tuned(self, example: Example) -> float | None:
        if not example.embedding or self.mismatch(example):
            return None
        return _cosine_distance(np.array(example.embedding), self._embedding)


def _cosine_distance(a: Floats | None, b: Floats | None) -> float | None:
    if a is None or b is None or not (lengths := np.linalg.norm(a) * np.linalg.norm(b)):
        return None
    return float(1 - a @ b / lengths)
