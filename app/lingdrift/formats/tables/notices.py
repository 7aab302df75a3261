"""What was made of a file, and warnings where it reads without a fault, but perhaps not as its owner meant."""

import logging
import shlex
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from lingdrift.examples.example import Example
from lingdrift.formats.cells import Cells, absent, at, filled, leaves, mostly, number, plain, unpacked
from lingdrift.formats.files.conll import is_conll
from lingdrift.formats.files.file import File
from lingdrift.formats.outputs.spans import are_spans
from lingdrift.formats.tables.columns import LOOKS_LIKE, OUTPUT, Columns, flag_of
from lingdrift.formats.tables.table import InputTable

log = logging.getLogger(__name__)


def describe_columns(table: InputTable) -> str | None:
    """Which column became what, and which are left unused."""
    columns = _together(table)
    taken = [name if header == name else f"{header!r} as {name}" for name, header in columns.fields.items()]
    taken += [f"{_listed(group.values())} as {name}" for name, group in columns.by_class.items()]
    taken += [f"{columns.class_list!r} as the names of the scores"] * bool(columns.class_list)
    unused = f" Not used: {_listed(columns.unused)}." if columns.unused else ""
    return f"reading {', '.join(taken)}.{unused}" if taken else None


def _together(table: InputTable) -> Columns:
    """The objects in a JSON file may differ in their keys."""
    layouts = list(table.layouts.values())[::-1] or [Columns()]
    fields = {name: header for layout in layouts for name, header in layout.fields.items()}
    unused = dict.fromkeys(header for layout in layouts for header in layout.unused if header not in fields.values())
    return replace(layouts[-1], fields=fields, unused=list(unused))


def _listed(headers: Collection[str]) -> str:
    return ", ".join(repr(header[:40]) for header in list(headers)[:20]) + ", ..." * (len(headers) > 20)


class Notices:
    def __init__(self, name: str, table: InputTable) -> None:
        self._name, self._table = name, table
        self._predicted = self._has_numbers = False
        self._minus_ones = self._without_label = 0
        self._with_none = self._with_some = False  # whether any label is an empty set, and any is not
        self._rows = 0
        self._split = 0  # rows that repeat the text before them with another label
        self._last: Example | None = None
        self._signs: set[str] = set()  # which of -1 and 0 have been seen, and where

    def see(self, example: Example) -> None:
        self._has_numbers |= bool(example.probabilities) or example.score is not None or example.confidence is not None
        self._predicted |= example.prediction is not None or bool(example.probabilities) or example.score is not None
        self._without_label += example.label is None
        self._with_none |= example.label == ()
        self._with_some |= bool(example.label)
        last, self._last, self._rows = self._last, example, self._rows + 1
        if last and isinstance(example.label, tuple) and len(example.label) == 1 and example.label != last.label:
            self._split += (example.text, example.text_pair) == (last.text, last.text_pair)
        self._minus_ones += example.label == "-1"
        if example.label in ("0", "1"):
            self._signs.add(f"label {example.label}")
        if example.prediction in ("-1", "0"):
            self._signs.add(f"prediction {example.prediction}")

    def give(self, *, predictions: bool) -> None:
        columns, head = _together(self._table), [row.cells for row in self._table.head]
        for warning in (*self._of_labels(columns, head), *(self._of_outputs(columns, head) if predictions else ())):
            log.warning("%s%s", self._name, warning)

    def _of_labels(self, columns: Columns, head: Sequence[Cells]) -> Iterator[str]:
        reader = self._table.reader
        # A real scheme of -1 and 1 has no class 0, or has -1 among its predictions.
        has_zero = self._signs & {"label 0", "prediction 0"}
        if (count := self._minus_ones) and "prediction -1" not in self._signs and (has_zero or not self._signs):
            yield f" has {count} rows with the label -1, which counts as a class. For none, pass --unlabelled=-1."
        blanks = reader.of_sets and self._with_some and not self._with_none and not self._table.head[0].label
        if blanks and self._without_label:
            yield (
                f" has {self._without_label} rows with a blank label, which count as unlabelled. "
                "If nothing applies to them, pass --empty-means-none."
            )
        if self._split > self._rows / 20:
            yield (
                f" has {self._split} rows that repeat the text before with another label. Each row counts as a whole "
                "example, so put all of a text's labels in one row."
            )
        if "ticks" in columns.guessed and not reader.classes:
            yield f": reading {_listed(columns.by_class['label'])} as labels. For others, pass --label-column a,b,c."
        if self._without_label < self._rows or "label" in self._table.ignore or "correct" in columns.fields:
            return
        start = "\n".join(str(row.get("text", ""))[:200] for row in head)
        # "E-mail" and "B-movie" have the shape of a tag, but real tags come on several lines, and with O among them.
        if not reader.of_tokens and len(head) > 1 and "O" in start.split() and is_conll(start):
            yield " looks like CoNLL, but each line is read as a text. For a tagger, pass --task spans."
        for header in columns.unused:
            cells = list(map(unpacked, filled(head, header)))
            if not reader.of_tokens and not self._predicted and any(map(are_spans, cells)):
                yield f": {header!r} holds spans, which are not read. For a tagger, pass --task spans."
            elif mostly(map(reader.fits, cells)) and not LOOKS_LIKE["prediction"].search(plain(header)):
                classes = mostly(reader.structured.is_class(leaf) for _, leaf in leaves(cells))
                named = LOOKS_LIKE["label"].search(plain(header)) and not LOOKS_LIKE["score"].search(plain(header))
                if (classes or named or reader.of_tokens) and not OUTPUT.fullmatch(plain(header)):
                    yield f": {header!r} is not read. If it is the truth, pass {_flag('label', header)}."

    def _of_outputs(self, columns: Columns, head: Sequence[Cells]) -> Iterator[str]:
        numeric = [header for header in columns.unused if _holds_fractions(head, header)]
        if not self._predicted and (isinstance(self._table.rows, File) or columns.unused):
            yield f" holds no predictions, so only its texts are read. {_remedy(columns, numeric)}".rstrip()
        elif columns.fractional(head, "prediction") and "correct" not in columns.fields:
            header = columns.fields["prediction"]
            yield f": {header!r} is read as classes. For logits, pass {_flag('logits', header)}."
        elif not self._has_numbers and not self._table.reader.of_tokens and head:
            answers = [columns.fields[name] for name in ("output", "prediction") if name in columns.fields]
            cells = {header: unpacked(at(head[0], header)) for header in (*columns.unused, *answers)}
            yield from islice(_unread_scores(cells, head), 1)


