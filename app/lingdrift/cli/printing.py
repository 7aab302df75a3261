"""Profiles and backtests as text, and files that commands write."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table

from lingdrift.errors import InputError

if TYPE_CHECKING:
    from lingdrift.evaluate.findings import Backtest
    from lingdrift.profile.summary import Summary


def console(*, stderr: bool = False) -> Console:
    plain = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    plain.width = plain.width if plain.is_terminal else 200
    return plain


def check_writable(path: Path | None, inputs: Iterable[Path] = ()) -> None:
    """Before the slow work, and without touching what is there."""
    if path is None:
        return
    if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
        raise InputError(f"{path} is also an input. Write to another file.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        existed = path.exists()
        path.open("a").close()
        if not existed:
            path.unlink()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def write(path: Path, content: str) -> None:
    try:
        path.write_text(content, encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def print_summary(summary: "Summary", *, warnings: bool = True) -> None:
    out, recipe, training = console(), summary.recipe, summary.training
    unit, windows = "pairs" if training.pairs else "texts", recipe.long_text_windows
    facts = {
        "Profile": f"{summary.name} ({summary.hash[:12]}), built {summary.created:%Y-%m-%d %H:%M} UTC",
        "Training": f"{training.rows:,} {unit}, {training.content_words:,} content words",
        "Validation": f"{summary.validation.rows:,} rows" if summary.validation.rows else "none",
        "Classes": ", ".join(summary.classes[:8]) + (f", ... ({len(summary.classes)})" * (len(summary.classes) > 8))
        or "none",
        "Encoder": f"{recipe.encoder.name}, {recipe.encoder.layers} layers (preset {recipe.preset})",
        "Long texts": f"read in up to {windows} windows" if windows > 1 else "cut at 512 tokens",
        "Tagger": f"{recipe.tagger.name} {recipe.tagger.version}" if recipe.tagger.tags else "none",
        "Languages": ", ".join(f"{code} {share:.0%}" for code, share in summary.languages.items() if share >= 0.01)
        or "not recorded",
        "Usual drift": ", ".join(f"{name} {u.mean:.3g} ± {u.deviation:.2g}" for name, u in summary.drift.items()),
    }
    for name, value in facts.items():
        out.print(f"{name:<12} {value}")
    out.print("\nHow far to trust it", style="bold")
    for line in summary.trust:
        out.print(f"- {line}", soft_wrap=True)
    for line in summary.warnings if warnings else ():
        out.print(f"- {line}", style="yellow", soft_wrap=True)


def print_backtest(backtest: "Backtest") -> None:
    from lingdrift.views.tables import backtest_tables, backtest_verdict

    out = console()
    for title, header, rows in backtest_tables(backtest):
        out.print(as_table(title, header, rows))
    for line in backtest_verdict(backtest):
        out.print(line, soft_wrap=True)


def as_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    table = Table(title=title, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for index, name in enumerate(header):
        table.add_column(name, justify="right" if index else "left", overflow="fold")
    for row in rows:
        table.add_row(*row)
    return table
