"""How well a text's subject alone tells its class. It is high for spam and intents, and low for sentiment.

Where it is high, traffic on new subjects undermines the model and every judge at once.
"""

import numpy as np

from lingdrift.estimate.evidence import Labelled
from lingdrift.estimate.judges.neighbours import Neighbours
from lingdrift.stats.softmax import Pool

_UNKNOWN = 0.5


def topicality(validation: Labelled) -> float:
    """The nearest neighbours' agreement with the truth beyond chance, from 0 to 1."""
    classes, truth = validation.truths()
    nearness = validation.evidence.by_class([Neighbours.name])[classes >= 0]
    if not nearness.size:
        return _UNKNOWN
    beliefs = Pool.fit(nearness, classes[classes >= 0], truth[classes >= 0])(nearness)
    chance = np.square(beliefs.mean(0)).sum()
    return float((np.square(beliefs).sum(1).mean() - chance) / max(1 - chance, 1e-9))
