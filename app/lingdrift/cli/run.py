"""From a command's flags to the run of its files through a profile."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

import lingdrift
from lingdrift.cli.hardware import OfflineHardware
from lingdrift.cli.method import PredictionFlags
from lingdrift.cli.options import ReadFlags, profile_folder

if TYPE_CHECKING:
    from lingdrift.evaluate.run import Run


def run_of(
    profile: Path,
    files: list[Path],
    predictions: PredictionFlags,
    reading: ReadFlags,
    hardware: OfflineHardware,
    wanted: Collection[str] = (),
    *,
    strict: bool = False,
) -> "Run":
    from lingdrift.evaluate.run import Run

    loaded, options = lingdrift.Profile.load(profile_folder(profile)), predictions.options(reading)
    return Run(loaded, files, options, hardware.runtime(), wanted=wanted, strict=strict)
