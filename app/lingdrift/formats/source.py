"""Examples from files, folders, standard input, lists, DataFrames and Hugging Face datasets."""

import logging
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from lingdrift.errors import InputError
from lingdrift.examples import values
from lingdrift.examples.example import Example, Label, as_example, class_map, describe
from lingdrift.formats import sagemaker
from lingdrift.formats.columns import Columns
from lingdrift.formats.decoding import UNDECODED
from lingdrift.formats.files import File, expand
from lingdrift.formats.jsonfiles import item_row
from lingdrift.formats.rows import ReadOptions, Row

log = logging.getLogger(__name__)

Data = str | os.PathLike[str] | Iterable[Any]
T = TypeVar("T")
_SKIPS_NAMED = 10


class _Memory:
    """Rows that are already in memory, or that a dataset yields."""

    def __init__(self, data: Any, name: str, once: bool) -> None:
        self.name = name
        self._data: Any = list(data) if isinstance(data, Iterator) and not once else data

    def __iter__(self) -> Iterator[Row]:
        data = self._data
        if hasattr(data, "itertuples"):  # pandas
            cells = data.astype(object).where(data.notna(), None).itertuples(index=False, name=None)
            data = (dict(zip(self._data.columns, row, strict=True)) for row in cells)
        elif hasattr(data, "iter_rows"):  # polars
            data = data.iter_rows(named=True)
        elif hasattr(data, "to_pylist"):  # Arrow
            data = data.to_pylist()
        elif isinstance(data, Mapping):
            if not all(isinstance(column, list | tuple) or hasattr(column, "tolist") for column in data.values()):
                raise InputError(f"{self.name} is a mapping, but not of columns. Pass one split, or a list of rows.")
            if len({len(column) for column in data.values()}) > 1:
                raise InputError(f"The columns of {self.name} differ in length.")
            data = (dict(zip(self._data, row, strict=True)) for row in zip(*data.values(), strict=True))
        for number, item in enumerate(data, 1):
            if isinstance(item, Example):
                yield Row(f"row {number}", item.model_dump(exclude_defaults=True), exact=True)
            else:
                yield item_row(f"row {number}", item)


