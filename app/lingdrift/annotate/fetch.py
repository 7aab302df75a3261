"""Finding the models on this machine, and getting them once if they are not here."""

import hashlib
import importlib.util
import io
import logging
import os
import shutil
import subprocess
import tarfile
import tempfile
import zlib
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from filelock import FileLock
from platformdirs import user_cache_path

from lingdrift.errors import ModelError

log = logging.getLogger(__name__)

TAGGER, TAGGER_VERSION = "en_core_web_sm", "3.8.0"
_RELEASE = f"{TAGGER}-{TAGGER_VERSION}"
TAGGER_URL = f"https://github.com/explosion/spacy-models/releases/download/{_RELEASE}/{_RELEASE}-py3-none-any.whl"
_WHEEL_SHA256 = "1932429db727d4bff3deed6b34cfc05df17794f4a52eeb26cf8928f7c1a0fb85"
_PIPELINE_SHA256 = "c5f8f24316f1ae15179131e1fab8bf23cf39488a9b7620478a7535c4d8b654cc"  # see `_digest`
_MODEL_FILES = ["*.json", "*.txt", "*.model", "model*.safetensors"]
_DOWNLOAD_FAULTS = (OSError, EOFError, ValueError, subprocess.SubprocessError, tarfile.TarError, BadZipFile, zlib.error)


def cache_folder() -> Path:
    return Path(os.environ.get("LINGDRIFT_HOME") or user_cache_path("lingdrift"))


def offline() -> bool:
    return os.environ.get("HF_HUB_OFFLINE", "").lower() in ("1", "true", "yes", "on")


def find_hub_model(name: str, revision: str | None = None, *, download: bool = True) -> tuple[Path, str | None]:
    """A Hugging Face model's folder and commit. The network is asked only if no copy is here."""
    if Path(name).is_dir():
        return Path(name), None
    if Path(name).is_absolute() or name.startswith("."):
        raise ModelError(f"The model folder {name} does not exist. If an encoder has moved, pass --encoder.")
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    try:
        config = try_to_load_from_cache(name, "config.json", revision=revision)
        if isinstance(config, str) and _complete(folder := Path(config).parent):
            return folder, folder.name
        if not download:
            raise ModelError(f"'{name}' is not on this machine. Run `lingdrift fetch`.")
        log.info("Downloading %s, once.", name)
        for patterns in (_MODEL_FILES, ["pytorch_model*.bin"]):
            folder = Path(snapshot_download(name, revision=revision, allow_patterns=patterns, ignore_patterns=["*/*"]))
            if _complete(folder):
                return folder, folder.name
        raise FileNotFoundError("it has no PyTorch weights or no tokenizer")
    except ModelError:
        raise
    except Exception as error:  # the hub's client raises its HTTP library's errors as well as its own
        reason = (str(error).strip().splitlines() or [type(error).__name__])[0]
        raise ModelError(
            f"Cannot get '{name}' from Hugging Face ({reason}). Check the name and the network, or name a folder."
        ) from error


def _complete(folder: Path) -> bool:
    """An interrupted download leaves some of the files."""
    needs = (
        ("model*.safetensors", "pytorch_model*.bin"),
        ("tokenizer.json", "vocab.txt", "merges.txt", "*.model"),
    )
    return all(any(any(folder.glob(pattern)) for pattern in either) for either in needs)


def find_tagger(named: Path | None = None, *, download: bool = True) -> Path:
    """The folder of spaCy's model: the one named, else the installed one, else ours, fetched if need be."""
    if named:
        if found := _pipeline_in(named):
            return found
        raise ModelError(f"{named} holds no spaCy pipeline (no config.cfg). Check --tagger.")
    spec = importlib.util.find_spec(TAGGER)
    if spec and spec.origin and (found := _pipeline_in(Path(spec.origin).parent)):
        return found
    ours = cache_folder() / _RELEASE
    if not _pipeline_in(ours):
        if not download or offline():
            raise ModelError(f"spaCy's {TAGGER} is not on this machine. Run `lingdrift fetch`, or pass --tagger.")
        try:
            ours.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{ours}.lock"):
                if not _pipeline_in(ours):
                    _fetch_tagger(ours)
        except OSError as error:
            raise ModelError(f"Cannot write {ours} ({error}). Set LINGDRIFT_HOME to a writable folder.") from error
    return ours


def _pipeline_in(folder: Path) -> Path | None:
    return next((config.parent for config in sorted(folder.glob("**/config.cfg"))), None)


def _fetch_tagger(target: Path) -> None:
    log.info("Downloading spaCy's %s, once.", _RELEASE)
    failures = []
    for route in (_from_conda_forge, _from_release):
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            try:
                route(Path(scratch))
            except _DOWNLOAD_FAULTS as error:
                failures.append(str(error))
                continue
            if found := _pipeline_in(Path(scratch)):
                shutil.copytree(found, whole := Path(scratch) / "whole")
                shutil.rmtree(target, ignore_errors=True)
                whole.rename(target)
                return
            failures.append("the download holds no pipeline")
    raise ModelError(
        f"Cannot get spaCy's {_RELEASE} ({'; '.join(failures)}). "
        f"Unzip {TAGGER_URL} somewhere and pass that folder as --tagger."
    )


def _from_conda_forge(scratch: Path) -> None:
    client = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if client is None:
        raise FileNotFoundError("no conda client on PATH")
    package = f"spacy-model-{TAGGER}={TAGGER_VERSION}"
    options = ["--yes", "--quiet", "--no-deps", "--override-channels", "--channel", "conda-forge"]
    command = [client, "create", "--prefix", str(scratch / "env"), *options, package]
    subprocess.run(command, check=True, capture_output=True, timeout=600)


def _from_release(scratch: Path) -> None:
    """spaCy's own wheel is known by its hash. A mirror may pack it another way, and is known by what it holds."""
    import httpx  # here, to spare a serving process its memory

    url = os.environ.get("LINGDRIFT_TAGGER_URL") or TAGGER_URL
    try:
        content = httpx.get(url, follow_redirects=True, timeout=60).raise_for_status().content
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise ConnectionError(str(error).partition("\n")[0]) from error
    files = _unpacked(content)
    root = next((name.removesuffix("config.cfg") for name in sorted(files) if Path(name).name == "config.cfg"), "")
    pipeline = {name.removeprefix(root): data for name, data in files.items() if name.startswith(root)}
    if hashlib.sha256(content).hexdigest() != _WHEEL_SHA256 and _digest(pipeline) != _PIPELINE_SHA256:
        raise ValueError("the download does not have the expected SHA-256 hash, so it is damaged or is another file")
    for name, data in pipeline.items():
        (scratch / "pipeline" / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch / "pipeline" / name).write_bytes(data)


def _unpacked(archive: bytes) -> dict[str, bytes]:
    """In memory, so that nothing is written until it has been checked."""
    if archive.startswith(b"PK"):
        with ZipFile(io.BytesIO(archive)) as wheel:
            return {entry.filename: wheel.read(entry) for entry in wheel.infolist() if not entry.is_dir()}
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        return {entry.name: file.read() for entry in tar if entry.isfile() and (file := tar.extractfile(entry))}


def _digest(files: dict[str, bytes]) -> str:
    """Of every file's name and content."""
    lines = (f"{hashlib.sha256(data).hexdigest()}  {name}\n" for name, data in sorted(files.items()))
    return hashlib.sha256("".join(lines).encode(errors="replace")).hexdigest()
