"""From the rows of one file or collection to the fields of examples."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice
from typing import Any

from lingdrift.errors import InputError
from lingdrift.examples import values
from lingdrift.formats.cells import Cells, Fields
from lingdrift.formats.files.file import File
from lingdrift.formats.files.memory import Memory
from lingdrift.formats.readers import AnswerReader
from lingdrift.formats.rows import ReadOptions, Row
from lingdrift.formats.tables.columns import Columns
from lingdrift.formats.tables.metadata import metadata_in, partition_keys
from lingdrift.formats.tables.token_rows import by_sentence
from lingdrift.formats.tools.exports import Export

_SAMPLE = 200  # rows that show what a column holds


class InputTable:
    def __init__(
        self, rows: File | Memory, options: ReadOptions, ignore: Collection[str], reader: AnswerReader
    ) -> None:
        self.rows, self.name, self._options, self.ignore, self._reader = rows, rows.name, options, ignore, reader
        self.head: list[Row] = []
        self.layouts: dict[tuple[str, ...], Columns] = {}  # the objects in a JSON file may differ in their keys
        self.found: set[str] = set()  # the fields that some row had a column for
        self.partition = partition_keys(rows.path) if isinstance(rows, File) else {}
        self.metadata_found = set(self.partition)

    def __iter__(self) -> Iterator[Row]:
        rows = iter(by_sentence(self.rows, self.name) if self._reader.of_tokens else self.rows)
        head = list(islice(rows, _SAMPLE if self.rows.repeatable or self._reader.of_sets else 1))
        export = Export(self._reader, self._options.columns, [row.cells for row in head])
        head = [self._plain(row, export) for row in head]
        self.head = [row for row in head if not row.problem]
        return chain(head, (self._plain(row, export) for row in rows))

    @cached_property
    def _class_lists(self) -> dict[str, list[str]]:
        return self.rows.class_lists()

    @cached_property
    def _label_column(self) -> str | None:
        """Of the columns that hold indices of classes."""
        with suppress(InputError):
            return self._find(self._class_lists).fields.get("label")
        return None

    @cached_property
    def numbered(self) -> Sequence[str]:
        """The names of the classes or the tags that are given by index."""
        return self._options.class_names or self._class_lists.get(self._label_column or "", ())

    def class_names(self) -> dict[Any, str]:
        return {} if self._reader.of_tokens else {**dict(enumerate(self.numbered)), **self.rows.aliases()}

    @cached_property
    def reader(self) -> AnswerReader:
        """It is known once reading has begun, since the first rows show how the table writes its answers."""
        sample = []
        for row in self.head if self._reader.of_sets else ():
            with suppress(InputError):
                sample.append(self.fields(row))
        return replace(self._reader, numbered=self.numbered, sample=sample)

    def _find(self, headers: Iterable[str], sample: Sequence[Cells] = (), label: str | None = None) -> Columns:
        named: Mapping[str, str] = {"label": label, **self._options.columns} if label else self._options.columns
        return self._reader.columns.find(headers, named, self.ignore, sample, self._reader.classes)

    def _plain(self, row: Row, export: Export) -> Row:
        if row.problem or row.exact:
            return row
        cells = row.cells
        for column, names in self._class_lists.items():
            # Labels keep their indices, which the model may answer with too. `class_names` translates both.
            kept = names == self._class_lists.get(self._label_column or "")
            cells = {**cells, column: _named(cells.get(column), range(len(names)) if kept else names)}
        try:
            return export.flattened(row._replace(cells=cells) if self._class_lists else row)
        except ValueError as error:
            return Row(row.place, {}, error)

    def columns(self, row: Row) -> Columns:
        headers = tuple(row.cells)
        if headers not in self.layouts:
            if len(self.layouts) > 1000:
                self.layouts.clear()
            columns = self.layouts[headers] = self._find(headers, [each.cells for each in (*self.head, row)], row.label)
            self.metadata_found |= {*headers}
            columns.unused = [header for header in columns.unused if header not in self._options.metadata]
            self.found |= {field for field, header in columns.fields.items() if header in row.cells}
        return self.layouts[headers]

    def fields(self, row: Row) -> Fields:
        if row.exact:
            return {field: value for field, value in row.cells.items() if field not in self.ignore}
        fields = (columns := self.columns(row)).extract(row.cells)
        if self._options.empty_means_none and self._reader.of_sets:
            present = {*columns.fields, *columns.by_class} & {"label", "prediction"}
            fields = dict.fromkeys(present, ()) | fields
        if "metadata" not in self.ignore and (own := metadata_in(row.cells, self._options.metadata, self.partition)):
            fields["metadata"] = own
            self.metadata_found.update(own)
        self.found.update(fields)
        return fields

    def no_text(self, row: Row) -> str:
        wanted = self._options.columns.get("text")
        if self.columns(row).fields.get("text") in row.cells:
            return "the text is null"
        seen = ", ".join(repr(header[:30]) for header in list(row.cells)[:12])
        remedy = f"none is {wanted!r}" if wanted else "name the text with --text-column, or add a header line"
        if row.cells.keys() >= {"id", "output"} and not wanted:
            remedy += "; for a batch's results, give its file of requests too"
        if "tokens" in row.cells and not self._reader.of_tokens:
            remedy += "; for tokens and their tags, build with --task spans"
        return f"no text among the columns {seen}; {remedy}"

    def moment(self, value: object) -> object:
        try:
            return values.moment(values.spreadsheet_moment(value), self._options.date_order)
        except values.AmbiguousDateError:
            return values.moment(value, self._date_order)
        except ValueError as error:
            raise InputError(f"timestamp {str(value)[:40]!r}: {error}") from error

    @cached_property
    def _date_order(self) -> values.DateOrder | None:
        """The order of day and month that the table's other dates prove."""
        orders = set()
        for row in self if self.rows.repeatable else ():
            with suppress(InputError):
                orders.add(values.date_order(self.fields(row).get("timestamp")))
        orders.discard(None)
        return orders.pop() if len(orders) == 1 else None


def _named(cell: Any, names: Any) -> Any:
    """-1 is a dataset's mark for "no label"."""
    if isinstance(cell, list):
        return [_named(each, names) for each in cell]
    if not isinstance(cell, int) or cell >= len(names):
        return cell
    return names[cell] if cell >= 0 else None
