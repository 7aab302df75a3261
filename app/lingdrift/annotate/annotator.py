"""The tagger and the encoder as one step: each example goes through each of them once."""

import logging
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import takewhile
from weakref import ref

import numpy as np

from lingdrift.annotate.annotation import Annotation, Request, TokenFocus
from lingdrift.annotate.cache import annotation_cache
from lingdrift.annotate.fetch import find_tagger
from lingdrift.annotate.language import ENGLISH, identify
from lingdrift.annotate.leftovers import release_freed_memory, release_idle_threads, without_collecting
from lingdrift.annotate.long_texts import in_windows
from lingdrift.annotate.options import DEFAULT_ENCODER, EncoderIdentity, Runtime
from lingdrift.annotate.presets import choose_preset
from lingdrift.annotate.sentences import DEFAULT_SENTENCE_ENCODER, SentenceEncoder
from lingdrift.annotate.splitter import Splitter
from lingdrift.errors import ModelError, ProfileError

log = logging.getLogger(__name__)

REMEMBERED_TOKENS = 60_000  # about 8 MB
_TOKENS_PER_ENTRY = 50  # what an entry costs besides its tokens
_RELEASE_SECONDS = 2.0  # batches of varied sizes fragment the heap
_Key = tuple[str, str | None, "ref[TokenFocus]", bool, EncoderIdentity | None, bool]


