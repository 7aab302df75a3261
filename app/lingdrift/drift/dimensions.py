"""The dimensions. One that is listed here appears in results, windows, metrics, alarms and backtests."""

from lingdrift.drift.dimension import Dimension
from lingdrift.drift.semantic import Semantic
from lingdrift.drift.structural import Structural
from lingdrift.drift.vocabulary import Vocabulary

DIMENSIONS: dict[str, type[Dimension]] = {
    "vocabulary": Vocabulary,
    "structural": Structural,
    "semantic": Semantic,
}
NEED_TAGS = ("structural",)  # these are absent for a language that has no tagger
