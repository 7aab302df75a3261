"""The command that checks a machine."""

from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

import typer

import lingdrift
from lingdrift.annotate.options import DEFAULT_ENCODER
from lingdrift.cli.hardware import Hardware
from lingdrift.errors import LingdriftError
from lingdrift.ingest.settings import EngineSettings

_Finding = tuple[str, str]  # "ok" or "note", and what


def doctor(state: EngineSettings, hardware: Hardware) -> None:
    """Check the models, the device, the profiles and the store. It downloads nothing, and exits 1 on a fault."""
    checks: dict[str, Callable[[], Iterator[_Finding]]] = {
        "device": lambda: _device(hardware),
        "models": lambda: _models(hardware, state.profiles),
        "store": lambda: _store(state.store),
    }
    failed = False
    for name, check in checks.items():
        try:
            for verdict, finding in check():
                print(f"{verdict:<5} {name:<7} {finding}", flush=True)
                failed |= verdict == "FAIL"
        except LingdriftError as error:
            print(f"FAIL  {name:<7} {error}", flush=True)
            failed = True
    if failed:
        raise typer.Exit(1)


def _device(hardware: Hardware) -> Iterator[_Finding]:
    import torch

    from lingdrift.annotate import int8, native
    from lingdrift.annotate.hardware import choose_device, choose_dtype, cpu_has_bf16
    from lingdrift.annotate.options import usable_cpus

    device = choose_device(hardware.device)
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else f"{usable_cpus()} CPU cores"
    yield "ok", f"{name}, {choose_dtype(hardware.precision, device)}, torch {torch.__version__}"
    if device.type == "cpu" and not cpu_has_bf16():
        remedy = "`--precision int8` or `build --fast`" if int8.works() else "`build --fast`"
        yield "note", f"This CPU has no bf16, so the encoder runs at about half speed. Consider {remedy}."
    if device.type == "cpu" and torch.backends.cpu.get_cpu_capability() == "AVX512" and not native.compiled():
        yield "note", "lingdrift was installed without a C compiler, so it is slower and has no int8."


def _models(hardware: Hardware, profiles: Path) -> Iterator[_Finding]:
    from lingdrift.annotate.annotation import Request
    from lingdrift.annotate.annotator import Annotator
    from lingdrift.annotate.fetch import find_hub_model, find_tagger
    from lingdrift.profile.folder import MANIFEST
    from lingdrift.scoring.registry import ProfileRegistry

    yield "ok", f"tagger at {find_tagger(hardware.tagger, download=False)}"
    folders = [manifest.parent for manifest in (*profiles.glob(MANIFEST), *profiles.glob(f"[!.]*/{MANIFEST}"))]
    if not folders:
        find_hub_model(name := hardware.encoder or DEFAULT_ENCODER, download=False)
        annotator = Annotator(name, hardware.runtime())
        annotator([Request("The doctor will see you now.", None, annotator.everything)])
        yield "ok", f"{name} runs ({annotator.encoder.network.description})"
        yield "note", f"{profiles} holds no profile yet. Make one with `lingdrift build`."
        return
    for folder in folders:
        encoder = lingdrift.Profile.load(folder).manifest.recipe.encoder
        find_hub_model(
            *((hardware.encoder, None) if hardware.encoder else (encoder.name, encoder.revision)), download=False
        )
    registry = ProfileRegistry(profiles, hardware.runtime())
    yield from (("FAIL", problem) for problem in registry.problems.values())
    for name, (_, scorer) in registry.served.items():
        if scorer and scorer.score("The doctor will see you now."):
            yield "ok", f"the profile {name} scores ({scorer.annotator.encoder.network.description})"


def _store(location: str) -> Iterator[_Finding]:
    from lingdrift.cli.printing import check_writable
    from lingdrift.store.interface import open_store

    if "://" not in location and not Path(location).exists():
        check_writable(Path(location))
        yield "ok", f"{location} can be created"
        return
    with closing(open_store(location)) as store:
        store.change("doctor", lambda space: space.put("written"))
        store.drop("doctor")
        depth = store.queue.depth()
        yield "ok", f"reads and writes; {depth.waiting} queued, {depth.set_aside} set aside"
        yield from (("note", warning) for warning in store.warnings())
