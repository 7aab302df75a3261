"""Windows whose truth is known, and the tables that score them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from benchmarks.common import table
from benchmarks.suites import Suite, with_evidence
from lingdrift.estimate.calibration import LabelledPeriod
from lingdrift.estimate.evidence import Labelled
from lingdrift.evaluate.trial import Trial
from lingdrift.examples.result import Interval, Window
from lingdrift.monitor.alarms.kinds import KINDS, MAY_PAGE
from lingdrift.monitor.alarms.verdict import Verdict, Watched
from lingdrift.monitor.policy import Policy
from lingdrift.stats.sums import Terms
from lingdrift.window.constants import Constants
from lingdrift.window.reader import Reader

LABELS = 30  # of a period
FEWEST_TRUE = 30  # of a class in a window, for its figures to be scored


@dataclass(frozen=True)
class Case:
    """One target domain as one window."""

    suite: Suite
    target: str
    reader: Reader
    trial: Trial
    sums: Terms

    @classmethod
    def of(cls, suite: Suite, target: str, reader: Reader, rows: Labelled) -> "Case":
        trial = Trial(reader, rows)
        return cls(suite, target, reader, trial, trial.sums(np.ones(len(rows))))

    @property
    def rows(self) -> Labelled:
        return self.trial.rows

    @property
    def group(self) -> str:
        return self.suite.group(self.target)

    @cached_property
    def truth(self) -> float:
        return self.rows.accuracy

    @property
    def usual(self) -> float:
        return self.reader.validation_accuracy or 0.0

    @property
    def band(self) -> Interval:
        return self.reader.estimate(self.sums).band

    @cached_property
    def window(self) -> Window:
        return self.reader.window(self.sums)

    def using(self, constants: Constants, periods: Mapping[str, LabelledPeriod] | None = None) -> "Case":
        return replace(self, reader=self.reader._replace(constants=constants, periods=periods or {}))

    def labelled_sums(self, random: np.random.Generator) -> Terms:
        """Of a few random examples, with their labels."""
        return self.trial.sums_of(random.choice(len(self.rows), LABELS, replace=False), labels=True)


def cases_of(suites: Sequence[Suite], level: str = "everything") -> list[Case]:
    cases = []
    for suite in suites:
        reader = suite.reader(level if level in ("no judges", "format 1") else "everything")
        cases += [Case.of(suite, name, reader, with_evidence(rows, level)) for name, rows in suite.targets.items()]
    return cases


def verdicts(window: Window, reader: Reader) -> dict[str, Verdict]:
    """As the service would give them, with the default threshold, once the window is as full as its alarm needs."""
    watched = Watched(window, window, Policy(alarm_window="1h"), reader.watched())
    return {kind: judge(watched, None) for kind, judge in KINDS.items()}


def severity(window: Window, reader: Reader) -> str | None:
    """The worst of the alarms that are about the model's quality."""
    found = {each.severity for kind, each in verdicts(window, reader).items() if kind in (*MAY_PAGE, "unverified")}
    return next((name for name in ("page", "ticket") if name in found), None)


def interval_score(band: Interval, truth: float, miss_cost: float = 20) -> float:
    """Gneiting and Raftery (2007), for a 90% interval."""
    return band.upper - band.lower + miss_cost * max(0, band.lower - truth, truth - band.upper)


class Figures:
    """Values by row and family, shown as each family's mean and the mean of those."""

    def __init__(self) -> None:
        self._values: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))

    def add(self, family: str, values: Mapping[str, float]) -> None:
        for title, value in values.items():
            self._values[title][family].append(100 * float(value))

    def add_interval(self, family: str, name: str, interval: Interval, truth: float) -> None:
        figures = {
            "error": abs(interval.value - truth),
            "holds": interval.lower <= truth <= interval.upper,
            "width": interval.upper - interval.lower,
        }
        self.add(family, {f"{name}: {figure}": value for figure, value in figures.items()})

    def show(self, title: str) -> None:
        families, rows = list(dict.fromkeys(family for own in self._values.values() for family in own)), []
        for name, by_family in self._values.items():
            means = {family: np.mean(values) for family, values in by_family.items()}
            cells = [f"{means[family]:.1f}" if family in means else "" for family in families]
            rows.append([name, *cells, f"{np.mean(list(means.values())):.1f}"])
        table(title, ["", *families, "Mean"], rows)
