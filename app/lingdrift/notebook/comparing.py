"""`lingdrift.compare`"""

from typing import Any

from lingdrift.analysis import comparison
from lingdrift.analysis.scored_versions import compare_scored
from lingdrift.errors import InputError
from lingdrift.formats.source import Data
from lingdrift.notebook.keywords import in_pythons_words
from lingdrift.notebook.run import AnyProfile, run_of


def compare(
    profile: AnyProfile, baseline: Data, candidate: Data, *, count: int = 50, **keywords: Any
) -> comparison.Comparison:
    """Which of two models is the better, from each one's predictions. `count` disagreements are listed."""
    if "model" in keywords:
        raise InputError("`model=` would replace both sides' predictions. Put each one's in its own table.")
    with in_pythons_words():
        sides = {"baseline": baseline, "candidate": candidate}
        runs = {name: run_of(profile, data, keywords, f"the {name}") for name, data in sides.items()}
        versions = [(name, own.source.name, (each for each, _ in own.scored())) for name, own in runs.items()]
        task = runs["baseline"].profile.task
        return compare_scored(versions, task, baseline="baseline", candidate="candidate", count=count)
