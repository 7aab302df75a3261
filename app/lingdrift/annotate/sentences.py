"""Sentence vectors from a second, small encoder, for a profile whose own encoder was not trained to give them."""

from collections.abc import Sequence

import numpy as np

from lingdrift.annotate.annotation import Floats, Request
from lingdrift.annotate.cache import DiskCache
from lingdrift.annotate.options import Runtime

DEFAULT_SENTENCE_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MAX_TOKENS = 128  # as in its training; this also bounds its share of the work on long texts


class SentenceEncoder:
    """In int8 whatever the preset: it adds to every example's time, and no drift score depends on it."""

    def __init__(self, name: str, runtime: Runtime, revision: str | None) -> None:
        from lingdrift.annotate.encoder import Encoder

        self._encoder = Encoder(name, runtime, revision=revision, max_tokens=MAX_TOKENS, quantised=True)
        self.identity = self._encoder.identity
        self._disk = None
        if runtime.cache:
            made_by = f"sentences {self.identity.fingerprint} {self._encoder.network.description}"
            self._disk = DiskCache(runtime.cache, made_by, np.ndarray.tobytes, _thaw)

    def __call__(self, requests: Sequence[Request]) -> list[Floats]:
        known = [self._disk.get(request) if self._disk else None for request in requests]
        missing = [request for request, vector in zip(requests, known, strict=True) if vector is None]
        fresh = self._encoder.sentence_vectors([(request.text, request.text_pair or None) for request in missing])
        if self._disk and missing:
            self._disk.put(missing, fresh)
        rest = iter(fresh)
        return [next(rest) if vector is None else vector for vector in known]


def _thaw(blob: bytes) -> Floats:
    return np.frombuffer(blob, np.float32)
