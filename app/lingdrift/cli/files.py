"""Commands that hold files against a profile."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import lingdrift
from lingdrift.cli.hardware import OfflineHardware
from lingdrift.cli.method import PredictionFlags
from lingdrift.cli.options import FilesArgument, ProfileArgument, ReadFlags, profile_folder
from lingdrift.cli.printing import check_writable, print_backtest, write
from lingdrift.cli.profiles import Json
from lingdrift.cli.program import option
from lingdrift.cli.run import run_of
from lingdrift.cli.tables import TABLES, carried_columns, replacing, result_columns, result_row
from lingdrift.formats.tools.writing import format_of, json_line, write_table


def score(
    profile: ProfileArgument,
    files: FilesArgument,
    predictions: PredictionFlags,
    reading: ReadFlags,
    hardware: OfflineHardware,
    summary: Annotated[Path | None, option("summary", "Write all the rows as one window to this JSON file.")] = None,
    explain: Annotated[bool, option("explain", "Add the words behind each score.")] = False,
    baselines: Annotated[bool, option("baselines", "Add the paper's comparison metrics.")] = False,
    keep_columns: Annotated[bool, option("keep_columns", "Carry all of the input's columns through.")] = False,
    keep_column: Annotated[list[str] | None, option("keep_column", "Carry this one through. Repeat for each.")] = None,
    table: Annotated[Path | None, option("table", "Write a .csv, .parquet or .jsonl table in place of stdout.")] = None,
) -> None:
    """Score a file: one JSON result a line on stdout, in input order."""
    from lingdrift.window.reader import Part, read
    from lingdrift.window.sums import Total

    kind = table and format_of(table, TABLES)
    check_writable(summary, files)
    check_writable(table, files)
    run, total = run_of(profile, files, predictions, reading, hardware), Total()
    carried = carried_columns(run.source, None if keep_columns else keep_column or [])

    def results() -> Iterator[tuple[dict[str, object], lingdrift.Result]]:
        for each, row in run.scored(explain=explain, baselines=baselines):
            total.add(each.key, each.sums)
            yield {name: row.cells.get(name) for name in carried}, each.result

    if table and kind:
        names = result_columns(carried, explain=explain, baselines=baselines, items=run.profile.task.of_sets)
        with replacing(table) as file:
            rows = (own | result_row(result, names) for own, result in results())
            write_table(file, kind, [*carried, *names.values()], rows)
    else:
        for own, result in results():
            sys.stdout.buffer.write(json_line(result.model_dump() | {"input": own} if carried else result))
            sys.stdout.buffer.flush()
    if summary:
        window = read([Part(run.profile.reader, total.sums, total.distinct)])
        write(summary, window.model_dump_json(indent=2) + "\n")


def report(
    profile: ProfileArgument,
    files: FilesArgument,
    out: Annotated[Path, option("out", "The HTML file to write.")],
    predictions: PredictionFlags,
    reading: ReadFlags,
    hardware: OfflineHardware,
    keep_text: Annotated[bool, option("keep_text", "Show example texts in the report.")] = False,
) -> None:
    """Write a file's drift, and why, as one self-contained HTML page."""
    from lingdrift.evaluate.report import report_on
    from lingdrift.monitor.policy import Policy
    from lingdrift.monitor.state.segment_places import busiest
    from lingdrift.views.pages import report_page

    check_writable(out, files)
    run = run_of(profile, files, predictions, reading, hardware, wanted=("timestamp", "segment"))
    scored = (each for each, _ in run.scored(marks=True))
    segments = busiest((example.segment for example in run.source), Policy().max_segments)
    found = report_on(run.profile, run.source.name, run.rows, scored, keep_text=keep_text, busiest=segments)
    write(out, report_page(found))
    print(f"Wrote {out}", file=sys.stderr)


def backtest(
    profile: ProfileArgument,
    files: FilesArgument,
    predictions: PredictionFlags,
    reading: ReadFlags,
    hardware: OfflineHardware,
    json: Json = False,
    html: Annotated[Path | None, option("html", "Also write a page with ROC, calibration and error plots.")] = None,
) -> None:
    """Hold every estimator against the truth. Each labelled file is one domain."""
    from lingdrift.formats.files.file import expand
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
