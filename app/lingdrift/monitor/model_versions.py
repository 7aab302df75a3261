"""The versions of the monitored model: which is live, and how each does on its own."""

from collections import defaultdict
from collections.abc import Sequence

from pydantic import BaseModel, Field

from lingdrift.analysis.comparison import UNNAMED
from lingdrift.examples.result import Window
from lingdrift.monitor.policy import LARGEST_COUNT_WINDOW, Policy
from lingdrift.monitor.reports import Promotion
from lingdrift.monitor.state import rollups
from lingdrift.monitor.state.shadows import Models
from lingdrift.monitor.state.versions import Versions
from lingdrift.profile.profile import Profile
from lingdrift.store.records import SHADOW, Record, Records
from lingdrift.store.vectors import VectorTotal
from lingdrift.window.reader import FEWEST_EXAMPLES, Part, read


class ModelVersion(BaseModel):
    shadow: bool = Field(description="Whether its newest prediction was a shadow's.")
    segment: str | None = Field(description="The one that holds its shadow predictions, for any route's `segment`.")
    window: Window = Field(description="Its newest predictions, live or not; as many as the alarm's window holds.")


class ModelVersions(BaseModel):
    live: str | None = Field(description="Where several predict the same id, this one's prediction counts.")
    versions: dict[str, ModelVersion]


def model_versions(records: Records, profile: Profile, policy: Policy, now: float) -> ModelVersions:
    """Those among the newest examples."""
    profiles, newest = Versions(records.state, profile), defaultdict(list)
    for record in records.newest(records.all_segments(), LARGEST_COUNT_WINDOW):
        if profiles.same_task(record.version):
            newest[record.model_version].append(record)

    def window(own: Sequence[Record]) -> Window:
        totals = defaultdict[str, VectorTotal](VectorTotal)
        for record in own[: policy.limit.examples]:
            totals[record.version].add(rollups.whole(record, profiles))
        parts = [Part(profiles[name].reader, total.vector().sums(records.names)) for name, total in totals.items()]
        return read(parts, policy.limit, fewest=FEWEST_EXAMPLES, classes=False)

    models = Models(records)
    promoted = {name for _, name in models.promotions()}
    running = [name for name, own in newest.items() if name in promoted or not all(each.shadow for each in own)]
    return ModelVersions(
        live=(models.live(running, now) or UNNAMED) if running else None,
        versions={
            name or UNNAMED: ModelVersion(
                shadow=own[0].shadow,
                segment=next((each.segment for each in own if each.segment.startswith(SHADOW)), None),
                window=window(own),
            )
            for name, own in newest.items()
        },
    )


def promotions(records: Records, start: float, end: float) -> list[Promotion]:
    found = Models(records).promotions()
    return [Promotion(x=time, model_version=name or UNNAMED) for time, name in found if start <= time <= end]
