"""`lingdrift compare`"""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lingdrift.cli.hardware import OfflineHardware
from lingdrift.cli.method import PredictionFlags
from lingdrift.cli.options import ReadFlags
from lingdrift.cli.printing import as_table, console
from lingdrift.cli.profiles import Json
from lingdrift.cli.program import option
from lingdrift.cli.remote import Remote, VersionFlags
from lingdrift.cli.run import run_of
from lingdrift.errors import InputError
from lingdrift.examples.targets import Span, Target, items_in

if TYPE_CHECKING:
    from lingdrift.analysis.comparison import Comparison, Disagreement
    from lingdrift.evaluate.run import Run

_CLASSES_SHOWN = 12
_FILES = (
    "The baseline's predictions and the candidate's; or one file with `model_version`. Without any, ask the service."
)


def compare(
    versions: VersionFlags,
    service: Remote,
    predictions: PredictionFlags,
    reading: ReadFlags,
    hardware: OfflineHardware,
    profile: Annotated[Path | None, typer.Argument(help="A profile's folder or name.", show_default=False)] = None,
    files: Annotated[list[Path] | None, typer.Argument(help=_FILES, show_default=False)] = None,
    count: Annotated[int, option("count", "Disagreements to list.", min=0)] = 10,
    json: Json = False,
) -> None:
    """Say which of two model versions is the better, from a service or from files."""
    from lingdrift.analysis.comparison import Comparison

    if profile and files:
        if service.chosen:
            raise InputError(f"--{min(service.chosen)} is for a service. Files are compared whole.")
        if predictions.model:
            raise InputError("--model would replace both versions' predictions. Put each one's in a file.")
        found = _of_files(files, lambda file: run_of(profile, [file], predictions, reading, hardware), versions, count)
    else:
        with service.asking(profile.name if profile else None, "compare", {"count": count, **dict(versions)}) as asked:
            found = Comparison.model_validate(asked[0].call(asked[1]))
    if found.baseline is None:
        raise InputError(found.verdict)
    if json:
        print(found.model_dump_json(indent=2))
    else:
        _print(found)


def _of_files(files: list[Path], start: Callable[[Path], "Run"], versions: VersionFlags, count: int) -> "Comparison":
    """Of two files, --baseline and --candidate are only names."""
    from lingdrift.analysis.scored_versions import compare_scored

    if len(files) > 2:
        raise InputError("Give two files or folders, the baseline's first; or one that has a `model_version` column.")
    names: list[str | None] = [None]
    if len(files) == 2:
        own = [file.stem for file in files] if files[0].stem != files[1].stem else list(map(str, files))
        names = [versions.baseline or own[0], versions.candidate or own[1]]
        versions = VersionFlags(baseline=names[0], candidate=names[1])
        if names[0] == names[1]:
            raise InputError("The baseline and the candidate are the same. Give two different files.")
    runs = list(map(start, files))
    sources = (
        (name, run.source.name, (each for each, _ in run.scored())) for run, name in zip(runs, names, strict=True)
    )
    return compare_scored(sources, runs[0].profile.task, **dict(versions), count=count)


def _print(found: "Comparison") -> None:
    out, names = console(), [found.baseline or "", found.candidate or ""]
    out.print(found.verdict, style="bold", soft_wrap=True)
    if found.paired:
        out.print(
            f"They disagree on {found.disagreements:,} of {found.paired:,} texts; {found.labelled:,} have a label."
        )
    for note in found.notes:
        out.print(note, soft_wrap=True)
    largest = sorted(found.classes, key=lambda name: -abs(found.classes[name].difference.value))[:_CLASSES_SHOWN]
    rows = [
        [name, f"{own.baseline:,}", f"{own.candidate:,}", *(f"{100 * v:+.1f}" for _, v in own.difference)]
        for name, own in found.classes.items()
        if name in largest
    ]
    if rows:
        header = ["Class", *(f"Predicted by {name}" for name in names), "Points", "From", "To"]
        out.print(as_table("\nThe classes that make the most difference", header, rows))
    if found.examples:
        title = "Disagreements" if found.metric == "accuracy" else "Disagreements, without what both predict"
        table = as_table(title, ["Id", "Text", *names, "Label"], map(_cells, found.examples))
        for column in table.columns:
            column.justify = "left"
        out.print(table)


def _cells(example: "Disagreement") -> list[str]:
    text, shared = example.text or "", set(items_in(example.baseline)).intersection(items_in(example.candidate))

    def named(item: str | Span) -> str:
        if isinstance(item, str):
            return item
        place = f'"{text[item.start : item.end]}"' if item.end <= len(text) else f"{item.start}-{item.end}"
        return f"{place} {item.label}"

    def own(target: Target | None) -> str:
        return "" if target is None else ", ".join(named(i) for i in items_in(target) if i not in shared) or "-"

    cells = [example.id, " ".join(text.split())[:100], *map(own, (example.baseline, example.candidate, example.label))]
    return [" ".join(cell.split()) for cell in cells]
