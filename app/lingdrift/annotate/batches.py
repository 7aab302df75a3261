"""Batches of a bounded number of tokens, which shrink when memory runs out and grow back when it is free again."""

import logging
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import torch

from lingdrift.annotate.architectures import NARROW
from lingdrift.annotate.gpus import is_out_of_memory
from lingdrift.errors import ModelError

log = logging.getLogger(__name__)

CPU_BATCH_TOKENS = 1024  # its activations stay in the processor's caches
_GPU_BATCH_TOKENS = 32_768
PATIENCE, _MOST_PATIENCE = 16, 256  # batches
_Result = TypeVar("_Result")


def most_tokens(device: torch.device, width: int, threads: int) -> int:
    """A narrow encoder on a few cores is as quick with half, and its activations are much of its memory."""
    if device.type == "cuda":
        return _GPU_BATCH_TOKENS
    return CPU_BATCH_TOKENS // 2 if width <= NARROW and threads <= 4 else CPU_BATCH_TOKENS


class Batches:
    def __init__(self, most_tokens: int) -> None:
        self.most_tokens = self.tokens = most_tokens
        self._patience, self._successes, self._just_grew = PATIENCE, 0, False

    def map(self, lengths: Sequence[int], run: Callable[[list[int]], list[_Result]]) -> list[_Result]:
        """`run` takes the indices of one batch. The results are in the order of `lengths`."""
        results: dict[int, _Result] = {}
        for batch in self._planned(lengths):
            results.update(zip(batch, self._run_or_split(lengths, batch, run), strict=True))
        return [results[index] for index in range(len(lengths))]

    def _planned(self, lengths: Sequence[int]) -> Iterator[list[int]]:
        """Like lengths together, for the routes that pad or attend one length at a time."""
        left = sum(lengths)
        batch: list[int] = []
        size = 0
        for index in sorted(range(len(lengths)), key=lengths.__getitem__):
            # A small remainder rides along, for it would run at a fraction of the speed alone.
            if batch and size + lengths[index] > self.tokens and size + left > 1.25 * self.tokens:
                yield batch
                batch, size = [], 0
            batch.append(index)
            size, left = size + lengths[index], left - lengths[index]
        if batch:
            yield batch

    def _run_or_split(
        self, lengths: Sequence[int], batch: list[int], run: Callable[[list[int]], list[_Result]]
    ) -> list[_Result]:
        try:
            results = run(batch)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            if len(batch) == 1:
                raise ModelError("The GPU has no memory for one example. Free some, or pass --device cpu.") from error
        else:
            self._succeeded()
            return results
        # Outside the handler, whose traceback holds on to the failed attempt's tensors.
        self._failed(sum(lengths[index] for index in batch))
        half = len(batch) // 2
        return [*self._run_or_split(lengths, batch[:half], run), *self._run_or_split(lengths, batch[half:], run)]

    def _succeeded(self) -> None:
        self._successes += 1
        if self._successes < self._patience:
            return
        if self._just_grew:  # and it held
            self._patience = PATIENCE
        self._successes, self._just_grew = 0, self.tokens < self.most_tokens
        if self._just_grew:
            self.tokens = min(self.most_tokens, 2 * self.tokens)
            log.info("Batches are back up to %d tokens.", self.tokens)

    def _failed(self, tokens: int) -> None:
        if self._just_grew:  # the memory is still taken, so the next try waits longer
            self._patience = min(_MOST_PATIENCE, 2 * self._patience)
        self.tokens, self._successes, self._just_grew = min(self.tokens, max(1, tokens // 2)), 0, False
        log.warning("Out of memory; batches are at most %d tokens for now.", self.tokens)
        torch.cuda.empty_cache()
