"""Examples from files, folders, standard input, lists, DataFrames and Hugging Face datasets."""

import copy
import logging
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from lingdrift.errors import InputError
from lingdrift.examples import values
from lingdrift.examples.example import Example, Label, as_example, class_map, describe
from lingdrift.examples.single_label import SingleLabel
from lingdrift.examples.task import Task, TaskKind
from lingdrift.formats.cells import AmbiguousError, Fields
from lingdrift.formats.files.decoding import UNDECODED
from lingdrift.formats.files.file import SUFFIXES, File, expand, suffix
from lingdrift.formats.files.memory import Memory
from lingdrift.formats.outputs.decode import Output
from lingdrift.formats.outputs.numbers import Meaning
from lingdrift.formats.rows import ReadOptions, Row
from lingdrift.formats.spellings import spellings_in
from lingdrift.formats.tables.notices import Notices, describe_columns
from lingdrift.formats.tables.table import InputTable
from lingdrift.formats.tools.exports import agreed
from lingdrift.formats.wire import sagemaker

log = logging.getLogger(__name__)

Data = str | os.PathLike[str] | Iterable[Any]
T = TypeVar("T")
_SKIPS_NAMED, _MOST_SAID = 10, 20
_NOTHING = Output()
_OF_A_RESULT = {"id", "output"}


