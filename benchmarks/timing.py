"""Ratios measured in one run: the contestants take turns, so a slow minute slows them all."""

import time
from collections.abc import Callable, Mapping
from statistics import median


class Race:
    def __init__(
        self,
        contestants: Mapping[str, Callable[[int], object]],
        rounds: int,
        clock: Callable[[], float] = time.perf_counter,
    ) -> None:
        """Each is called with the round's number. Round 0 warms up and is not kept."""
        self.seconds: dict[str, list[float]] = {name: [] for name in contestants}
        for number in range(rounds + 1):
            for name, run in contestants.items():
                time.sleep(0.05)  # the last runtime's threads stop spinning
                started = clock()
                run(number)
                if number:
                    self.seconds[name].append(clock() - started)

    def rate(self, name: str, work: float) -> float:
        return work / median(self.seconds[name])

    def ratio(self, name: str, other: str) -> float:
        """How many times as fast as the other: the median over the rounds."""
        return median(b / a for a, b in zip(self.seconds[name], self.seconds[other], strict=True))
