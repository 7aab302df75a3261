"""A folder with a JSON manifest and checksummed files, written whole or not at all."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file

from lingdrift.errors import InputError, ProfileError
from lingdrift.profile.upgrade import upgraded
from lingdrift.stats.tally import Table

FORMAT = 2
MANIFEST = "manifest.json"
TABLES = "tables.safetensors"
DIGESTS = "digests.bin"  # a 64-bit hash of each training text, to find those that recur in validation
HELD_OUT = "held_out.json"  # in a shard only
_AGAIN = "Restore it from a copy, or build it again."


def check_target(path: Path) -> None:
    """Refuse, before the slow work, a place that cannot be written or that holds something else."""
    try:
        if path.exists() and not (path.is_dir() and _is_ours_or_empty(path)):
            raise InputError(f"{path} exists and is not just a profile. Choose another --out, or remove it.")
        path.resolve().parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another --out.") from error


def _is_ours_or_empty(path: Path) -> bool:
    names = {entry.name for entry in path.iterdir() if not entry.name.startswith(".")}
    return not names or (TABLES in names and names <= {MANIFEST, TABLES, DIGESTS, HELD_OUT})


@contextmanager
def writing(path: Path, kind: str, content: Mapping[str, Any]) -> Iterator[Path]:
    """Yields a scratch folder to fill, which then gets its manifest and takes the place of `path`."""
    check_target(path)
    path = path.resolve()
    try:
        with tempfile.TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as scratch:
            new, old = Path(scratch, "new"), Path(scratch, "old")
            new.mkdir()
            yield new
            files = {file.name: _checksum(file) for file in sorted(new.iterdir())}
            manifest = {"format": FORMAT, "kind": kind, **content, "files": files}
            (new / MANIFEST).write_text(json.dumps(manifest | {"hash": _hash(manifest)}, indent=1), encoding="utf-8")
            for file in new.iterdir():
                shutil.copymode(new / MANIFEST, file)  # safetensors makes its file private, whatever the umask
                with file.open("r+b") as written:
                    os.fsync(written.fileno())
            if path.exists():
                path.rename(old)
            try:
                new.rename(path)
            except BaseException:
                if old.exists():
                    old.rename(path)
                raise
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error}. Free some space, or choose another --out.") from error


def read_manifest(path: Path, kind: str) -> dict[str, Any]:
    if not (path / MANIFEST).is_file():
        raise ProfileError(f"{path} is not a {kind}: it has no {MANIFEST}. Make one with `lingdrift build`.")
    try:
        manifest: dict[str, Any] = json.loads((path / MANIFEST).read_text(encoding="utf-8"))
        if manifest["format"] > FORMAT:
            raise ProfileError(
                f"{path} has format {manifest['format']}, and this release reads up to {FORMAT}. Upgrade lingdrift."
            )
        if manifest["hash"] != _hash(manifest):
            raise ValueError("it was changed after it was written")
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ProfileError(f"{path} is damaged: its {MANIFEST} is unusable ({error}). {_AGAIN}") from error
    if manifest["kind"] != kind:
        remedy = "Join the shards with `lingdrift merge`." if kind == "profile" else "Build with --shard."
        raise ProfileError(f"{path} is a {manifest['kind']}, not a {kind}. {remedy}")
    return upgraded(manifest)


def read_tables(path: Path, manifest: Mapping[str, Any]) -> dict[str, Table]:
    for name, expected in manifest["files"].items():
        try:
            if _checksum(path / name) != expected:
                raise ProfileError(f"{path} is damaged: {name} does not match its checksum. {_AGAIN}")
        except OSError as error:
            raise ProfileError(f"{path} is damaged: {name}: {error.strerror}. {_AGAIN}") from error
    arrays = load_file(path / TABLES)
    names = [name.removesuffix(".keys") for name in arrays if name.endswith(".keys")]
    return {name: Table(json.loads(arrays[f"{name}.keys"].tobytes()), arrays[f"{name}.values"]) for name in names}


def write_tables(folder: Path, tables: Mapping[str, Table]) -> None:
    arrays = {}
    for name, table in tables.items():
        arrays[f"{name}.keys"] = np.frombuffer(json.dumps(list(table.keys)).encode(), np.uint8)
        arrays[f"{name}.values"] = np.ascontiguousarray(table.values)
    try:
        save_file(arrays, folder / TABLES)
    except Exception as error:  # safetensors reports a full disk as an error of its own
        raise OSError(str(error)) from error


def _checksum(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _hash(manifest: Mapping[str, Any]) -> str:
    """Of the content alone: the same profile built again keeps its windows."""
    content = {key: value for key, value in manifest.items() if key not in ("hash", "created")}
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
