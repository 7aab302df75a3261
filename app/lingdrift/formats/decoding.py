"""From a file's bytes to its text: compression and character encodings."""

import codecs
import gzip
import io
import logging
import re
from pathlib import Path
from typing import IO, cast

from lingdrift.errors import InputError

log = logging.getLogger(__name__)

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_BLOCK = 1 << 20
UNDECODED = re.compile("[\udc80-\udcff]")  # what `open_text` leaves of a byte it cannot decode


def open_bytes(path: Path) -> IO[bytes]:
    with path.open("rb") as file:
        zipped = file.read(2) == b"\x1f\x8b"
    return cast("IO[bytes]", gzip.open(path)) if zipped else path.open("rb")


def open_text(path: Path, encoding: str) -> IO[str]:
    """Bytes that do not decode are kept as surrogates, so that the row that has them can be named."""
    return io.TextIOWrapper(open_bytes(path), encoding, errors="surrogateescape", newline="")


def detect_encoding(path: Path, name: str, stated: str | None) -> str:
    if stated:
        try:
            return "utf-8-sig" if codecs.lookup(stated).name == "utf-8" else stated
        except LookupError:
            raise InputError(f"Unknown encoding '{stated}'. Try utf-8, cp1252 or utf-16.") from None
    with open_bytes(path) as file:
        head = file.read(4096)
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    if head.count(0) > len(head) // 4:
        return "utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"
    undecoded = 0
    with open_text(path, "utf-8") as text:
        while block := text.read(_BLOCK):
            if not block.isascii():
                bad = len(UNDECODED.findall(block))
                if len(block) - len(block.encode("ascii", "ignore")) > 2 * bad:
                    return "utf-8-sig"  # real multi-byte characters hardly ever arise by chance
                undecoded += bad
    if not undecoded:
        return "utf-8-sig"
    log.warning("%s is not UTF-8; reading it as Windows-1252. Pass --encoding if it is another.", name)
    return "cp1252"
