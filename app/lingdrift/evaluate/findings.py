"""What a backtest reports."""

from pydantic import BaseModel, Field

from lingdrift.examples.result import ClassReport, Figures, Interval, WeightedReading
from lingdrift.examples.task import Metric
from lingdrift.stats.ranking import Bin


class GapToHeadline(BaseModel):
    """This estimator less the headline, with a 95% paired bootstrap interval."""

    value: float
    interval: tuple[float, float]
    real: bool = Field(description="Whether the interval leaves out zero.")


class Performance(BaseModel):
    rmse: float
    mean_error: float
    percent_of_no_drop: float | None
    percent_interval: tuple[float, float] | None
    rmse_difference: GapToHeadline | None
    auc_in_domain: float | None = Field(description="On validation, out of fold.")
    auc_out_of_domain: float | None = Field(description="Over all the files' examples together.")
    auc_difference: GapToHeadline | None
    calibration_error: float
    precision: float | None = Field(description="Of flagging the likeliest errors, as many as are expected.")
    recall: float | None
    f1: float | None
    roc: list[tuple[float, float]]
    reliability: list[Bin]


class Domain(BaseModel):
    name: str
    examples: int
    accuracy: float
    expected_accuracy: float
    lower: float
    upper: float
    covered: bool
    estimates: dict[str, float]
    errors: dict[str, float]
    readings: dict[str, WeightedReading] = Field(default_factory=dict)
    notes: list[str]
    novel_share: float | None = None
    classes: dict[str, ClassReport] = Field(default_factory=dict, description="Expected, and `observed`: the truth.")
    micro: Figures | None = None
    observed_micro: Figures | None = None
    macro_precision: Interval | None = None
    macro_recall: Interval | None = None
    macro_f1: Interval | None = None
    observed_macro_f1: Interval | None = None


class ErrorGroup(BaseModel):
    name: str
    examples: int
    accuracy: float
    mean_p_correct: float


class Backtest(BaseModel):
    profile: str
    metric: Metric = Field("accuracy", description="What the fields that are named for accuracy measure.")
    validation_accuracy: float
    no_drop_rmse: float = Field(description="The baseline: predicting validation accuracy everywhere.")
    noise_rmse: float = Field(description="The ceiling: what sampling alone leaves to a calibrated headline.")
    noise_percent: float | None
    coverage: float
    mean_half_width: float
    domains: list[Domain]
    estimators: dict[str, Performance]
    error_analysis: dict[str, list[ErrorGroup]]

    def __repr__(self) -> str:
        return f"<Backtest of {self.profile!r} on {len(self.domains)} domains: the band holds in {self.coverage:.0%}>"
