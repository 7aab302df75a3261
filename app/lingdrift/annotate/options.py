"""Which models, which a profile records; and how to run them, which it does not."""

import math
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

DEFAULT_ENCODER = "FacebookAI/roberta-base"
Precision = Literal["auto", "fp32", "bf16", "fp16", "int8", "reference"]


class EncoderIdentity(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    revision: str | None = None
    fingerprint: str  # of the weights and the vocabulary, so that a moved copy is still the same encoder
    layers: int  # how many are run
    probe_layer: int

    def same_as(self, other: "EncoderIdentity") -> bool:
        return (self.fingerprint, self.layers) == (other.fingerprint, other.layers)


class TaggerIdentity(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    version: str
    components: tuple[str, ...]


@dataclass(frozen=True)
class Runtime:
    """How and where the models run. No choice here moves a drift score by more than rounding."""

    device: str = "auto"
    precision: Precision = "auto"
    threads: int | None = None
    tagger_processes: int | None = None
    encoder: str | None = None  # a name or folder; for an existing profile, where its encoder now is
    tagger: Path | None = None
    cache: Path | None = None  # keep annotations here between runs
    sentence_encoder: str | None = None  # as `encoder`, for the one that novelty is measured with


def usable_cpus(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """The CPUs this process may use. In a container, more threads than its quota only stall each other."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        try:
            quota, period = map(int, " ".join((cgroup / name).read_text() for name in files).split())
        except (OSError, ValueError):
            continue
        if quota > 0:
            return max(1, min(cpus, math.floor(quota / period)))
    return cpus


def free_memory_mb(cgroup: Path = Path("/sys/fs/cgroup"), meminfo: Path = Path("/proc/meminfo")) -> float:
    """What this process could still take: the machine's, or less in a container. Infinite where it is not known."""
    free = math.inf
    with suppress(OSError, KeyError):
        free = _counters(meminfo)["MemAvailable:"] * 1024
    for folder, limit, used, cached in (
        (cgroup, "memory.max", "memory.current", "inactive_file"),
        (cgroup / "memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
    ):
        with suppress(OSError, ValueError):  # no such limit
            room = int((folder / limit).read_text()) - int((folder / used).read_text())
            free = min(free, room + _counters(folder / "memory.stat").get(cached, 0))
    return max(0, free) / 1e6


def _counters(path: Path) -> dict[str, int]:
    return {name: int(value) for name, value, *_ in map(str.split, path.read_text().splitlines())}
