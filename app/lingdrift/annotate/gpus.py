"""Which GPU this process takes, and why it takes none.

torch can count a card that it cannot use, so each is tried with a real product before a model goes to it.
"""

import logging
import os
import random
import warnings
from collections.abc import Iterator
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

import torch
from filelock import BaseFileLock, FileLock, Timeout

from lingdrift.annotate.fetch import cache_folder

log = logging.getLogger(__name__)

_LEAST_FREE_MB = 700  # RoBERTa and a small batch
_MOST_PER_CARD = 64
_DRIVER = Path("/dev/nvidiactl")


class Choice(NamedTuple):
    device: torch.device | None
    reason: str | None = None  # why there is none; None on a machine that simply has no card
    claim: BaseFileLock | None = None  # held for as long as the process lives


@cache
def choose() -> Choice:
    """The working card that the fewest of our processes have taken. All of a process's models share it."""
    with warnings.catch_warnings(record=True) as caught:  # torch gives its reason only as a warning
        warnings.simplefilter("always")
        count = torch.cuda.device_count()
    if count == 0:
        if not _DRIVER.exists() or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
            return Choice(None)
        if torch.version.cuda is None:
            return Choice(None, f"torch {torch.__version__} was built without CUDA. Install a CUDA build.")
        return Choice(None, _explained(str(caught[0].message) if caught else "torch finds no card"))
    faults: dict[int, str] = {}
    # A program that has already chosen its card keeps it.
    chosen = torch.cuda.is_initialized() and torch.cuda.current_device()
    for index, claim in [(chosen, None)] if chosen else _least_taken(count):
        if index not in faults:
            if (found := fault(index)) is None:
                return Choice(torch.device("cuda", index), claim=claim)
            faults[index] = found
        if claim:
            claim.release()
        if len(faults) == count:
            break
    return Choice(None, " ".join(dict.fromkeys(faults.values())))


def _least_taken(count: int) -> Iterator[tuple[int, BaseFileLock | None]]:
    """Each card's first place, then each one's second, and so on.

    Places are file locks: workers that start together all see the same free memory, and a lock ends with its process.
    """
    folder = Path(os.environ.get("LINGDRIFT_GPU_LOCKS") or cache_folder() / "gpus")
    try:
        for place, index in product(range(_MOST_PER_CARD), range(count)) if count > 1 else ():
            folder.mkdir(parents=True, exist_ok=True)
            claim = FileLock(folder / f"{index}-{place}.lock", timeout=0, thread_local=False)
            try:
                claim.acquire()
            except Timeout:
                continue
            yield index, claim
    except OSError as error:
        log.warning("Taking a GPU at random (%s). Set LINGDRIFT_GPU_LOCKS to a folder that workers share.", error)
    yield from ((index, None) for index in random.SystemRandom().sample(range(count), count))


def fault(index: int) -> str | None:
    """Why this card cannot be used, if it cannot."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            capability, oldest = torch.cuda.get_device_capability(index), _oldest_capability()
            if capability < oldest:
                return (
                    f"{torch.cuda.get_device_name(index)} is too old for torch {torch.__version__}: its compute "
                    f"capability is {capability[0]}.{capability[1]}, not {oldest[0]}.{oldest[1]} or more. "
                    "Install a build of torch for an older CUDA."
                )
            if not _multiplies(torch.device("cuda", index)):
                return f"cuda:{index} gave a wrong answer to a test product."
            if (free := torch.cuda.mem_get_info(index)[0] // 10**6) < _LEAST_FREE_MB:
                return f"cuda:{index} has {free} MB free, and the encoder needs {_LEAST_FREE_MB}."
    except (RuntimeError, AssertionError, torch.cuda.DeferredCudaCallError) as error:
        return _explained(str(error))
    return None


def _multiplies(device: torch.device) -> bool:
    ones = torch.ones(8, 8, dtype=torch.float16, device=device)
    return (ones @ ones).sum().item() == 8**3


def _oldest_capability() -> tuple[int, int]:
    """The build's targets are named like sm_75, sm_90a or compute_120."""
    numbers = (int("".join(filter(str.isdigit, name))) for name in torch.cuda.get_arch_list() if "_" in name)
    return divmod(min(numbers, default=0), 10)


def _explained(message: str) -> str:
    if "driver" in message.lower() and ("too old" in message or "insufficient" in message):
        return (
            f"The NVIDIA driver is too old for torch {torch.__version__}, which was built for CUDA "
            f"{torch.version.cuda}. Update the driver, or install a build of torch for an older CUDA."
        )
    return f"CUDA does not work ({(message.strip().splitlines() or ['no reason given'])[0].rstrip('.')})."


def is_out_of_memory(error: BaseException) -> bool:
    """torch's allocator has an exception of its own. cuBLAS and the driver only say so."""
    signs = ("CUBLAS_STATUS_ALLOC_FAILED", "CUDA error: out of memory")
    return isinstance(error, torch.OutOfMemoryError) or any(sign in str(error) for sign in signs)
