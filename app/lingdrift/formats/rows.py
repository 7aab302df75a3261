"""What every file format is read into."""

import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, NamedTuple, get_args

from lingdrift.errors import InputError
from lingdrift.examples.task import TaskKind
from lingdrift.examples.values import DateOrder
from lingdrift.formats.outputs.decode import NumberKind
from lingdrift.formats.prompts import pieces
from lingdrift.formats.readers import READERS, AnswerReader
from lingdrift.formats.tables.columns import FIELDS, recognised

HEADER_WITHIN = 30  # rows
_UNIT = re.compile(r"\s*(\(.{1,20}\)|\[.{1,20}\]|[-%])\s*")  # as in a row of units under the header


@dataclass(frozen=True)
class ReadOptions:
    """How to read files, where they do not say so themselves."""

    columns: Mapping[str, str] = field(default_factory=dict, metadata={"flag": False})  # field -> name or path
    encoding: str | None = field(default=None, metadata={"help": "Default: found from the file."})
    separator: str | None = field(default=None, metadata={"help": "Default: found from the header."})
    sheet: str | None = field(default=None, metadata={"help": "Of a workbook that has several tables."})
    date_order: DateOrder | None = field(default=None, metadata={"help": "dmy or mdy, for dates such as 01/02/2026."})
    skip_bad_rows: bool = field(default=False, metadata={"help": "Name bad rows and go on without them."})
    numbers: NumberKind | None = field(
        default=None, metadata={"help": "What the model's numbers are: probabilities, logits, score or confidence."}
    )
    unlabelled: str | None = field(default=None, metadata={"help": "The label of rows that have none, such as -1."})
    class_names: str | Sequence[str] | None = field(
        default=None, metadata={"help": "The names of numbered classes, labels or tags, in order: a,b,c."}
    )
    empty_means_none: bool = field(
        default=False, metadata={"help": "A blank cell is no labels or no spans. Default: it is not known."}
    )
    kind: TaskKind = field(default="single_label", metadata={"flag": False})  # a profile or a build supplies it
    answer_key: str | None = field(default=None, metadata={"help": "The key of structured output that has the class."})
    template: str | None = field(default=None, metadata={"help": "The prompt around each text, with {text} in it."})
    metadata: Sequence[str] = field(default=(), metadata={"flag": False})  # the columns that slices are sought among

    @property
    def reader(self) -> type[AnswerReader]:
        return READERS[self.kind]

    def __post_init__(self) -> None:
        if unknown := set(self.columns) - set(FIELDS):
            raise InputError(f"An example has no field {min(unknown)!r}. Its fields: {', '.join(FIELDS)}.")
        if self.numbers not in (None, *get_args(NumberKind)):
            raise InputError(f"`numbers` is one of {', '.join(get_args(NumberKind))}, not {self.numbers!r}.")
        if self.kind not in get_args(TaskKind):
            raise InputError(f"`kind` is one of {', '.join(get_args(TaskKind))}, not {self.kind!r}.")
        if self.class_names is not None:
            listed = self.class_names.split(",") if isinstance(self.class_names, str) else self.class_names
            names = tuple(str(name).strip() for name in listed)
            if not all(names) or len(set(names)) < max(2, len(names)):
                raise InputError("--class-names takes two or more different names, in order, with commas between.")
            object.__setattr__(self, "class_names", names)
        object.__setattr__(self, "metadata", (self.metadata,) if isinstance(self.metadata, str) else (*self.metadata,))
        if self.template is not None:
            pieces(self.template)
        if self.separator in ("tab", "\\t"):  # a tab is hard to type in a shell
            object.__setattr__(self, "separator", "\t")
        if self.separator is not None and len(self.separator) != 1:
            raise InputError(f"A separator is one character, not {self.separator!r}.")


class Vote(NamedTuple):
    """One annotator's answer to a task that other rows may answer too."""

    task: Hashable
    annotator: Hashable
    label: Hashable


class Row(NamedTuple):
    """One row's cells by column name, or why it has none."""

    place: str  # "line 7"
    cells: Mapping[str, Any]
    problem: str | ValueError | None = None
    exact: bool = False  # the cells are already an example's fields
    label: str | None = None  # the column that a labelling tool says is the answer
    vote: Vote | None = None
    note: str | None = None  # what the user should know of rows like this


def blank(cells: Iterable[Any]) -> bool:
    return all(cell is None or (isinstance(cell, str) and not cell.strip()) for cell in cells)


def header_score(cells: Sequence[Any], options: ReadOptions) -> int:
    names = [cell for cell in cells if isinstance(cell, str) and not cell.startswith(("[", "{"))]  # `["text"]` is a set
    return recognised(names, {**options.reader.columns.headers, **options.columns})


def under_header(
    grid: Iterable[tuple[str, Sequence[Any] | str]], options: ReadOptions, *, ragged: bool = False
) -> Iterator[Row]:
    """Rows of a grid that may have a title above its header. A string in place of cells is a problem."""
    filled = (
        (place, cells if isinstance(cells, str) else ["" if cell is None else cell for cell in cells])
        for place, cells in grid
        if isinstance(cells, str) or not blank(cells)
    )
    head = list(islice(filled, HEADER_WITHIN))
    scores = [0 if isinstance(cells, str) else header_score(cells, options) for _, cells in head]
    if not head:
        return
    # Under a header with one known name, a row such as "message,question" must not pass for the header.
    start = next((i for i, score in enumerate(scores) if score), 0)
    if max(scores) > scores[start] and sum(not blank([cell]) for cell in head[start][1]) <= 2:
        wider = scores.index(max(scores))
        if sum(not blank([cell]) for cell in head[wider][1]) > sum(not blank([c]) for c in head[start][1]):
            start = wider
    place, first = head[start]
    if isinstance(first, str):
        raise InputError(f"{place}: {first}")
    header = [str(cell).strip() for cell in first]
    for name in header:
        if name and header.count(name) > 1 and header_score([name], options):
            raise InputError(f"{place}: the column {name!r} appears twice; remove or rename one")
    width = max(i for i, name in enumerate(header) if name) + 1
    for place, cells in chain(head[start + 1 :], filled):
        if isinstance(cells, str):
            yield Row(place, {}, cells)
        elif width > 1 and [str(cell).strip().lstrip("\ufeff") for cell in cells] == header:
            continue  # files joined end to end repeat their header
        elif width > 1 and "" in cells and all(_UNIT.fullmatch(str(cell)) for cell in cells if not blank([cell])):
            continue
        elif not ragged and (len(cells) < width or not blank(cells[width:])):
            problem = f"{len(cells)} cells under {width} columns; quote any text with a separator or line break"
            yield Row(place, {}, problem)
        else:
            padded = chain(cells, [""] * width)
            yield Row(place, {name: cell for name, cell in zip(header, padded, strict=False) if name})
