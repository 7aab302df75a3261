"""Groups of flags that several commands share."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from pydantic import BaseModel, Field

from lingdrift.annotate.options import Precision, Runtime
from lingdrift.cli.logs import log_to_stderr
from lingdrift.errors import InputError
from lingdrift.examples.values import DateOrder
from lingdrift.formats.rows import ReadOptions

if TYPE_CHECKING:
    from lingdrift.building.build import BuildOptions

ProfileArgument = Annotated[Path, typer.Argument(help="A profile's folder, or its name in reference_profiles/.")]
FilesArgument = Annotated[list[Path], typer.Argument(help="Files or folders; - is standard input.")]


def profile_folder(given: Path) -> Path:
    usual = "reference_profiles" / given
    return usual if not given.exists() and usual.exists() else given


class Hardware(BaseModel):
    device: str = Field("auto", description="auto, cpu, cuda or cuda:N.")
    precision: Precision = Field("auto", description="auto, bf16, fp16, fp32, int8; or reference: plain transformers.")
    threads: int | None = Field(None, ge=1, le=1024, description="Default: the cores that this process may use.")
    tagger_processes: int | None = Field(None, ge=0, le=256, description="Default: up to 8 with a GPU, else none.")
    encoder: str | None = Field(None, description="A Hugging Face name or folder. Default: the profile's, or RoBERTa.")
    tagger: Path | None = Field(None, description="A folder with spaCy's en_core_web_sm.")

    def runtime(self) -> Runtime:
        return Runtime(**dict(self))


class OfflineHardware(Hardware):
    cache: Path | None = Field(None, description="Keep annotations in this folder, so that a repeat run is quick.")


class Reading(BaseModel):
    text_column: str | None = None
    text_pair_column: str | None = None
    label_column: str | None = None
    prediction_column: str | None = None
    probabilities_column: str | None = None
    confidence_column: str | None = None
    correct_column: str | None = None
    embedding_column: str | None = None
    id_column: str | None = None
    segment_column: str | None = None
    timestamp_column: str | None = None
    encoding: str | None = Field(None, description="Default: found from the file.")
    separator: str | None = Field(None, description="Default: found from the header.")
    sheet: str | None = Field(None, description="Of a workbook that has several tables.")
    date_order: DateOrder | None = Field(None, description="dmy or mdy, for dates such as 01/02/2026.")
    skip_bad_rows: bool = Field(False, description="Name bad rows and go on without them.")

    def options(self) -> ReadOptions:
        columns = {name.removesuffix("_column"): value for name, value in self if name.endswith("_column") and value}
        separator = "\t" if self.separator in ("tab", "\\t") else self.separator
        return ReadOptions(columns, self.encoding, separator, self.sheet, self.date_order, self.skip_bad_rows)


class Predictions(BaseModel):
    model: str | None = Field(None, description="A Hugging Face classifier, by name or folder, to make predictions.")
    map_class: tuple[str, ...] = Field((), description="OTHER=NAME, such as LABEL_1=positive. Repeat for each.")

    def classes(self) -> dict[str, str]:
        # Commas also separate, unless they are part of a name.
        pairs = [p for item in self.map_class for p in (item.split(",") if item.count("=") > 1 else [item])]
        if any(pair.count("=") != 1 for pair in pairs):
            raise InputError("--map-class takes OTHER=NAME, such as LABEL_1=positive.")
        return dict(pair.split("=") for pair in pairs)

    def options(self, reading: Reading) -> "BuildOptions":
        from lingdrift.building.build import BuildOptions

        return BuildOptions(model=self.model, classes=self.classes(), reading=reading.options())


class Method(Predictions):
    fast: bool = Field(False, description="Two thirds of the encoder, in int8 where the CPU has it.")
    keep_case: bool = Field(False, description="Count `Good` and `good` as two words, as the paper does.")
    lexicon: Path | None = Field(None, description="A CoNLL-U treebank that says which words are content words.")

    def options(self, reading: Reading) -> "BuildOptions":
        return replace(super().options(reading), fast=self.fast, keep_case=self.keep_case, lexicon=self.lexicon)


class Logging(BaseModel):
    log_format: Literal["json", "text"] = Field("json", description="json or text.")
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        "info", description="debug, info, warning or error."
    )

    def start(self) -> None:
        log_to_stderr(structured=self.log_format == "json", level=self.log_level)
