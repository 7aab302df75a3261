"""Commands that make and show profiles."""

import re
from pathlib import Path
from typing import Annotated

import typer

import lingdrift
from lingdrift.cli.hardware import OfflineHardware
from lingdrift.cli.method import BuildFlags, LexiconFlags, PredictionFlags
from lingdrift.cli.options import ProfileArgument, ReadFlags, profile_folder
from lingdrift.cli.printing import print_summary
from lingdrift.cli.program import option
from lingdrift.errors import InputError
from lingdrift.ingest.settings import DEFAULT_STORE, EngineSettings

_TRAIN = option("train", "The training text, with labels if you have them. Repeat for more files.")
Train = Annotated[list[Path], _TRAIN]
ValidationOption = Annotated[
    list[Path] | None, option("validation", "Held-out rows with labels and the model's predictions.")
]
Out = Annotated[Path, option("out", "The folder to write. A profile is named after it.")]
Json = Annotated[bool, option("json", "Print JSON.")]


def build(
    out: Out,
    method: BuildFlags,
    reading: ReadFlags,
    hardware: OfflineHardware,
    train: Annotated[list[Path] | None, _TRAIN] = None,
    validation: ValidationOption = None,
    labelled: Annotated[
        list[Path] | None,
        option("labelled", "For a model with no training set: a few hundred rows with labels and its answers."),
    ] = None,
    shard: Annotated[str | None, option("shard", "I/N: build only part I of N, from 1, for `merge`.")] = None,
) -> None:
    """Turn training text, or labelled rows alone, into a reference profile."""
    options, runtime = method.options(reading), hardware.runtime()
    if shard is None:
        from lingdrift.building import build as building  # `lingdrift.build` would word its messages for Python

        profile = building.build(
            train or None, validation or None, out=out, labelled=labelled or None, options=options, runtime=runtime
        )
        return print_summary(lingdrift.inspect(profile), warnings=False)
    if not (match := re.fullmatch(r"(\d{1,6})/(\d{1,6})", shard)):
        raise InputError("--shard takes I/N, such as 2/8.")
    if labelled or not train:
        raise InputError("--shard takes --train. A build from --labelled rows runs in one piece.")
    if validation or method.lexicon:
        raise InputError("A shard takes no --validation or --lexicon. Give them to `lingdrift merge`.")
    return lingdrift.build_shard(train, int(match[1]), int(match[2]), out=out, options=options, runtime=runtime)


def merge(
    shards: Annotated[list[Path], typer.Argument(help="Every shard of one build.")],
    out: Out,
    reading: ReadFlags,
    hardware: OfflineHardware,
    method: LexiconFlags,
    validation: ValidationOption = None,
) -> None:
    """Join shards into the profile that one build would give."""
    options = lingdrift.BuildOptions(lexicon=method.lexicon, reading=reading.options())
    profile = lingdrift.merge(shards, validation or None, out=out, options=options, runtime=hardware.runtime())
    print_summary(lingdrift.inspect(profile), warnings=False)


def calibrate(
    profile: ProfileArgument,
    predictions: PredictionFlags,
    reading: ReadFlags,
    hardware: OfflineHardware,
    validation: ValidationOption = None,
    out: Annotated[Path | None, option("out", "The folder to write. With --from-store, the same by default.")] = None,
    domain: Annotated[
        list[Path] | None, option("domain", "A labelled set from another domain, to fit the band.")
    ] = None,
    train: Annotated[list[Path] | None, option("train", "Read only for the new model's embeddings.")] = None,
    from_store: Annotated[bool, option("from_store", "Refit on the labels that the service has gathered.")] = False,
    store: Annotated[str, option("store", EngineSettings.model_fields["store"].description or "")] = DEFAULT_STORE,
) -> None:
    """Refit a profile for another model, or on live labels, without encoding the training text again."""
    path = profile_folder(profile)
    if from_store:
        from lingdrift.labels.refit import calibrate_from_store

        if validation or domain or train or predictions != PredictionFlags():
            raise InputError("--from-store takes only --store and --out. Calibrate on files in a run of its own.")
        refitted = calibrate_from_store(path, store, out=out or path)
    elif validation and out:
        refitted = lingdrift.calibrate(
            path,
            validation,
            out=out,
            domains=domain or (),
            train=train or None,
            options=predictions.options(reading),
            runtime=hardware.runtime(),
        )
    else:
        raise InputError("`calibrate` takes --validation and --out, or --from-store.")
    print_summary(lingdrift.inspect(refitted), warnings=False)


def inspect(profile: ProfileArgument, json: Json = False) -> None:
    """Say what is in a profile, and how far to trust it."""
    summary = lingdrift.inspect(profile_folder(profile))
    if json:
        print(summary.model_dump_json(indent=2))
    else:
        print_summary(summary)
