"""The flags that say where and how the models run. `Runtime` declares them."""

from dataclasses import dataclass, field
from pathlib import Path

from lingdrift.annotate.options import Runtime


@dataclass(frozen=True)
class OfflineHardware(Runtime):
    def runtime(self) -> Runtime:
        return Runtime(**vars(self))


@dataclass(frozen=True)
class Hardware(OfflineHardware):
    """For commands that see live traffic, whose words must not pile up on disk."""

    cache: Path | None = field(default=None, metadata={"flag": False})
