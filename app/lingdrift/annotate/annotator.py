"""The tagger and the encoder as one step: each example goes through each of them once."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Sequence
from functools import cached_property
from weakref import ref

import numpy as np

from lingdrift.annotate.annotation import Annotation, Focus, Request
from lingdrift.annotate.cache import AnnotationCache
from lingdrift.annotate.fetch import find_tagger
from lingdrift.annotate.leftovers import release_freed_memory, release_idle_threads
from lingdrift.annotate.options import Runtime, usable_cpus

REMEMBERED_TOKENS = 100_000  # about 15 MB
_TOKENS_PER_ENTRY = 50  # what an entry costs besides its tokens
_RELEASE_SECONDS = 5.0  # batches of varied sizes fragment the heap
_Key = tuple[str, str | None, "ref[Focus]", bool]


class Annotator:
    """Safe to share between threads, which take turns."""

    def __init__(self, encoder: str, runtime: Runtime, *, revision: str | None = None, fast: bool = False) -> None:
        from lingdrift.annotate.encoder import Encoder
        from lingdrift.annotate.tagger import Tagger
        from lingdrift.annotate.tagger_pool import TaggerPool

        folder = find_tagger(runtime.tagger)
        self.encoder = Encoder(encoder, runtime, revision=revision, fast=fast)
        self.tagger = Tagger(folder)
        self.fast = fast
        self.on_stage: Callable[[str, float], None] = lambda stage, seconds: None
        self.remembered_tokens = REMEMBERED_TOKENS
        processes = runtime.tagger_processes
        if processes is None:
            processes = min(8, usable_cpus() - 1) if self.encoder.network.device.type == "cuda" else 0
        self._taggers = TaggerPool(self.tagger, folder, processes)
        self._disk = None
        if runtime.cache:
            made_by = self.encoder.identity.model_dump(exclude={"name", "revision"}), self.tagger.identity
            self._disk = AnnotationCache(runtime.cache, f"{made_by} {self.encoder.network.description}")
        self._recent: OrderedDict[_Key, Annotation] = OrderedDict()
        self._recent_tokens = 0
        self._lock = threading.Lock()
        self._released = time.perf_counter()
        release_freed_memory()
        release_idle_threads()

    @cached_property
    def everything(self) -> Focus:
        """Every token that could be a content token, for when the lexicon is not yet known."""
        possible = self.encoder.tokenizer.possible_content(self.tagger.stop_words)
        return Focus(np.where(possible, 0, -1))

    def __call__(self, requests: Sequence[Request]) -> list[Annotation]:
        """An annotation may hold more than its request asked for."""
        with self._lock:
            keys = [(r.text, r.text_pair, ref(r.focus), r.pooled) for r in requests]
            unique = dict(zip(keys, requests, strict=True))
            found = {key: known for key, request in unique.items() if (known := self._recall(key, request))}
            if missing := [key for key in unique if key not in found]:
                todo = [unique[key] for key in missing]
                if self._disk:
                    todo = [Request(r.text, r.text_pair, self.everything, pooled=True) for r in todo]
                fresh = self._annotate(todo)
                if self._disk:
                    self._disk.put(todo, fresh)
                for key, annotation in zip(missing, fresh, strict=True):
                    found[key] = annotation
                    self._remember(key, annotation)
            return [found[key] for key in keys]

    def close(self) -> None:
        self._taggers.close()

    def _annotate(self, requests: Sequence[Request]) -> list[Annotation]:
        started = time.perf_counter()
        tagged = self._taggers.start([f"{r.text} {r.text_pair}" if r.text_pair else r.text for r in requests])
        tokens = self.encoder.tokenizer([(request.text, request.text_pair or None) for request in requests])
        encodings = self.encoder.encode(tokens, requests)
        encoded = time.perf_counter()
        words = tagged()
        self.on_stage("encode", encoded - started)
        self.on_stage("tag", time.perf_counter() - encoded)
        if encoded - self._released > _RELEASE_SECONDS:
            release_freed_memory()
            self._released = encoded
        return [Annotation(*parts) for parts in zip(words, tokens, encodings, strict=True)]

    def _recall(self, key: _Key, request: Request) -> Annotation | None:
        if key in self._recent:
            self._recent.move_to_end(key)
            return self._recent[key]
        return self._disk.get(request) if self._disk else None

    def _remember(self, key: _Key, annotation: Annotation) -> None:
        if annotation.encoding.vectors is not None or annotation.tokens.truncated:
            return  # too large to be worth keeping
        self._recent[key] = annotation
        self._recent_tokens += len(annotation.tokens.ids) + _TOKENS_PER_ENTRY
        while self._recent_tokens > self.remembered_tokens:
            self._recent_tokens -= len(self._recent.popitem(last=False)[1].tokens.ids) + _TOKENS_PER_ENTRY
