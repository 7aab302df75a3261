"""Part of a build: the sums over some of the training rows. A checkpoint is an unfinished shard."""

import json
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from lingdrift.errors import InputError
from lingdrift.examples.example import Example
from lingdrift.profile import folder
from lingdrift.profile.recipe import Recipe
from lingdrift.profile.statistics import Statistics


class Corpus(BaseModel):
    """What one reading of the whole training set finds."""

    fingerprint: str
    rows: int
    pairs: bool
    labels: list[str]
    spellings: dict[str, str] = {}
    held_out_below: int  # rows whose digest is under this are kept out of the shards


class Extent(BaseModel):
    recipe: Recipe
    corpus: Corpus
    model: str | None  # the classifier that gave the embeddings
    index: int  # from 1
    count: int


@dataclass(frozen=True)
class HeldOutRows:
    """The held-out training rows. A row that repeats is kept once, with its count."""

    counts: dict[str, int]  # by the row as JSON

    @classmethod
    def of(cls, examples: Iterable[Example]) -> Self:
        return cls(Counter(example.model_dump_json(exclude_defaults=True) for example in examples))

    def __len__(self) -> int:
        return sum(self.counts.values())

    def __iter__(self) -> Iterator[Example]:
        for row, count in self.counts.items():
            yield from repeat(Example.model_validate_json(row), count)


@dataclass
class Shard:
    extent: Extent
    statistics: Statistics
    held_out: HeldOutRows
    digests: Path  # of every training row, as 64-bit integers
    chunks_done: int = 0
    finished: bool = False

    def save(self, path: Path) -> None:
        content = self.extent.model_dump(mode="json") | {"chunks_done": self.chunks_done, "finished": self.finished}
        with folder.writing(path, "shard", content) as scratch:
            folder.write_tables(scratch, self.statistics.tables())
            shutil.copyfile(self.digests, scratch / folder.DIGESTS)
            (scratch / folder.HELD_OUT).write_text(json.dumps(self.held_out.counts))

    @classmethod
    def load(cls, path: Path, into: Statistics | None = None) -> Self:
        stored = folder.read_manifest(path, "shard")
        statistics = into or Statistics()
        statistics.add(folder.read_tables(path, stored))
        held_out = HeldOutRows(json.loads((path / folder.HELD_OUT).read_bytes()))
        extent = Extent.model_validate(stored)
        return cls(extent, statistics, held_out, path / folder.DIGESTS, stored["chunks_done"], stored["finished"])

    @classmethod
    def merged(cls, paths: Sequence[Path]) -> Self:
        """All the shards of one build as one."""
        stored = [folder.read_manifest(path, "shard") for path in paths]
        extents = [Extent.model_validate(manifest) for manifest in stored]
        for path, manifest, extent in zip(paths, stored, extents, strict=True):
            if not manifest["finished"]:
                raise InputError(f"{path} is unfinished. Run its build command again to resume it.")
            if not extent_matches(extent, extents[0].model_copy(update={"index": extent.index})):
                raise InputError(
                    f"{path} and {paths[0]} come from different builds. "
                    "Give every shard the same training files, options and N."
                )
        found, count = sorted(extent.index for extent in extents), extents[0].count
        if found != list(range(1, count + 1)):
            raise InputError(f"Merging takes each of the shards 1 to {count} once, and these are {found}.")
        statistics = Statistics()
        for path in paths:
            shard = cls.load(path, statistics)
        return shard


def extent_matches(a: Extent, b: Extent) -> bool:
    """Machines may keep one encoder in different folders."""
    where = {"recipe": {kind: {"name", "revision"} for kind in ("encoder", "sentence_encoder")}}
    return a.model_dump(exclude=where) == b.model_dump(exclude=where)
