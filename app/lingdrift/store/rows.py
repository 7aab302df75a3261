"""The bytes that both stores keep for an example. This is the stored format: change it only with a migration.

place    segment's number (4 bytes), event time in ms (6), the number of the change that added it (6); big-endian,
         so places sort by segment and then by time
example  place, framed model version, body (see `records`)
truth    what labels and reviews say of an id: a state (1 byte), then the answers; empty if nothing
change   kind (1 byte), framed id, framed truth before, framed truth after, example

Framed means after its length, in 4 big-endian bytes. The Redis scripts read and write the same bytes.
"""

import hashlib
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

SEGMENT_BYTES, TIME_BYTES, NUMBER_BYTES, PLACE_BYTES = 4, 6, 6, 16
ERASED = 128  # how earlier releases marked an id that was forgotten; the states under it belong to `labels.truth`
UNCHANGED = 255


class Index(IntEnum):
    """A truth's state names, in its two lowest bits, the index of labels that its examples are in."""

    EXAMPLES = 0
    RANDOM_LABELS = 1
    UNMARKED_LABELS = 2
    DETAILS = 3


class ChangeKind(IntEnum):
    ADDED = 0
    RELABELLED = 1
    ERASED = 2
    TALLIED = 3  # sums over sampled traffic, in the shape of an example that has no id and is not kept


class Revision(NamedTuple):
    """A change to an id's truth, as a table of state transitions, so that a store need not know the rules."""

    id: str
    states: bytes  # the new state for each old one, or UNCHANGED
    answer: bytes  # a `keyed_line` to add; or all of the answers; or empty, to keep them

    def applied(self, truth: bytes) -> bytes:
        state = truth[0] if truth else 0
        if state >= ERASED or self.states[state] == UNCHANGED:
            return truth
        answers = self.answer or truth[1:]
        if self.answer.startswith(b"\n"):
            key, (first, *lines) = self.answer[1 : self.answer.index(b"\t") + 1], truth[1:].split(b"\n")
            answers = b"\n".join([first, *(line for line in lines if not line.startswith(key))]) + self.answer
        return self.states[state : state + 1] + answers


class NewRow(NamedTuple):
    id: str
    segment_and_time: bytes
    model_version: bytes
    body: bytes
    details: bytes  # empty for none
    label: Revision | None
    replaces: bytes = b""  # the place of the same example, which is to move


class StoredRow(NamedTuple):
    id: str
    example: bytes
    truth: bytes


class Change(NamedTuple):
    number: int
    kind: int
    row: StoredRow  # as it is afterwards; or, if erased, as it was
    before: bytes  # its truth


def keyed_line(key: bytes, value: bytes) -> bytes:
    """It goes last among a truth's answers, in place of any with its key. Neither part has a tab or a line break."""
    return b"\n" + key + b"\t" + value


def framed(data: bytes) -> bytes:
    return len(data).to_bytes(4) + data


def unframed(data: bytes) -> Iterator[bytes]:
    at = 0
    while at < len(data):
        start, at = at + 4, at + 4 + int.from_bytes(data[at : at + 4])
        yield data[start:at]


def model_version_of(example: bytes) -> bytes:
    return next(unframed(example[PLACE_BYTES:]))


def erased_mark(identifier: str) -> str:
    """What is kept of an erased id, which may itself name a person. SHA-1 is the hash that Redis's scripts have."""
    return hashlib.sha1(identifier.encode(), usedforsecurity=False).hexdigest()


def label_index(truth: bytes) -> int:
    """0 for none."""
    return truth[0] & 3 if truth else 0


def pack_change(kind: ChangeKind, row: StoredRow, before: bytes) -> bytes:
    return framed(bytes([kind]) + framed(row.id.encode()) + framed(before) + framed(row.truth) + row.example)


def unpack_changes(data: bytes, after: int) -> Iterator[Change]:
    for number, change in enumerate(unframed(data), after + 1):
        fields = unframed(change[1:])
        identifier, before, truth = next(fields), next(fields), next(fields)
        example = change[13 + len(identifier) + len(before) + len(truth) :]
        yield Change(number, change[0], StoredRow(identifier.decode(), example, truth), before)