class Source:
    """Examples that can be read many times, so that all are checked before the slow work starts.

    A string or path names a file, a folder or `-` for standard input; so does each `Path` in a list.
    Strings in a list are texts. `ignore` names fields that the caller has no use for, so that an odd
    value in one of them refuses nothing. A generator is kept in memory unless it is to be read just `once`.
    """

    def __init__(
        self,
        data: Data,
        options: ReadOptions | None = None,
        *,
        name: str = "the data",
        ignore: Collection[str] = (),
        once: bool = False,
    ) -> None:
        self.options = options or ReadOptions()
        self._ignore = ignore
        self._reported: set[str] = set()
        self._spool: tempfile.TemporaryDirectory[str] | None = None
        self._date_orders: dict[str, values.DateOrder | None] = {}
        self._columns: dict[tuple[str, ...], Columns] = {}
        self._truth: dict[str, Any] = {}
        if isinstance(data, str | os.PathLike):
            data = [Path(data)]
        self._tables: list[File | _Memory]
        if isinstance(data, list | tuple) and data and all(isinstance(item, os.PathLike) for item in data):
            self._tables = [self._file(file) for path in map(Path, data) for file in self._paths(path)]
            name = ", ".join("standard input" if str(path) == "-" else str(path) for path in data)
        elif isinstance(data, Iterable):
            self._tables = [_Memory(data, name, once)]
        else:
            raise InputError(f"{name} should be a path, a list, a DataFrame or a dataset, not {type(data).__name__}.")
        self.name = name
        # A Hugging Face dataset stores its labels as indices into a list of names.
        label = (getattr(data, "features", None) or {}) if not hasattr(data, "itertuples") else {}
        names = getattr(label.get(self.options.columns.get("label", "label")), "names", [])
        self.class_names = class_map(dict(enumerate(names)))

    def __iter__(self) -> Iterator[Example]:
        if len(self._tables) > 1 and not self._truth:
            self._truth = self._ground_truth()
        return self._read(self._examples)

    def labels(self) -> Iterator[Label]:
        """The rows as late labels, for a file that has ids and labels but perhaps no text."""
        return self._read(self._labels)

    @cached_property
    def count(self) -> int:
        """The number of examples. Counting them checks every row."""
        count = sum(1 for _ in self)
        if not count:
            raise InputError(f"{self.name} holds no examples.")
        return count

    @staticmethod
    def _paths(path: Path) -> list[Path]:
        return [path] if str(path) == "-" else expand(path)

    def _file(self, path: Path) -> File:
        if str(path) != "-" and path.is_file():
            return File(path, str(path), self.options)
        self._spool = self._spool or tempfile.TemporaryDirectory(prefix="lingdrift-")
        with tempfile.NamedTemporaryFile(dir=self._spool.name, delete=False) as copy:  # a pipe reads only once
            if str(path) == "-":
                shutil.copyfileobj(sys.stdin.buffer, copy)
            else:
                with path.open("rb") as pipe:
                    shutil.copyfileobj(pipe, copy)
        return File(Path(copy.name), "standard input" if str(path) == "-" else str(path), self.options)

    def _ground_truth(self) -> dict[str, Any]:
        """The labels of SageMaker ground-truth files, by id, for the capture files beside them."""
        truth = {}
        for table in self._tables:
            for row in table:
                if not sagemaker.is_ground_truth(row.cells):
                    break
                try:
                    truth.update({entry["id"]: entry["label"] for entry in sagemaker.ground_truth(row.cells)})
                except InputError as error:
                    self._refuse(f"{table.name}, {row.place}: {error}.")
        return truth

    def _read(self, convert: Callable[[File | _Memory, Row], list[T]]) -> Iterator[T]:
        for table in self._tables:
            for row in table:
                try:
                    if row.problem:
                        raise InputError(row.problem)
                    items = convert(table, row)
                except ValueError as error:
                    problem = describe(error.errors()) if isinstance(error, ValidationError) else str(error)
                    if any(isinstance(cell, str) and UNDECODED.search(cell) for cell in row.cells.values()):
                        problem += "; if the file has bytes of another encoding, pass --encoding"
                    self._refuse(f"{table.name}, {row.place}: {problem}.")
                else:
                    yield from items
        if len(self._reported) > _SKIPS_NAMED and "total" not in self._reported:
            log.warning("Skipped %d bad rows of %s in all.", len(self._reported), self.name)
            self._reported.add("total")

    def _refuse(self, message: str) -> None:
        if not self.options.skip_bad_rows:
            raise InputError(f"{message} Mend the row, or pass --skip-bad-rows.")
        if message not in self._reported and len(self._reported) < _SKIPS_NAMED:
            log.warning("Skipped %s", message)
        self._reported.add(message)

    def _fields(self, table: File | _Memory, row: Row) -> dict[str, Any]:
        if row.exact:
            return {field: value for field, value in row.cells.items() if field not in self._ignore}
        headers = tuple(row.cells)
        if headers not in self._columns:
            if len(self._columns) > 1000:
                self._columns.clear()
            columns = self._columns[headers] = Columns.find(headers, self.options.columns, self._ignore)
            guessed = [f"{h!r} as {f}" for f, h in columns.fields.items() if h.lower() != f and f != "id"]
            if guessed and len(self._columns) == 1:
                log.info("%s: reading %s.", table.name, ", ".join(guessed))
        return self._columns[headers].extract(row.cells)

    def _examples(self, table: File | _Memory, row: Row) -> list[Example]:
        if sagemaker.is_ground_truth(row.cells):
            return []
        if sagemaker.is_capture(row.cells):
            found = [fields | {"label": self._truth.get(fields["id"])} for fields in sagemaker.captured(row.cells)]
        else:
            fields = self._fields(table, row)
            if "text" not in fields:
                raise InputError(self._no_text(row))
            if "timestamp" in fields:
                fields["timestamp"] = self._moment(table, fields["timestamp"])
            if self.class_names and fields.get("label") == -1:
                del fields["label"]  # a dataset's mark for "no label"
            fields.pop("random", None)  # only a late label has it
            found = [fields]
        return [as_example(fields) for fields in found]

    def _labels(self, table: File | _Memory, row: Row) -> list[Label]:
        if sagemaker.is_ground_truth(row.cells):
            return [Label.model_validate(fields) for fields in sagemaker.ground_truth(row.cells)]
        fields = self._fields(table, row)
        return [Label.model_validate({key: fields[key] for key in Label.model_fields if key in fields})]

    def _no_text(self, row: Row) -> str:
        if "text" in self._columns[tuple(row.cells)].fields:
            return "the text is null"
        wanted = self.options.columns.get("text")
        seen = ", ".join(repr(header[:30]) for header in list(row.cells)[:12])
        remedy = f"none is {wanted!r}" if wanted else "name the text with --text-column, or add a header line"
        return f"no text among the columns {seen}; {remedy}"

    def _moment(self, table: File | _Memory, value: object) -> object:
        try:
            return values.moment(values.spreadsheet_moment(value), self.options.date_order)
        except values.AmbiguousDateError:
            if table.name not in self._date_orders:
                stamps = (self._fields(table, row).get("timestamp") for row in table)
                orders = {values.date_order(stamp) for stamp in stamps} - {None}
                self._date_orders[table.name] = orders.pop() if len(orders) == 1 else None
            return values.moment(value, self._date_orders[table.name])
        except ValueError as error:
            raise InputError(f"timestamp {str(value)[:40]!r}: {error}") from error

    def require_named_columns(self, *others: "Source", only: Collection[str] | None = None) -> None:
        """Refuse a column name that no row read so far has had: it is probably a typing mistake."""
        found = {field for source in (self, *others) for c in source._columns.values() for field in c.fields}
        for field, name in self.options.columns.items():
            if field not in found and (only is None or field in only):
                seen = ", ".join(repr(header[:30]) for header in next(iter(self._columns), ()))
                raise InputError(f"{self.name} has no column {name!r} for the {field}. It has {seen}.")


def as_source(data: Data | Source, options: ReadOptions | None = None, **more: Any) -> Source:
    return data if isinstance(data, Source) else Source(data, options, **more)