def _unread_scores(cells: Cells, head: Sequence[Cells]) -> Iterator[str]:
    for path, _ in leaves(cells):
        outer, _, last = path.rpartition(".")
        if "logprob" in plain(path) and number(at(cells, path)) is not None:
            yield f": the log-probabilities in {path.partition('.')[0]!r} do not spell the class, so are unused."
        elif _holds_fractions(head, path) and LOOKS_LIKE["score"].search(plain(last)):
            yield f": {path!r} is not read. {_either(path)}"
        elif _holds_fractions(head, path) and LOOKS_LIKE["score"].search(plain(outer.rpartition(".")[2])):
            yield f": {outer!r} is not read. If it has each class's probability, pass {_flag('probabilities', outer)}."


def _holds_fractions(head: Sequence[Cells], header: str) -> bool:
    numbers = [number(cell) for row in head if not absent(cell := at(row, header))]
    return all(each is not None and 0 <= each <= 1.001 for each in numbers) and any(0 < (n or 0) < 1 for n in numbers)


def _flag(field: str, header: str) -> str:
    return f"{flag_of(field)} {shlex.quote(header)}"


def _either(header: str) -> str:
    return (
        f"Pass {_flag('confidence', header)} if it is the predicted class's probability, "
        f"or {_flag('score', header)} if it is the positive class's."
    )


def _remedy(columns: Columns, numeric: list[str]) -> str:
    if not numeric:
        others = _listed(columns.unused)
        return f"If one of {others} has them, name it with --prediction-column or --output-column." if others else ""
    score = f"If {numeric[0]!r} is the positive class's probability, pass {_flag('score', numeric[0])}."
    if plain(label := columns.fields.get("label", "")) != "label":
        return score
    both = f"{_flag('prediction', label)} {_flag('confidence', numeric[0])}"
    return f"If {label!r} and {numeric[0]!r} are a model's answer, pass {both}. {score}"
