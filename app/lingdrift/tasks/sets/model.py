"""P(true | evidence) for one label or span: logistic regressions, each with a small bias for each class."""

from typing import NamedTuple, Self

import numpy as np
from pydantic import BaseModel
from scipy.special import expit

from lingdrift.annotate.annotation import Bools, Floats, Ints
from lingdrift.tasks.sets.candidates import Candidates

_FEWEST_STATED = 50


class Regression(BaseModel):
    centre: list[float]  # which also stands in for a feature that an item lacks
    slopes: list[float]
    biases: list[float]

    @classmethod
    def fit(cls, x: Floats, classes: Ints, truth: Bools, count: int) -> Self:
        """Slopes on standardised features, and each class's own part of the bias, have a standard normal prior."""
        from scipy import sparse
        from sklearn.linear_model import LogisticRegression

        known = ~np.isnan(x)
        centre = np.nansum(x, 0) / known.sum(0).clip(min=1)
        x = np.where(known, x - centre, 0.0)
        scale = np.sqrt(np.square(x).sum(0) / max(len(x), 1)).clip(min=1e-6)
        design = sparse.hstack([x / scale, sparse.eye_array(count, format="csr")[classes]])
        # Half a true and half a false item of no class, so that there is a fit however few there are of either.
        design = sparse.vstack([design, sparse.csr_array((2, design.shape[1]))], "csr")
        model = LogisticRegression(tol=1e-6, max_iter=500)
        model.fit(design, [*truth, True, False], [*np.ones(len(x)), 0.5, 0.5])
        slopes, biases = np.split(model.coef_[0], [len(scale)])
        return cls(
            centre=centre.tolist(), slopes=(slopes / scale).tolist(), biases=(biases + model.intercept_).tolist()
        )

    def __call__(self, x: Floats, classes: Ints) -> Floats:
        p: Floats = expit((np.nan_to_num(x - self.centre) * self.slopes).sum(1) + np.take(self.biases, classes))
        return p


class ItemBeliefs(NamedTuple):
    """One for each candidate. That of a class which the profile lacks is 0."""

    p: Floats
    of_judges: Floats  # from the text alone; 0 where they did not read it


class ItemModel(BaseModel):
    """What the model says of an item means another thing for each group: predicted or not, with a score or without."""

    groups: dict[str, Regression]
    judges: Regression

    @classmethod
    def fit(cls, found: Candidates, truth: Bools, count: int) -> Self:
        known, groups = found.classes >= 0, {}
        for name, own, x in _groups(found):
            if name in ("predicted", "other") or (own & known).sum() >= _FEWEST_STATED:
                groups[name] = Regression.fit(x[own & known], found.classes[own & known], truth[own & known], count)
        read = known & ~found.unread
        return cls(groups=groups, judges=Regression.fit(found.judged[read], found.classes[read], truth[read], count))

    def __call__(self, found: Candidates) -> ItemBeliefs:
        known, beliefs = found.classes >= 0, ItemBeliefs(*np.zeros((2, len(found.rows))))
        for name, own, x in _groups(found):
            if name in self.groups:
                beliefs.p[own & known] = self.groups[name](x[own & known], found.classes[own & known])
        read = known & ~found.unread
        beliefs.of_judges[read] = self.judges(found.judged[read], found.classes[read])
        return beliefs


def _groups(found: Candidates) -> list[tuple[str, Bools, Floats]]:
    """Each one's name, members and features. A later one knows more, and takes its members from an earlier."""
    x, scored = np.column_stack([found.judged, found.rivalled]), ~np.isnan(found.stated)
    with_score = np.column_stack([x, found.stated])
    return [
        ("predicted", found.predicted, x),
        ("other", ~found.predicted, x),
        ("predicted, scored", found.predicted & scored, with_score),
        ("other, scored", ~found.predicted & scored, with_score),
    ]
