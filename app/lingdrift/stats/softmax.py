"""A softmax over classes of a weighted sum of several sources' scores, with a bias for each class."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy.special import softmax

Array = NDArray[Any]
_WEIGHT_PENALTY, _BIAS_PENALTY = 0.5, 1.0  # ridges; the first is on standardised scores


class Pool(BaseModel):
    weights: list[float]  # by source; never negative, and about 0 for a useless source
    biases: list[float]

    @classmethod
    def fit(cls, scores: Array, classes: Array, truth: Array) -> Self:
        """`scores` is (rows, classes, sources). Row i is of `classes[i]` with probability `truth[i]`, else of another.

        So a label has a truth of 1, and a prediction that is known only to be wrong has a truth of 0.
        """
        from scipy.optimize import minimize

        rows, count, sources = scores.shape
        x = scores - scores.mean(1, keepdims=True)
        scale = np.sqrt(np.square(x).mean((0, 1))).clip(min=1e-6)
        x = (x / scale).reshape(rows * count, sources)
        penalty = np.repeat([_WEIGHT_PENALTY, _BIAS_PENALTY], [sources, count])

        def loss(theta: Array) -> tuple[float, Array]:
            p = softmax((x @ theta[:sources]).reshape(rows, count) + theta[sources:], axis=1)
            own = p[np.arange(rows), classes].clip(1e-12, 1 - 1e-12)
            pull = (own - truth) / (1 - own)  # the derivative in the class's own logit, over 1 - own
            slopes = p * -pull[:, None]
            slopes[np.arange(rows), classes] = own - truth
            value = -truth @ np.log(own) - (1 - truth) @ np.log1p(-own) + penalty @ theta**2 / 2
            return float(value), np.concatenate([slopes.ravel() @ x, slopes.sum(0)]) + penalty * theta

        bounds = [(0, None)] * sources + [(None, None)] * count
        start = np.repeat([0.1, 0.0], [sources, count])
        theta = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-10}).x
        return cls(weights=(theta[:sources] / scale).tolist(), biases=theta[sources:].tolist())

    def logits(self, scores: Array) -> Array:
        logits: Array = (scores * self.weights).sum(-1) + self.biases
        return logits

    def __call__(self, scores: Array) -> Array:
        p: Array = softmax(self.logits(scores), axis=1)
        return p
