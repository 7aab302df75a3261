"""The named trades of fidelity for speed. A profile records the one that it was built with."""

from dataclasses import dataclass
from typing import Literal

from lingdrift.annotate.architectures import Shape
from lingdrift.annotate.options import DEFAULT_ENCODER
from lingdrift.errors import InputError

PresetName = Literal["exact", "fast", "small"]


@dataclass(frozen=True)
class Preset:
    name: PresetName
    encoder: str  # unless the user names another
    shape: Shape  # that encoder's, so that its speed can be told without downloading it
    layers: int  # how many of them are run
    fast: bool = False  # stop at the probe's layer
    quantised: bool = False  # int8 where the CPU has it
    caveat: str | None = None


_ROBERTA = Shape(width=768, heads=12, inner=3072)
EXACT = Preset("exact", DEFAULT_ENCODER, _ROBERTA, layers=12)
FAST = Preset(
    "fast",
    DEFAULT_ENCODER,
    _ROBERTA,
    layers=8,
    fast=True,
    quantised=True,
    caveat="Semantic drift comes from the encoder's middle layers, so it is not the paper's score.",
)
SMALL = Preset(
    "small",
    "sentence-transformers/all-MiniLM-L6-v2",
    Shape(width=384, heads=12, inner=1536),
    layers=6,
    quantised=True,
    caveat="Semantic drift comes from a small encoder and not from RoBERTa, so it is not the paper's score.",
)
PRESETS: dict[str, Preset] = {preset.name: preset for preset in (EXACT, FAST, SMALL)}


def choose_preset(name: str | None, *, fast: bool = False) -> Preset:
    """`fast` is the other way to say the preset of that name."""
    if name is None:
        return FAST if fast else EXACT
    if name not in PRESETS:
        raise InputError(f"Unknown preset '{name}'. Use {', '.join(PRESETS)}.")
    if fast and name != FAST.name:
        raise InputError(f"--fast is short for --preset fast, so it cannot go with --preset {name}. Leave one out.")
    return PRESETS[name]
