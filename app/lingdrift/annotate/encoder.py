"""From tokens to unit vectors and pooled features, in batches that suit the device."""

import hashlib
import json
import logging
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import torch
from safetensors import SafetensorError
from torch import Tensor
from torch.nn import functional

from lingdrift.annotate import packed
from lingdrift.annotate.annotation import MAX_ITEMS, Encoding, Floats, Request, TokenFocus, Tokens
from lingdrift.annotate.batches import CPU_BATCH_TOKENS, Batches, most_tokens
from lingdrift.annotate.cores import FREE_CORES
from lingdrift.annotate.fetch import find_hub_model
from lingdrift.annotate.gpus import is_out_of_memory
from lingdrift.annotate.hardware import choose_device, choose_dtype, choose_threads
from lingdrift.annotate.network import Network
from lingdrift.annotate.options import EncoderIdentity, Precision, Runtime
from lingdrift.annotate.reference import Transformers
from lingdrift.annotate.tokenizer import Tokenizer
from lingdrift.errors import ModelError

log = logging.getLogger(__name__)

LEAST_INT8_COSINE = 0.998  # the presets' encoders pass 0.999
_Result = TypeVar("_Result")


class Encoder:
    """One caller at a time."""

    def __init__(
        self,
        name: str,
        runtime: Runtime,
        *,
        revision: str | None = None,
        fast: bool = False,
        quantised: bool = False,
        max_tokens: int = MAX_ITEMS,
    ) -> None:
        """`quantised` makes int8 the automatic precision where it runs; `fast` also leaves out the top layers."""
        folder, revision = find_hub_model(name, revision)
        device = choose_device(runtime.device)
        dtype = choose_dtype(runtime.precision, device, quantised=fast or quantised)
        self.threads, self._threads_fixed = choose_threads(runtime.threads), bool(runtime.threads)
        torch.set_num_threads(self._threads_now())
        try:
            config = json.loads((folder / "config.json").read_text())
            depth = config.get("num_hidden_layers") or config.get("n_layers") or config["n_layer"]
            # Two thirds of the way up, a probe transfers between domains better than at the top.
            middle = max(1, round(depth * 2 / 3))
            layers = middle if fast else depth
            self.tokenizer = Tokenizer(folder, config, max_tokens, parallel=device.type == "cuda")
            self.network: Network
            if runtime.precision != "reference" and packed.supports(config, folder):
                load = partial(packed.Packed, folder, config, self.tokenizer, layers, middle, device)
                self.network = _faithful(load, dtype, runtime.precision, name)
            else:
                self.network = Transformers(folder, layers, middle, device)
        except (OSError, ValueError, KeyError, SafetensorError) as error:
            raise ModelError(
                f"The encoder '{name}' does not load ({error}). Name a Hugging Face encoder such as RoBERTa or BERT; "
                f"if the download is damaged, delete {folder}."
            ) from error
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            raise ModelError(f"The GPU has no memory for '{name}'. Free some, or pass --device cpu.") from error
        self.identity = EncoderIdentity(
            name=name if revision else str(folder.resolve()),
            revision=revision,
            fingerprint=_fingerprint(folder, self.tokenizer),
            layers=layers,
            probe_layer=middle,
        )
        self.batches = Batches(most_tokens(device, config.get("hidden_size", 768), self.threads))
        self._means: WeakKeyDictionary[TokenFocus, Tensor] = WeakKeyDictionary()

    @property
    def batch_tokens(self) -> int:
        """How much is worth handing over at once."""
        return max(CPU_BATCH_TOKENS, self.batches.tokens)

    def encode(self, tokens: Sequence[Tokens], requests: Sequence[Request]) -> list[Encoding]:
        return self._in_batches(tokens, lambda own: self._encode([tokens[i] for i in own], [requests[i] for i in own]))

    def sentence_vectors(self, texts: Sequence[tuple[str, str | None]]) -> list[Floats]:
        """The last layer's mean over all tokens, at unit length, as sentence-transformers computes it."""
        tokens = self.tokenizer(texts)

        def run(own: list[int]) -> list[Floats]:
            lengths = [len(tokens[i].ids) for i in own]
            rows = torch.arange(sum(lengths), device=self.network.device)
            return _unit_means(self.network.forward([tokens[i] for i in own], rows).last, lengths)

        return self._in_batches(tokens, run)

    @torch.inference_mode()
    def _in_batches(self, tokens: Sequence[Tokens], run: Callable[[list[int]], list[_Result]]) -> list[_Result]:
        """`run` takes the indices of one batch. The results are in the order of `tokens`."""
        if torch.get_num_threads() != (threads := self._threads_now()):  # the setting belongs to the calling thread
            torch.set_num_threads(threads)
        return self.batches.map([len(sequence.ids) for sequence in tokens], run)

    def _threads_now(self) -> int:
        return self.threads if self._threads_fixed else FREE_CORES.up_to(self.threads)

    def _encode(self, tokens: list[Tokens], requests: list[Request]) -> list[Encoding]:
        device = self.network.device
        lengths = [len(sequence.ids) for sequence in tokens]
        starts = [0, *accumulate(lengths)]
        positions = [np.flatnonzero(r.focus.rows[t.ids] >= 0) for t, r in zip(tokens, requests, strict=True)]
        rows = np.concatenate([chosen + start for chosen, start in zip(positions, starts, strict=False)])
        in_focus = torch.from_numpy(rows).to(device)
        pooled = any(request.pooled for request in requests)
        own = [bool(r.sentence_encoder and r.sentence_encoder.same_as(self.identity)) for r in requests]
        whole = pooled or any(own)  # else the last layer is finished only for the tokens in focus
        middle, last, below = self.network.forward(
            tokens, torch.arange(starts[-1], device=device) if whole else in_focus
        )

        bounds = [0, *accumulate(map(len, positions))]
        unit = functional.normalize(last[in_focus].float() + below[in_focus] if whole else last.float() + below, dim=1)
        features = _segment_means(middle.float(), lengths)
        means = _segment_means((last.float() + below) / 2, lengths) if pooled else None
        sentences = _unit_means(last, lengths) if any(own) else []
        vectors = unit.cpu().numpy() if any(request.focus.means is None for request in requests) else None
        cosines = self._cosines(unit, tokens, requests, positions)
        encodings = []
        for index, request in enumerate(requests):
            part = slice(bounds[index], bounds[index + 1])
            reduced = request.focus.means is not None
            encodings.append(
                Encoding(
                    positions=positions[index],
                    vectors=None if reduced or vectors is None else vectors[part],
                    cosines=cosines[part].copy() if reduced else None,
                    features=features[index].copy(),
                    pooled=means[index].copy() if means is not None and request.pooled else None,
                    sentence=sentences[index] if own[index] else None,
                    by_token=_halved(middle[starts[index] : starts[index + 1]]) if request.by_token else None,
                )
            )
        return encodings

    def _cosines(
        self, unit: Tensor, tokens: list[Tokens], requests: list[Request], positions: list[np.ndarray]
    ) -> np.ndarray:
        """Each unit vector's dot product with its token's mean, so that one number a token leaves the device."""
        cosines = unit.new_zeros(len(unit))
        ids = np.concatenate([sequence.ids[chosen] for sequence, chosen in zip(tokens, positions, strict=True)])
        counts = [len(chosen) for chosen in positions]
        for focus in {request.focus for request in requests}:
            if focus.means is not None:
                if focus not in self._means:
                    self._means[focus] = torch.from_numpy(focus.means).to(unit.device)
                own = np.flatnonzero(np.repeat([request.focus is focus for request in requests], counts))
                index, rows = (torch.from_numpy(a).to(unit.device) for a in (own, focus.rows[ids[own]]))
                cosines[index] = torch.linalg.vecdot(unit[index], self._means[focus][rows].float())
        return cosines.cpu().numpy()