class Source:
    """Examples that can be read many times, so that all are checked before the slow work starts.

    A string or path names a file, a folder or `-` for standard input; so does each `Path` in a list.
    Strings in a list are texts, unless each is the name of a data file that exists. `ignore` names fields that the
    caller has no use for, so that an odd value in one of them refuses nothing. A generator is kept in memory unless
    it is to be read just `once`. A profile's `task` says whether an answer is a class, a set of labels or spans.
    """

    def __init__(
        self,
        data: Data,
        options: ReadOptions | None = None,
        *,
        name: str = "the data",
        ignore: Collection[str] = (),
        once: bool = False,
        task: Task | None = None,
    ) -> None:
        options = options or ReadOptions()
        self.options = replace(options, kind=task.kind) if task else options
        self._task = task or SingleLabel()
        self._ignore = {*ignore, *(("score", "logits", "output") if "probabilities" in ignore else ())}
        self._reported: set[str] = set()
        self._spool: tempfile.TemporaryDirectory[str] | None = None
        self._said: set[str] = set()
        self._joined: set[str] = set()
        self._noticed = False
        self.wants_predictions = "prediction" not in ignore  # whether to warn if there are none
        parts: list[File | Memory]
        if paths := _paths_in(data, texts=once):
            parts = [self._file(file) for path in paths for file in ([path] if str(path) == "-" else expand(path))]
            name = ", ".join("standard input" if str(path) == "-" else str(path) for path in paths)
        elif isinstance(data, Iterable) or hasattr(data, "to_pylist"):
            parts = [Memory(data, name, once)]
        else:
            raise InputError(f"{name} should be a path, a list, a DataFrame or a dataset, not {type(data).__name__}.")
        self.name = name
        self._lay_out(parts)

    def _lay_out(self, parts: Iterable[File | Memory]) -> None:
        options, task = self.options, self._task
        unread = self._ignore if options.reader.of_tokens else self._ignore | {"tokens"}
        classes = task.classes or [values.class_name(name) for name in options.class_names or ()]
        key, template = options.answer_key or task.answer_key, options.template or task.template
        reader = options.reader(classes, tuple(task.class_map), key, template)
        self._tables = [InputTable(part, options, unread, reader) for part in parts]

    def _read_as(self, kind: TaskKind, task: Task) -> "Source":
        other = copy.copy(self)
        for cached in ("class_names", "count", "_meaning", "_companions"):
            vars(other).pop(cached, None)
        other.options, other._task, other._reported = replace(self.options, kind=kind), task, set()
        parts = (table.rows for table in self._tables)
        other._lay_out(File(part.path, part.name, other.options) if isinstance(part, File) else part for part in parts)
        return other

    @cached_property
    def class_names(self) -> dict[str, str]:
        """The classes that the data spells another way, as a Hugging Face dataset stores indices for names."""
        names: dict[str, str] = {}
        for table in self._tables:
            own = class_map(table.class_names())
            if any(names.get(key, name) != name for key, name in own.items()):
                raise InputError(f"{table.name} numbers its classes differently from the files before it. Recast it.")
            names |= own
        return names

    def __iter__(self) -> Iterator[Example]:
        notices: dict[tuple[str, ...], Notices] = {}  # files that have the same columns get their warnings once
        for table, example in self._read(lambda table, row: [(table, each) for each in self._examples(table, row)]):
            if not self._noticed:
                if (headers := next(iter(table.layouts), ())) not in notices:
                    notices[headers] = Notices(self.name if len(self._tables) == 1 else table.name, table)
                notices[headers].see(example)
            yield example
        for each in () if self._noticed else notices.values():
            each.give(predictions=self.wants_predictions)
        if not self._noticed and (alone := len(self._companions.keys() - self._joined)):
            log.warning("%s: %d labels or results have an id that no request has, and are not used.", self.name, alone)
        self._noticed = True

    def labels(self) -> Iterator[Label]:
        """The rows as late labels, for a file that has ids and labels but perhaps no text."""
        return self._read(self._labels)

    def spellings(self, classes: Iterable[str]) -> dict[str, str]:
        """How the labels write these classes. It reads no further than it must."""

        def labels() -> Iterator[object]:
            for table in self._tables:
                yield list(table.numbered)
                for row in table:
                    with suppress(ValueError):  # reported when its turn comes
                        yield table.fields(row).get("label")

        return spellings_in(labels(), classes)

    def cells(self) -> Iterator[Mapping[str, Any]]:
        """The row that each example came from, by column."""
        return self._read(lambda table, row: [row.cells] * len(self._examples(table, row)))

    def with_rows(self) -> Iterator[tuple[Example, Row, Sequence[str]]]:
        """Each example, its row, and the columns of that row that no field was read from."""
        return self._read(
            lambda table, row: [
                (each, row, () if row.exact else table.columns(row).unused) for each in self._examples(table, row)
            ]
        )

    def read_too(self, field: str) -> str | None:
        """Stop ignoring a field; unless a row could then no longer be read, in which case this says why."""
        before = self._tables
        self._ignore = self._ignore - {field}
        self._lay_out(table.rows for table in before)
        for table, earlier in zip(self._tables, before, strict=True):
            for row in table:
                if (problem := self._problem(table, row)) and not self._problem(earlier, row):
                    self._ignore, self._tables = self._ignore | {field}, before
                    return f"{table.name}, {row.place}: {problem}."
        return None

    def _problem(self, table: InputTable, row: Row) -> str | None:
        try:
            self._examples(table, row)
        except ValueError as error:
            return _worded(error)
        return None

    @cached_property
    def count(self) -> int:
        """The number of examples. Counting them checks every row."""
        count = sum(1 for _ in self)
        if not count:
            raise InputError(f"{self.name} holds no examples.")
        return count

    def _file(self, path: Path) -> File:
        if str(path) != "-" and path.is_file():
            return File(path, str(path), self.options)
        self._spool = self._spool or tempfile.TemporaryDirectory(prefix="lingdrift-")
        with tempfile.NamedTemporaryFile(dir=self._spool.name, delete=False) as spooled:  # a pipe reads only once
            if str(path) == "-":
                shutil.copyfileobj(sys.stdin.buffer, spooled)
            else:
                with path.open("rb") as pipe:
                    shutil.copyfileobj(pipe, spooled)
        return File(Path(spooled.name), "standard input" if str(path) == "-" else str(path), self.options)

    @cached_property
    def _companions(self) -> dict[str, Fields]:
        """By id, what some files add to the examples in others: SageMaker's ground truth, and a batch's results."""
        found: dict[str, Fields] = {}
        for table in self._tables if len(self._tables) > 1 else ():
            for row in takewhile(lambda row: row.problem or _is_companion(row), table):
                with suppress(InputError):  # reported when its turn comes
                    for fields in self._truths(row) or ([dict(row.cells)] if row.cells else []):
                        own: Fields = {key: fields[key] for key in ("label", "output") if key in fields}
                        found.setdefault(str(fields["id"]), {}).update(own)
        return found

    def _truths(self, row: Row) -> list[Fields]:
        return sagemaker.ground_truth(row.cells, self.options.kind) if "groundTruthData" in row.cells else []

    def _rows(self) -> Iterator[tuple[InputTable, Row]]:
        """Of the rows in which annotators answer one task, one that has the answer of most."""
        held: dict[Hashable, dict[Hashable, tuple[InputTable, Row]]] = {}
        for table in self._tables:
            for row in table:
                if row.vote:
                    held.setdefault(row.vote.task, {})[row.vote.annotator or table.name] = table, row
                else:
                    yield table, row
        for group in held.values():
            rows = list(group.values())
            # A member's own file has an empty answer for each text that they never saw.
            votes = [row.vote.label if row.vote.annotator else row.vote.label or None for _, row in rows if row.vote]
            try:
                yield rows[agreed(votes)]
            except InputError as error:
                yield rows[0][0], rows[0][1]._replace(problem=error)

    def _read(self, convert: Callable[[InputTable, Row], list[T]]) -> Iterator[T]:
        for table, row in self._rows():
            try:
                if row.problem:
                    raise row.problem if isinstance(row.problem, ValueError) else InputError(row.problem)
                known = len(table.layouts)
                items = convert(table, row)
            except ValueError as error:
                problem = _worded(error)
                if any(isinstance(cell, str) and UNDECODED.search(cell) for cell in row.cells.values()):
                    problem += "; if the file has bytes of another encoding, pass --encoding"
                self._refuse(f"{table.name}, {row.place}: {problem}.", isinstance(error, AmbiguousError))
                continue
            if len(table.layouts) != known or not self._said:
                self._say(logging.INFO, table.name, describe_columns(table))
            self._say(logging.WARNING, table.name, row.note)
            yield from items
        if len(self._reported) > _SKIPS_NAMED and "total" not in self._reported:
            log.warning("Skipped %d bad rows of %s in all.", len(self._reported), self.name)
            self._reported.add("total")

    def _say(self, level: int, name: str, message: str | None) -> None:
        if message and message not in self._said and len(self._said) < _MOST_SAID:
            self._said.add(message)
            log.log(level, "%s: %s", name, message)

    def _refuse(self, message: str, is_question: bool) -> None:
        if not self.options.skip_bad_rows:
            raise InputError(message if is_question else f"{message} Mend the row, or pass --skip-bad-rows.")
        if message not in self._reported and len(self._reported) < _SKIPS_NAMED:
            log.warning("Skipped %s", message)
        self._reported.add(message)

    def _answers(self, table: InputTable, row: Row, quick: bool = True) -> list[tuple[Output, Fields]]:
        """The model's output and the other fields, for each example in a row."""
        if self._truths(row) or (self._companions and _is_companion(row)):
            return []
        if "captureData" in row.cells:
            table.found |= {"text", "output"}
            found = sagemaker.captured(row.cells, self.options.columns, self.options.kind)
        else:
            found = [table.fields(row)]
            if "text" not in found[0] and "tokens" not in found[0]:
                raise (
                    AmbiguousError(table.no_text(row)) if not table.found & {"text"} else InputError(table.no_text(row))
                )
            found[0].pop("random", None)  # only a late label has it
        for fields in found if self._companions else ():
            self._joined.add(key := str(fields.get("id")))
            fields |= self._companions.get(key, {})
        if row.exact:
            return [(_NOTHING, table.reader.unwrapped(found[0]))]
        plain = quick and not self.options.numbers and all(map(table.reader.is_plain, found))
        return [(_NOTHING, fields) if plain else table.reader.output_in(fields) for fields in found]

    def _examples(self, table: InputTable, row: Row) -> list[Example]:
        examples = []
        for output, fields in self._answers(table, row):
            if fields.get("timestamp") is not None:
                fields["timestamp"] = table.moment(fields["timestamp"])
            if output is not _NOTHING:
                fields = self._numbers(output, table) | fields
            examples.append(as_example(self._labelled(fields)))
        return examples

    def _numbers(self, output: Output, table: InputTable) -> Fields:
        """The data is read one more time only for an output that leaves room for doubt."""
        sure = output.lone is None and (output.by_class is None or output.kind in ("probabilities", "logits"))
        alone = self.options.reader.meaning([output], self.options.numbers)
        if not table.rows.repeatable or (sure and (output.kind != "probabilities" or not alone.logits)):
            return alone.fields(output)
        if self._meaning.logits and not (sure or self.options.numbers):
            self._say(logging.INFO, self.name, "its outputs go outside 0 to 1, so they are read as logits.")
        return self._meaning.fields(output)

    @cached_property
    def _meaning(self) -> Meaning:
        def outputs() -> Iterator[Output]:
            for table in self._tables:
                for row in table:
                    with suppress(ValueError):  # reported when its turn comes
                        yield from (output for output, _ in self._answers(table, row, quick=False))

        return self.options.reader.meaning(outputs(), self.options.numbers)

    def _labelled(self, fields: Fields) -> Fields:
        mark, label = self.options.unlabelled, fields.get("label")
        if mark is None or label is None:
            return fields
        named = list(label) if isinstance(label, list | tuple) else [values.class_name(label)]
        return fields | {"label": None} if named == [values.class_name(mark)] else fields

    def _labels(self, table: InputTable, row: Row) -> list[Label]:
        if truths := self._truths(row):
            return [Label.model_validate(table.reader.labelled(each)) for each in truths]
        fields = self._labelled(table.reader.labelled(table.fields(row)))
        if fields.get("label") is None and fields.get("correct") is None:
            if table.found & {"label", "correct"} or any("label" in each.cells for each in table.head):
                return []  # an export holds the rows that nobody has labelled yet too
            unused = ", ".join(repr(header[:30]) for header in table.columns(row).unused[:8]) or "the columns"
            raise AmbiguousError(
                f"needs `label` or `correct`; if one of {unused} has it, name that with --label-column"
            )
        # Only a late label has these. `by` may as well be a text's author, so it counts only with one of its values.
        fields |= {"labeller": row.cells["labeller"]} if row.cells.get("labeller") else {}
        fields |= {"by": "model"} if str(row.cells.get("by")).strip().lower() == "model" else {}
        return [Label.model_validate({key: fields[key] for key in Label.model_fields if key in fields})]

    def require_named_columns(self, *others: "Source", only: Collection[str] | None = None) -> None:
        """Refuse a column name that no row read so far has had: it is probably a typing mistake."""
        sources = (self, *others)
        found = {field for source in sources for table in source._tables for field in table.found}
        for field, name in self.options.columns.items():
            ignored = all(field in source._ignore for source in sources)
            if field not in found and not ignored and (only is None or field in only):
                seen = ", ".join(repr(header[:30]) for header in next(iter(self._tables[0].layouts), ()))
                raise InputError(f"{self.name} has no column {name!r} for the {field}. It has {seen}.")
        for name in () if only or "metadata" in self._ignore else self.options.metadata:
            if not any(name in table.metadata_found for source in sources for table in source._tables):
                raise InputError(f"{self.name} has no column {name!r} for the metadata.")


