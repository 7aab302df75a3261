"""Groups of flags that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from pydantic import BaseModel, Field

from lingdrift.cli.hardware import Hardware as Hardware
from lingdrift.cli.hardware import OfflineHardware as OfflineHardware
from lingdrift.cli.logs import log_to_stderr
from lingdrift.cli.method import Method as Method
from lingdrift.cli.method import Predictions as Predictions
from lingdrift.examples.values import DateOrder
from lingdrift.formats.rows import ReadOptions

ProfileArgument = Annotated[Path, typer.Argument(help="A profile's folder, or its name in reference_profiles/.")]
FilesArgument = Annotated[list[Path], typer.Argument(help="Files or folders; - is standard input.")]


def profile_folder(given: Path) -> Path:
    usual = "reference_profiles" / given
    return usual if not given.exists() and usual.exists() else given


class Reading(BaseModel):
    text_column: str | None = None
    text_pair_column: str | None = None
    label_column: str | None = None
    prediction_column: str | None = None
    probabilities_column: str | None = None
    confidence_column: str | None = None
    score_column: str | None = Field(None, description="A two-class model's one score: P(positive class).")
    correct_column: str | None = None
    embedding_column: str | None = None
    id_column: str | None = None
    segment_column: str | None = None
    model_version_column: str | None = None
    subject_column: str | None = None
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


class Logging(BaseModel):
    log_format: Literal["json", "text"] = Field("json", description="json or text.")
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        "info", description="debug, info, warning or error."
    )

    def start(self) -> None:
        log_to_stderr(structured=self.log_format == "json", level=self.log_level)