def _faithful(
    load: Callable[[torch.dtype], packed.Packed], dtype: torch.dtype, asked: Precision, name: str
) -> packed.Packed:
    """int8 suits some weights less than others, and a user may name any encoder."""
    network = load(dtype)
    if network.int8_cosine is None or network.int8_cosine >= LEAST_INT8_COSINE:
        return network
    outcome = "so it runs in floating point" if asked == "auto" else "which may read as drift. Leave out --precision"
    log.warning("int8 moves the vectors of %s to a cosine of %.4f, %s.", name, network.int8_cosine, outcome)
    return load(choose_dtype(asked, network.device)) if asked == "auto" else network


def _halved(rows: Tensor) -> np.ndarray:
    return rows.to("cpu", torch.float16, copy=True).numpy()


def _segment_means(rows: Tensor, lengths: list[int]) -> np.ndarray:
    counts = torch.tensor(lengths, device=rows.device)
    sums = rows.new_zeros(len(lengths), rows.shape[1]).index_add_(0, torch.repeat_interleave(counts), rows)
    return (sums / counts[:, None]).cpu().numpy()


def _unit_means(rows: Tensor, lengths: list[int]) -> list[Floats]:
    means = _segment_means(rows.float(), lengths)
    return [row.copy() for row in means / np.linalg.norm(means, axis=1, keepdims=True)]


def _fingerprint(folder: Path, tokenizer: Tokenizer) -> str:
    """Samples of the weights are enough: training changes all of them."""
    digest = hashlib.sha256(tokenizer.vocabulary_json())
    for path in sorted(folder.glob("*.safetensors")) or sorted(folder.glob("pytorch_model*.bin")):
        size = path.stat().st_size
        with path.open("rb") as file:
            for offset in range(0, size, max(4096, size // 256)):
                file.seek(offset)
                digest.update(file.read(4096))
    return digest.hexdigest()[:32]