def _worded(error: ValueError) -> str:
    return describe(error.errors()) if isinstance(error, ValidationError) else str(error)


def _is_companion(row: Row) -> bool:
    return "groundTruthData" in row.cells or ("output" in row.cells and row.cells.keys() <= _OF_A_RESULT)


def _paths_in(data: Data, *, texts: bool) -> list[Path]:
    """With `texts`, the strings in a list are traffic, which must never be able to name a file."""
    if isinstance(data, str | os.PathLike):
        return [Path(data)]
    if isinstance(data, list | tuple) and all(
        isinstance(item, os.PathLike) or (not texts and _names_a_data_file(item)) for item in data
    ):
        return [Path(item) for item in data]
    return []


def _names_a_data_file(item: object) -> bool:
    return isinstance(item, str) and suffix(Path(item)) in SUFFIXES and os.path.isfile(item)


def as_source(
    data: Data | Source, options: ReadOptions | None = None, *, task: Task | None = None, **more: Any
) -> Source:
    """A source that was made without knowing the task is read as the task's, or as the options' kind."""
    if not isinstance(data, Source):
        return Source(data, options, task=task, **more)
    kind = task.kind if task else (options or data.options).kind
    if kind in ("single_label", data.options.kind):
        kind = data.options.kind
        if data._task.classes or not (task and task.classes and task.kind == kind):
            return data
    return data._read_as(kind, task or SingleLabel())
