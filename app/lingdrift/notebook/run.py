"""From a function's keywords to the run of its table through a profile."""

from collections.abc import Mapping
from typing import Any

from lingdrift.building.options import Place
from lingdrift.evaluate.run import Run
from lingdrift.formats.source import Data
from lingdrift.notebook.keywords import OF_PREDICTIONS, options_in
from lingdrift.profile.profile import Profile
from lingdrift.scoring.scorer import Scorer

AnyProfile = Profile | Scorer | Place


def run_of(profile: AnyProfile, data: Data, keywords: Mapping[str, Any], name: str = "the data") -> Run:
    """A Scorer lends its loaded models."""
    annotator = None
    if isinstance(profile, Scorer):
        annotator, profile = profile.annotator, profile.profile
    profile = profile if isinstance(profile, Profile) else Profile.load(profile)
    given = {key: value for key, value in keywords.items() if key != "metadata" or value is not None}
    options, runtime = options_in(given, OF_PREDICTIONS, None, None)
    return Run(profile, data, options, runtime, name=name, wanted=("timestamp", "segment"), annotator=annotator)
