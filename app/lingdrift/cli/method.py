"""The flags that say where predictions come from, and how a profile is built."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel, Field

from lingdrift.annotate.options import MAX_WINDOWS
from lingdrift.annotate.presets import PresetName
from lingdrift.errors import InputError

if TYPE_CHECKING:
    from lingdrift.building.build import BuildOptions
    from lingdrift.cli.options import Reading


class Predictions(BaseModel):
    model: str | None = Field(None, description="A Hugging Face classifier, by name or folder, to make predictions.")
    map_class: tuple[str, ...] = Field((), description="OTHER=NAME, such as LABEL_1=positive. Repeat for each.")
    positive_class: str | None = Field(None, description="The class to watch, and whose probability one score is.")
    decision_threshold: float | None = Field(
        None,
        gt=0,
        lt=1,
        description="Where no prediction is given, the positive class from this probability up.",
    )

    def classes(self) -> dict[str, str]:
        # Commas also separate, unless they are part of a name.
        pairs = [p for item in self.map_class for p in (item.split(",") if item.count("=") > 1 else [item])]
        if any(pair.count("=") != 1 for pair in pairs):
            raise InputError("--map-class takes OTHER=NAME, such as LABEL_1=positive.")
        return dict(pair.split("=") for pair in pairs)

    def options(self, reading: "Reading") -> "BuildOptions":
        from lingdrift.building.build import BuildOptions

        return BuildOptions(
            model=self.model,
            classes=self.classes(),
            reading=reading.options(),
            positive_class=self.positive_class,
            decision_threshold=self.decision_threshold,
        )


class Lexicon(BaseModel):
    lexicon: Path | None = Field(None, description="A CoNLL-U treebank that says which words are content words.")


class Method(Lexicon, Predictions):
    preset: PresetName | None = Field(
        None, description="exact (the default): the paper's scores. fast: most of RoBERTa, in int8. small: MiniLM."
    )
    fast: bool = Field(False, description="Short for --preset fast.")
    long_text_windows: int = Field(
        1, ge=1, le=MAX_WINDOWS, description="Read a text beyond 512 tokens in up to this many windows, spread over it."
    )
    keep_case: bool = Field(False, description="Count `Good` and `good` as two words, as the paper does.")

    def options(self, reading: "Reading") -> "BuildOptions":
        return replace(
            super().options(reading),
            preset=self.preset,
            fast=self.fast,
            long_text_windows=self.long_text_windows,
            keep_case=self.keep_case,
            lexicon=self.lexicon,
        )
