"""The named trades of fidelity for speed. A profile records the one that it was built with."""

from dataclasses import dataclass
from typing import Literal

from lingdrift.annotate.architectures import Shape
from lingdrift.annotate.language import ENGLISH
from lingdrift.annotate.options import DEFAULT_ENCODER
from lingdrift.errors import InputError

PresetName = Literal["exact", "fast", "small", "multilingual"]


@dataclass(frozen=True)
class Preset:
    name: PresetName
    encoder: str  # unless the user names another
    shape: Shape  # that encoder's, so that its speed can be told without downloading it
    layers: int  # how many of them are run
    fast: bool = False  # stop at the probe's layer
    quantised: bool = False  # int8 where the CPU has it
    caveat: str | None = None
    languages: frozenset[str] = frozenset({ENGLISH})  # those that its encoder reads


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
_ALIGNED = (  # from the encoder's model card
    "ar bg ca cs da de el en es et fa fi fr gl gu he hi hr hu hy id it ja ka ko ku lt lv mk mn mr ms my nb nl pl pt ro "
    "ru sk sl sq sr sv th tr uk ur vi zh"
)
MULTILINGUAL = Preset(
    "multilingual",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    SMALL.shape,
    layers=12,
    quantised=True,
    caveat="Semantic drift comes from a multilingual encoder and not from RoBERTa, so it is not the paper's score.",
    languages=frozenset(_ALIGNED.split()),
)
PRESETS: dict[str, Preset] = {preset.name: preset for preset in (EXACT, FAST, SMALL, MULTILINGUAL)}


def choose_preset(name: str | None, *, fast: bool = False) -> Preset:
    """`fast` is the other way to say the preset of that name."""
    if name is None:
        return FAST if fast else EXACT
    if name not in PRESETS:
        raise InputError(f"Unknown preset '{name}'. Use {', '.join(PRESETS)}.")
    if fast and name != FAST.name:
        raise InputError(f"--fast is short for --preset fast, so it cannot go with --preset {name}. Leave one out.")
    return PRESETS[name]
