import numpy as np

from lingdrift.drift.causes import Causes, Marks
from lingdrift.stats.tally import EMPTY, Table


def test_a_sense_has_not_moved_unless_several_training_texts_showed_the_usual_one():
    steady = [f"word{number}" for number in range(40)]
    texts = {"common": 50, "rare": 2} | dict.fromkeys(steady, 50)
    training = {
        "word_examples": Table(list(texts), np.array([[count] for count in texts.values()], dtype=float)),
        "construction_examples": EMPTY,
    }
    noise = np.random.default_rng(0)
    window = [
        Marks(words=[], constructions=[], senses={w: noise.normal(0.1 * (w not in steady), 0.01) for w in texts})
        for _ in range(20)
    ]
    found = Causes(training, 1000, semantic=None).findings(window)["semantic"]
    assert [finding.name for finding in found if finding.confident] == ["common"]
