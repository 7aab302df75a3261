"""`lingdrift.analyze`"""

from __future__ import annotations

import html
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from lingdrift.analysis.rows import Rows
from lingdrift.building.options import Place
from lingdrift.errors import InputError
from lingdrift.evaluate.report import report_on
from lingdrift.evaluate.verdicts import verdicts_on
from lingdrift.examples.example import ALL
from lingdrift.examples.metadata import described, matches
from lingdrift.examples.result import Window
from lingdrift.formats.rows import Row
from lingdrift.formats.source import Data
from lingdrift.notebook import frames, plots
from lingdrift.notebook.extras import pd, require
from lingdrift.notebook.keywords import in_pythons_words, reworded
from lingdrift.notebook.run import AnyProfile, run_of
from lingdrift.profile.profile import Profile
from lingdrift.scoring.scorer import Scored
from lingdrift.views.pages import report_page
from lingdrift.views.rows import of_window
from lingdrift.window.threshold import Threshold

_PERIODS = (("min", 7200), ("h", 4 * 86_400), ("D", 180 * 86_400), ("W", float("inf")))  # and the longest span of each
_ROW_STEPS, _SHOWN = 10, 5


def analyze(profile: AnyProfile, data: Data, *, threshold: float | None = None, **keywords: Any) -> Analysis:
    """Score a DataFrame, an Arrow table, a dataset, a list or a file, once, and say how the model is doing on it.

    `profile` is a Profile, its folder, or a Scorer, whose models are then not loaded again. `keywords` are as for
    `build`: `model=`, `text_column=` and so on. Slices are sought among the columns named in `metadata=`; by default,
    among all that are no field of an example.
    """
    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError("`threshold` is from 0 to 1.")
    require("pandas")
    with in_pythons_words():
        run = run_of(profile, data, keywords)
        scored = run.scored(marks=True, every_column=keywords.get("metadata") is None)
        return Analysis(run.profile, data, run.source.name, scored, run.rows, threshold)


