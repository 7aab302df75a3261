"""The flags that say where predictions come from, and how a profile is built."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel, Field

from lingdrift.annotate.options import MAX_WINDOWS
from lingdrift.annotate.presets import PresetName
from lingdrift.errors import InputError

if TYPE_CHECKING:
    from lingdrift.building.options import BuildOptions
    from lingdrift.cli.options import ReadFlags


class PredictionFlags(BaseModel):
    model: str | None = Field(None, description="A single-label Hugging Face model, by name or folder, to predict.")
    map_class: tuple[str, ...] = Field((), description="OTHER=NAME, such as LABEL_1=positive. Repeat for each.")
    positive_class: str | None = Field(None, description="The class to watch, and whose probability one score is.")
    decision_threshold: float | None = Field(
        None,
        gt=0,
        lt=1,
        description="The probability from which the positive class, or any label, counts as predicted.",
    )
    label_threshold: tuple[str, ...] = Field(
        (), description="LABEL=PROBABILITY: one label's own threshold, for --task multi-label. Repeat for each."
    )

    def classes(self) -> dict[str, str]:
        try:
            return _pairs(self.map_class)
        except ValueError as error:
            raise InputError("--map-class takes OTHER=NAME, such as LABEL_1=positive.") from error

    def thresholds(self) -> dict[str, float]:
        try:
            return {label: float(value) for label, value in _pairs(self.label_threshold).items()}
        except ValueError as error:
            raise InputError("--label-threshold takes LABEL=PROBABILITY, such as threat=0.2.") from error

    def options(self, reading: "ReadFlags") -> "BuildOptions":
        from lingdrift.building.options import BuildOptions

        return BuildOptions(
            model=self.model,
            classes=self.classes(),
            reading=reading.options(),
            positive_class=self.positive_class,
            decision_threshold=self.decision_threshold,
            label_thresholds=self.thresholds(),
        )


def _pairs(given: Iterable[str]) -> dict[str, str]:
    """From NAME=VALUE. Commas also separate, unless they are part of a name."""
    return dict(pair.split("=") for item in given for pair in (item.split(",") if item.count("=") > 1 else [item]))


class LexiconFlags(BaseModel):
    lexicon: Path | None = Field(None, description="A CoNLL-U treebank that says which words are content words.")


class BuildFlags(LexiconFlags, PredictionFlags):
    task: Literal["single-label", "multi-label", "spans"] = Field(
        "single-label",
        description="What the model answers with: one class, a set of labels, or spans such as entities.",
    )
    extra_class: tuple[str, ...] = Field(
        (), description="With --labelled: a class that the model may answer, although no row has it. Repeat for each."
    )
    preset: PresetName | None = Field(
        None,
        description="exact (the default): the paper's scores. fast: most of RoBERTa, in int8. small: MiniLM. "
        "multilingual: 50 languages.",
    )
    language: str | None = Field(None, description="The language to tag, such as de. Default: the commonest.")
    fast: bool = Field(False, description="Short for --preset fast.")
    long_text_windows: int = Field(
        1, ge=1, le=MAX_WINDOWS, description="Read a text beyond 512 tokens in up to this many windows, spread over it."
    )
    keep_case: bool = Field(False, description="Count `Good` and `good` as two words, as the paper does.")

    def options(self, reading: "ReadFlags") -> "BuildOptions":
        return replace(
            super().options(reading),
            task=self.task,
            extra_classes=self.extra_class,
            preset=self.preset,
            language=self.language,
            fast=self.fast,
            long_text_windows=self.long_text_windows,
            keep_case=self.keep_case,
            lexicon=self.lexicon,
        )
