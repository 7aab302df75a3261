"""Commands that hold files against a profile."""

import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import lingdrift
from lingdrift.cli.hardware import OfflineHardware
from lingdrift.cli.method import Predictions
from lingdrift.cli.options import FilesArgument, ProfileArgument, Reading, profile_folder
from lingdrift.cli.printing import check_writable, print_backtest, write
from lingdrift.cli.profiles import Json
from lingdrift.cli.program import option

if TYPE_CHECKING:
    from lingdrift.scoring.scorer import Scored


class _Run:
    """A profile and a file whose rows have all been checked."""

    def __init__(
        self, profile: Path, files: list[Path], predictions: Predictions, reading: Reading, hardware: OfflineHardware
    ) -> None:
        from lingdrift.annotate.classifier import Classifier
        from lingdrift.building.scan import Census

        self.profile, self._runtime = lingdrift.Profile.load(profile_folder(profile)), hardware.runtime()
        task, recipe = predictions.options(reading).applied_to(self.profile.task), self.profile.manifest.recipe
        task.check()
        recipe.positive_class, recipe.decision_threshold = task.positive_class, task.threshold
        self.source = lingdrift.Source(files, reading.options(), ignore=("timestamp", "segment", "profile", "record"))
        self._classifier = Classifier.if_named(predictions.model, self._runtime)
        recipe.class_map = self.profile.known_names(self.source.class_names) | dict(task.class_map)
        census = Census(self.source, self.profile.task, self._classifier)
        census.require_known(self.profile.manifest.classes)
        self.source.require_named_columns()
        self.rows = census.rows

    def scored(
        self, *, explain: bool = False, baselines: bool = False, marks: bool = False
    ) -> Iterator[list["Scored"]]:
        from lingdrift.scoring.progress import chunks, tracked
        from lingdrift.scoring.scorer import annotator_for

        with closing(annotator_for(self.profile.manifest.recipe, self._runtime, self.profile.name)) as annotator:
            scorer, number = lingdrift.Scorer(self.profile, annotator), 0
            for chunk in tracked(chunks(self.source), self.rows, "Scoring"):
                for example in chunk:
                    number += 1
                    example.id = example.id or str(number)
                    example.explain |= explain
                    example.baselines |= baselines
                yield scorer.observe(self._classifier(chunk) if self._classifier else chunk, marks=marks)


def score(
    profile: ProfileArgument,
    files: FilesArgument,
    predictions: Predictions,
    reading: Reading,
    hardware: OfflineHardware,
    summary: Annotated[Path | None, option("summary", "Write all the rows as one window to this JSON file.")] = None,
    explain: Annotated[bool, option("explain", "Add the words behind each score.")] = False,
    baselines: Annotated[bool, option("baselines", "Add the paper's comparison metrics.")] = False,
) -> None:
    """Score a file: one JSON result a line on stdout, in input order."""
    from lingdrift.scoring.scorer import Total

    check_writable(summary, files)
    run, total = _Run(profile, files, predictions, reading, hardware), Total()
    for batch in run.scored(explain=explain, baselines=baselines):
        sys.stdout.buffer.write("".join(each.result.model_dump_json() + "\n" for each in batch).encode())
        sys.stdout.buffer.flush()
        total.add(batch)
    if summary:
        write(summary, run.profile.gauge.window(total.sums).model_dump_json(indent=2) + "\n")


def report(
    profile: ProfileArgument,
    files: FilesArgument,
    out: Annotated[Path, option("out", "The HTML file to write.")],
    predictions: Predictions,
    reading: Reading,
    hardware: OfflineHardware,
    keep_text: Annotated[bool, option("keep_text", "Show example texts in the report.")] = False,
) -> None:
    """Write a file's drift, and why, as one self-contained HTML page."""
    from lingdrift.views.pages import report_page
    from lingdrift.views.report import report_on

    check_writable(out, files)
    run = _Run(profile, files, predictions, reading, hardware)
    scored = (each for batch in run.scored(marks=True) for each in batch)
    write(out, report_page(report_on(run.profile, run.source.name, run.rows, scored, keep_text=keep_text)))
    print(f"Wrote {out}", file=sys.stderr)


def backtest(
    profile: ProfileArgument,
    files: FilesArgument,
    predictions: Predictions,
    reading: Reading,
    hardware: OfflineHardware,
    json: Json = False,
    html: Annotated[Path | None, option("html", "Also write a page with ROC, calibration and error plots.")] = None,
) -> None:
    """Hold every estimator against the truth. Each labelled file is one domain."""
    from lingdrift.formats.files import expand
    from lingdrift.views.pages import backtest_page

    check_writable(html, files)
    domains = [file for path in files for file in ([path] if str(path) == "-" else expand(path))]
    options = predictions.options(reading)
    result = lingdrift.backtest(profile_folder(profile), domains, options=options, runtime=hardware.runtime())
    if html:
        write(html, backtest_page(result))
    if json:
        print(result.model_dump_json(indent=2))
    else:
        print_backtest(result)
