"""Commands that prepare a machine."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from lingdrift.annotate.options import DEFAULT_ENCODER
from lingdrift.cli.hardware import Hardware
from lingdrift.errors import InputError


def fetch(hardware: Hardware) -> None:
    """Get the tagger and the encoders. Afterwards everything works offline."""
    from lingdrift.annotate.fetch import find_hub_model, find_tagger
    from lingdrift.annotate.sentences import DEFAULT_SENTENCE_ENCODER

    print(f"Tagger:  {find_tagger(hardware.tagger)}")
    print(f"Encoder: {find_hub_model(hardware.encoder or DEFAULT_ENCODER)[0]}")
    if hardware.sentence_encoder or hardware.encoder in (None, DEFAULT_ENCODER):
        print(f"Sentence encoder: {find_hub_model(hardware.sentence_encoder or DEFAULT_SENTENCE_ENCODER)[0]}")


def deploy(folder: Annotated[Path, typer.Argument(help="A new or empty folder.")]) -> None:
    """Write the Prometheus, Alertmanager and Grafana files, and the Helm chart."""
    try:
        if folder.exists() and any(folder.iterdir()):
            raise InputError(f"{folder} is not empty. Name a new folder.")
        shutil.copytree(Path(__file__).parent / "deploy", folder, dirs_exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {folder}: {error.strerror}.") from error
    print(f"Wrote {folder}")
