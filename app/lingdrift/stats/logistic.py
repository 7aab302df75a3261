"""Logistic regression on outcomes from 0 to 1, stored as plain numbers."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy.special import expit

Matrix = NDArray[Any]


class Logistic(BaseModel):
    intercept: float
    slopes: list[float]

    @classmethod
    def fit(
        cls, x: Matrix, y: Matrix, weights: Matrix | None = None, *, penalty: float = 0.0, shrink: float = 1.0
    ) -> Self:
        """`penalty` is a ridge on standardised inputs. `shrink` scales the slopes and keeps the mean."""
        from scipy.optimize import brentq
        from sklearn.linear_model import LogisticRegression

        weights = np.ones(len(y)) if weights is None else weights
        centre, scale = x.mean(0), np.where(x.std(0) > 1e-9, x.std(0), np.inf)
        standard = (x - centre) / scale  # it changes no unpenalised fit, and helps the solver
        model = LogisticRegression(C=1 / penalty if penalty else np.inf, tol=1e-8, max_iter=1000)
        model.fit(
            np.vstack([standard, standard]), np.repeat([1, 0], len(y)), np.concatenate([y * weights, (1 - y) * weights])
        )
        slopes = model.coef_[0] * shrink
        logits = standard @ slopes
        reach = 40 + np.abs(logits).max()
        mean = np.clip(np.average(y, weights=weights), 1e-6, 1 - 1e-6)
        intercept = brentq(lambda b: np.average(expit(logits + b), weights=weights) - mean, -reach, reach)
        return cls(intercept=intercept - slopes @ (centre / scale), slopes=(slopes / scale).tolist())

    def logits(self, x: Matrix) -> Matrix:
        result: Matrix = (x * self.slopes).sum(-1) + self.intercept
        return result

    def predict(self, x: Matrix) -> Matrix:
        result: Matrix = expit(self.logits(x))
        return result
