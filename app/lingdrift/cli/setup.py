"""Commands that prepare a machine."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from lingdrift.annotate.language import ENGLISH, checked_language
from lingdrift.annotate.options import DEFAULT_ENCODER
from lingdrift.annotate.presets import PRESETS, PresetName
from lingdrift.cli.hardware import Hardware
from lingdrift.cli.program import option
from lingdrift.errors import InputError


def fetch(
    hardware: Hardware,
    preset: Annotated[PresetName, option("preset", "Whose encoders to get.")] = "exact",
    language: Annotated[
        list[str] | None, option("language", "Also get its tagger, such as de. Repeat for more.")
    ] = None,
) -> None:
    """Get the tagger and the encoders. Afterwards everything works offline."""
    from lingdrift.annotate.fetch import TAGGERS, find_hub_model, find_tagger
    from lingdrift.annotate.sentences import DEFAULT_SENTENCE_ENCODER

    for code in dict.fromkeys([ENGLISH, *map(checked_language, language or ())]):
        lacking = f"spaCy has none for {code}, so its profiles have no structural drift."
        print(f"Tagger:  {find_tagger(hardware.tagger, code) if code in TAGGERS else lacking}")
    encoder = hardware.encoder or PRESETS[preset].encoder
    print(f"Encoder: {find_hub_model(encoder)[0]}")
    if hardware.sentence_encoder or encoder == DEFAULT_ENCODER:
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
