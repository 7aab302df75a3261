"""How a window is read where the model has no training set.

The judges then learn from a few hundred labelled rows, and the model from none of them. On text unlike those rows the
judges get worse, while the model may as well get better. `python -m benchmarks.prompted` chooses the constants.
"""

from typing import NamedTuple


class NoTraining(NamedTuple):
    """Each is a share from 0 to 1. It applies in full to text far from the labelled rows, and not to text like them."""

    confidence: float  # the calibrated confidence's part in the estimate, with over two classes
    rise: float  # how much of the way up to 100% the band reaches
    from_text: float  # how much of the way to 0% and to 100% it reaches for examples that come without an answer


NO_TRAINING = NoTraining(1.0, 0.8, 0.8)