class Analysis:
    """`window` is all of the data as one Window. The tables are pandas DataFrames."""

    def __init__(
        self, profile: Profile, data: Data, name: str, scored: Iterable[tuple[Scored, Row]], count: int,
        threshold: float | None,
    ) -> None:  # fmt: skip
        self.profile, limit = profile, Threshold(threshold)
        self._rows, rows, results, times = Rows(profile.reader, limit), [], [], []

        def gathering() -> Iterator[Scored]:
            for each, row in scored:
                self._rows.add(each)
                rows.append(row)
                results.append(frames.of_result(each))
                times.append(each.example.timestamp)
                yield each

        self._report = report_on(profile, name, count, gathering(), keep_text=True, limit=limit)
        self.window: Window = self._rows.window()
        self.window.notes = list(map(reworded, self.window.notes))
        self.examples = frames.beside(frames.given(data, rows), results)
        self._times = pd.to_datetime(pd.Series(times, dtype=object), utc=True)
        self._slices = self._rows.slices().slices

    def likely_errors(self, count: int = 20) -> pd.DataFrame:
        """The rows of `examples` that the model most probably got wrong, each text once."""
        cases = self._rows.cases if self.profile.reader.calibration else []
        ranked: dict[int, int] = {}
        for at in sorted(range(len(cases)), key=lambda at: cases[at].p_correct):
            ranked.setdefault(cases[at].key, at)
        return self.examples.iloc[list(ranked.values())[:count]]

    def in_slice(self, number: int = 0) -> pd.DataFrame:
        """The rows of `examples` that are in that row of `slices`."""
        if not 0 <= number < len(self._slices):
            raise InputError(f"There is no slice {number}: {len(self._slices)} were found, and the first is 0.")
        where = self._slices[number].where
        return self.examples.iloc[[at for at, case in enumerate(self._rows.cases) if matches(where, case.fields)]]

    @cached_property
    def classes(self) -> pd.DataFrame:
        return frames.of_classes(self.window)

    @cached_property
    def slices(self) -> pd.DataFrame:
        """Most harmful first."""
        rows = [
            (described(own.where), own.examples, own.share, *frames.ends(own.accuracy), own.excess_errors, own.where)
            for own in self._slices
        ]
        columns = ["slice", "examples", "share", "accuracy", "lower", "upper", "excess_errors", "where"]
        return pd.DataFrame(rows, columns=columns)

    @cached_property
    def topics(self) -> pd.DataFrame:
        columns = ["words", "examples", "share", "confident", "trend", "predicted", "texts"]
        return pd.DataFrame(map(dict, self._report.segments[ALL].explanation.topics), columns=columns)

    @cached_property
    def alarms(self) -> pd.DataFrame:
        """The service's, with all of the data as their window."""
        topics = self._report.segments[ALL].explanation.topics
        verdicts = verdicts_on(self.window, self.profile.reader.watched(), topics)
        rows = [(kind, own.firing, own.severity, own.detail) for kind, own in verdicts.items()]
        return pd.DataFrame(rows, columns=["kind", "firing", "severity", "detail"]).set_index("kind")

    def by(self, column: str | Sequence[str] | None = None, *, period: str | None = None) -> pd.DataFrame:
        """A row of figures for each value of some columns of `examples`, for each `period` of time, or for both.

        `period` is as pandas names it: "h", "D", "W" or "M", in UTC. With neither it goes by time, or else by row.
        """
        names = [column] if isinstance(column, str) else list(column or ())
        if missing := [name for name in names if name not in self.examples]:
            raise InputError(f"There is no column {missing[0]!r}. There are: {', '.join(map(str, self.examples))}.")
        keys = [frames.grouping(self.examples[name].reset_index(drop=True)) for name in names]
        if period or not names:
            keys.append(self._periods(period))
        groups = pd.Series(range(len(self.examples))).groupby(keys, dropna=False, observed=True)
        rows = [of_window(self._rows.window(own.tolist(), classes=False)) for _, own in groups]
        return pd.DataFrame(rows, index=groups.size().index).astype({"observed_accuracy": float})

    def plot(self, by: str | None = None, *, period: str | None = None, ax: Any = None) -> Any:
        """Accuracy and its 90% band, over time or by a column. Returns matplotlib's Axes."""
        if by and period:
            raise InputError("Plot `by` a column or by `period`. `by()` gives a table of both.")
        return plots.accuracy(self.by(by, period=period), self.window, along=by is None, ax=ax)

    def to_html(self, path: Place | None = None) -> str:
        """The page that `lingdrift report --keep-text` writes. It quotes texts."""
        page = report_page(self._report)
        if path is not None:
            Path(path).write_text(page, encoding="utf-8")
        return page

    def __repr__(self) -> str:
        worst = f"; worst slice: {self._slices[0].summary}" if self._slices else ""
        return f"<Analysis of {self.window.in_brief()}{worst}>"

    def _repr_html_(self) -> str:
        tables = {
            "Alarms": self.alarms[self.alarms.firing.eq(True)].drop(columns="firing"),
            "Slices": self.slices.drop(columns="where"),
            "Classes with the most errors": self.classes.sort_values("missed", ascending=False),
            "New topics": self.topics[["words", "examples", "share", "confident"]],
        }
        parts = [f"<p><b>{html.escape(self.window.in_brief())}</b></p>"]
        parts += [f"<p>{html.escape(note)}</p>" for note in self.window.notes]
        for title, table in tables.items():
            if len(table):
                parts.append(f"<h4>{title}</h4>{table.head(_SHOWN).to_html(float_format='{:.3f}'.format)}")
        return "".join(parts)

    def _periods(self, period: str | None) -> pd.Series:
        if self._times.isna().all():
            if period:
                raise InputError("The data has no times. Name their column with `timestamp_column=`.")
            step = -(-len(self._times) // _ROW_STEPS)
            return pd.Series(range(len(self._times)), name="row") // step * step
        span = (self._times.max() - self._times.min()).total_seconds()
        period = period or next(name for name, longest in _PERIODS if span <= longest)
        try:
            return self._times.dt.tz_localize(None).dt.to_period(period).dt.start_time.rename("time")
        except ValueError as error:
            raise InputError(f'`period` is one such as "h", "D", "W" or "M", not {period!r}.') from error