class Annotator:
    """Safe to share between threads, which take turns."""

    @without_collecting()
    def __init__(
        self,
        encoder: str,
        runtime: Runtime,
        *,
        revision: str | None = None,
        fast: bool = False,
        preset: str | None = None,
        language: str = ENGLISH,
        tagged: bool = True,
        beside: "Annotator | None" = None,
    ) -> None:
        """The preset says how `encoder` is run. Unless `tagged`, words are split by rule and have no part of speech.

        `beside` has already loaded this encoder. The two then share it, and take turns.
        """
        from lingdrift.annotate.encoder import Encoder
        from lingdrift.annotate.tagger import Tagger
        from lingdrift.annotate.tagger_pool import TaggerPool, default_processes

        self.preset = choose_preset(preset, fast=fast)
        self.fast, self._runtime = self.preset.fast, runtime
        folder = find_tagger(runtime.tagger, language) if tagged else None
        load = partial(Encoder, encoder, runtime, revision=revision, fast=self.fast, quantised=self.preset.quantised)
        self.encoder: Encoder = beside.encoder if beside else load()
        self.tagger = Tagger(folder) if folder else Splitter(language)
        self._sentence_encoders: dict[str, SentenceEncoder] = {}  # by fingerprint
        self.on_stage: Callable[[str, float], None] = lambda stage, seconds: None
        self.remembered_tokens = REMEMBERED_TOKENS
        processes = runtime.tagger_processes
        if processes is None:
            processes = default_processes(self.encoder.network.device)
        self._taggers = TaggerPool(self.tagger, folder, processes)
        self._disk = None
        if runtime.cache:
            made_by = self.encoder.identity.model_dump(exclude={"name", "revision"}), self.tagger.identity
            self._disk = annotation_cache(runtime.cache, f"{made_by} {self.encoder.network.description}")
        self._recent: OrderedDict[_Key, Annotation] = OrderedDict()
        self._recent_tokens = 0
        self._lock: threading.Lock = beside._lock if beside else threading.Lock()
        self._released = time.perf_counter()
        release_freed_memory()
        release_idle_threads()

    @cached_property
    def everything(self) -> TokenFocus:
        """Every token that could be a content token, for when the lexicon is not yet known."""
        possible = self.encoder.tokenizer.possible_content(self.tagger.stop_words)
        return TokenFocus(np.where(possible, 0, -1))

    @cached_property
    def sentence_encoder(self) -> EncoderIdentity:
        """The one for a new profile. Whoever names an encoder is asked to fetch no other."""
        if (named := self._runtime.sentence_encoder) == self.encoder.identity.name:
            return self.encoder.identity
        if named:
            return self._load_sentence_encoder(named, None)
        if self.encoder.identity.name == DEFAULT_ENCODER:
            try:
                return self._load_sentence_encoder(DEFAULT_SENTENCE_ENCODER, None)
            except ModelError as error:
                log.warning("Measuring novelty with the main encoder, which is less sharp. %s", error)
        return self.encoder.identity

    def prepare(self, wanted: EncoderIdentity | None, owner: str) -> None:
        """Load the sentence encoder that a profile was built with. `owner` is what a refusal calls that profile."""
        if wanted is None or self._is_main(wanted) or wanted.fingerprint in self._sentence_encoders:
            return
        name = self._runtime.sentence_encoder or wanted.name
        try:
            found = self._load_sentence_encoder(name, wanted.revision if name == wanted.name else None)
        except ModelError as error:
            raise ModelError(
                f"{owner} needs its sentence encoder, which --sentence-encoder can name. {error}"
            ) from error
        if not found.same_as(wanted):
            raise ProfileError(
                f"{owner} was built with the sentence encoder {wanted.name} ({wanted.fingerprint[:8]}), and this is "
                f"{found.name} ({found.fingerprint[:8]}). Point --sentence-encoder at the original, or build it again."
            )

    def __call__(self, requests: Sequence[Request]) -> list[Annotation]:
        """An annotation may hold more than its request asked for."""
        with self._lock:
            return in_windows(requests, self.encoder.tokenizer, self._recalled_or_annotated)

    def close(self) -> None:
        self._taggers.close()

    def _recalled_or_annotated(self, requests: Sequence[Request]) -> list[Annotation]:
        keys = [(r.text, r.text_pair, ref(r.focus), r.pooled, r.sentence_encoder, r.by_token) for r in requests]
        found = {key: self._recent[key] for key in keys if key in self._recent}
        for key in found:
            self._recent.move_to_end(key)
        if missing := {key: request for key, request in zip(keys, requests, strict=True) if key not in found}:
            todo = list(missing.values())
            annotations = self._through_disk(todo) if self._disk else self._annotate(todo)
            for key, annotation in zip(missing, self._with_sentences(todo, annotations), strict=True):
                found[key] = annotation
                self._remember(key, annotation)
        return [found[key] for key in keys]

    def _annotate(self, requests: Sequence[Request]) -> list[Annotation]:
        started = time.perf_counter()
        texts = [f"{r.text} {r.text_pair}" if r.text_pair else r.text for r in requests]
        tagged = self._taggers.start(texts)
        tokens = self.encoder.tokenizer([(request.text, request.text_pair or None) for request in requests])
        encodings = self.encoder.encode(tokens, requests)
        encoded = time.perf_counter()
        for text in takewhile(lambda _: self._taggers.working, texts):
            identify(text)  # it is remembered, and scoring asks for it next
        words = tagged()
        self.on_stage("encode", encoded - started)
        self.on_stage("tag", time.perf_counter() - encoded)
        if encoded - self._released > _RELEASE_SECONDS:
            release_freed_memory()
            self._released = encoded
        return [Annotation(*parts) for parts in zip(words, tokens, encodings, strict=True)]

    def _through_disk(self, requests: Sequence[Request]) -> list[Annotation]:
        assert self._disk is not None
        stored = [self._disk.get(request) for request in requests]
        missing = [index for index, known in enumerate(stored) if not self._answers(known, requests[index])]
        if whole := [self._for_disk(requests[index], stored[index]) for index in missing]:
            self._disk.put(whole, fresh := self._annotate(whole))
            for index, annotation in zip(missing, fresh, strict=True):
                stored[index] = annotation
        return [annotation for annotation in stored if annotation]

    def _answers(self, known: Annotation | None, request: Request) -> bool:
        return not (
            known is None
            or (self._is_main(request.sentence_encoder) and known.encoding.sentence is None)
            or (request.by_token and known.encoding.by_token is None)
        )

    def _for_disk(self, request: Request, known: Annotation | None) -> Request:
        """All that any profile could ask for, and whatever the entry that it replaces held."""
        if known and known.encoding.sentence is not None:
            request = replace(request, sentence_encoder=self.encoder.identity)
        by_token = request.by_token or bool(known and known.encoding.by_token is not None)
        return replace(request, focus=self.everything, pooled=True, by_token=by_token)

    def _with_sentences(self, requests: Sequence[Request], annotations: list[Annotation]) -> list[Annotation]:
        started = time.perf_counter()
        others = {r.sentence_encoder for r in requests if r.sentence_encoder and not self._is_main(r.sentence_encoder)}
        for identity in others:
            own = [index for index, request in enumerate(requests) if request.sentence_encoder == identity]
            vectors = self._sentence_encoders[identity.fingerprint]([requests[index] for index in own])
            for index, vector in zip(own, vectors, strict=True):
                encoding = replace(annotations[index].encoding, sentence=vector)
                annotations[index] = replace(annotations[index], encoding=encoding)
        if others:
            self.on_stage("encode_sentences", time.perf_counter() - started)
        return annotations

    def _is_main(self, identity: EncoderIdentity | None) -> bool:
        return identity is not None and identity.same_as(self.encoder.identity)

    def _load_sentence_encoder(self, name: str, revision: str | None) -> EncoderIdentity:
        encoder = SentenceEncoder(name, self._runtime, revision)
        with self._lock:
            return self._sentence_encoders.setdefault(encoder.identity.fingerprint, encoder).identity

    def _remember(self, key: _Key, annotation: Annotation) -> None:
        encoding = annotation.encoding
        if encoding.vectors is not None or encoding.by_token is not None or annotation.tokens.truncated:
            return  # too large to be worth keeping
        self._recent[key] = annotation
        self._recent_tokens += len(annotation.tokens.ids) + _TOKENS_PER_ENTRY
        while self._recent_tokens > self.remembered_tokens:
            self._recent_tokens -= len(self._recent.popitem(last=False)[1].tokens.ids) + _TOKENS_PER_ENTRY
