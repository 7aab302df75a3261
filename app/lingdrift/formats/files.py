"""Rows from a file of any supported format, told apart by content before name."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from lingdrift.errors import InputError
from lingdrift.formats.decoding import detect_encoding, open_bytes, open_text
from lingdrift.formats.delimited import read_delimited
from lingdrift.formats.jsonfiles import read_json
from lingdrift.formats.rows import HEADER_WITHIN, ReadOptions, Row, header_score, under_header

SUFFIXES = (".csv", ".tsv", ".tab", ".jsonl", ".ndjson", ".json", ".parquet", ".xlsx", ".txt")
_UNSUPPORTED = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file; save it as a plain .xlsx or .csv",
    b"%PDF": "a PDF; export the texts as CSV or JSON Lines",
    b"\xfd7zX": "compressed with xz; unpack it, or use gzip",
    b"(\xb5/\xfd": "compressed with zstd; unpack it, or use gzip",
    b"BZh9": "compressed with bzip2; unpack it, or use gzip",
    b"\x89PNG": "an image; give a CSV, JSON Lines, Parquet or xlsx file",
}


def suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def expand(path: Path) -> list[Path]:
    """A file itself, or the data files in a folder and below it, in order of name."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if not path.is_dir():
        return [path]
    files = [
        file
        for file in sorted(path.rglob("*"))
        if file.is_file()
        and suffix(file) in SUFFIXES
        and file.name.lower() != "readme.txt"
        and not any(part.startswith((".", "~$", "_")) for part in file.relative_to(path).parts)
    ]
    if not files:
        raise InputError(f"{path} holds no file that ends in {', '.join(SUFFIXES)}.")
    return files


class File:
    """A file that can be read many times. `name` is what messages call it."""

    def __init__(self, path: Path, name: str, options: ReadOptions) -> None:
        self.path, self.name, self._options = path, name, options
        self._encoding: str | None = None

    def __iter__(self) -> Iterator[Row]:
        try:
            yield from self._rows()
        except InputError as error:
            raise InputError(f"{self.name}: {error}.") from error
        except UnicodeError as error:
            raise InputError(f"{self.name} is not valid {self._encoding}. Pass --encoding.") from error
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"{self.name} cannot be read, or is cut short: {error}.") from error

    def _rows(self) -> Iterator[Row]:
        with open_bytes(self.path) as file:
            magic = file.read(4)
        if magic in _UNSUPPORTED:
            raise InputError(f"this is {_UNSUPPORTED[magic]}")
        if magic == b"PAR1":
            return self._parquet()
        if magic == b"PK\x03\x04":
            return self._workbook()
        self._encoding = self._encoding or detect_encoding(self.path, self.name, self._options.encoding)
        reopen = partial(open_text, self.path, self._encoding)
        with reopen() as text:
            start = text.read(4096).lstrip()
        kind = suffix(self.path)
        looks_like_json = "".join(start[:200].split())[:2] in ('{"', "[{", '["', "[[", "[]")
        if looks_like_json or kind in (".json", ".jsonl", ".ndjson"):
            return read_json(reopen, self._options, lines=kind != ".json")
        return read_delimited(reopen, self._options, plain_text=kind not in (".csv", ".tsv", ".tab"))

    def _parquet(self) -> Iterator[Row]:
        import pyarrow
        from pyarrow import parquet

        try:
            with open_bytes(self.path) as file:
                batches = parquet.ParquetFile(file).iter_batches(1024)
                rows = (row for batch in batches for row in batch.to_pylist(maps_as_pydicts="lossy"))
                yield from (Row(f"row {number}", row) for number, row in enumerate(rows, 1))
        except pyarrow.ArrowException as error:
            raise InputError(f"not a readable Parquet file ({error})") from error

    def _workbook(self) -> Iterator[Row]:
        import openpyxl

        try:
            with open_bytes(self.path) as file:
                book = openpyxl.load_workbook(io.BytesIO(file.read()), read_only=True, data_only=True)
        except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError) as error:
            raise InputError("a zip archive, but not a readable .xlsx workbook; unpack it first") from error
        sheets = book.worksheets
        for sheet in sheets:
            sheet.reset_dimensions()  # some writers state a wrong size
        if wanted := self._options.sheet:
            chosen = [sheet for sheet in sheets if sheet.title.casefold() == wanted.casefold()]
        else:
            visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
            heads = [islice(sheet.iter_rows(values_only=True), HEADER_WITHIN) for sheet in visible]
            scores = [min(2, max((header_score(row, self._options) for row in head), default=0)) for head in heads]
            chosen = [sheet for sheet, score in zip(visible, scores, strict=True) if score == max(scores)]
        if len(chosen) != 1:
            raise InputError(f"name the sheet to read with --sheet: {', '.join(s.title for s in sheets)}")
        grid = ((f"row {number}", row) for number, row in enumerate(chosen[0].iter_rows(values_only=True), 1))
        yield from under_header(grid, self._options, ragged=True)
