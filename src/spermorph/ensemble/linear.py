"""A logistic regression on features, stored as a feature classifier."""

import numpy as np

from spermorph.ensemble.calibration import Arrays
from spermorph.ensemble.classifiers import fit_scale, standardised
from spermorph.labels import Floats, Indices

_STRENGTH = 25
"""scikit-learn's C times the number of features, so that the penalty suits a backbone of any width."""
_ABSENT = -20.0


def fit(features: Floats, labels: Indices, classes: int) -> Arrays:
    from sklearn.linear_model import LogisticRegression
    from threadpoolctl import threadpool_limits

    arrays, present = fit_scale(features), np.unique(labels)
    weight, bias = np.zeros((classes, features.shape[1]), np.float32), np.full(classes, _ABSENT, np.float32)
    bias[present] = 0
    if len(present) > 1:
        fitted = LogisticRegression(C=_STRENGTH / features.shape[1], max_iter=1000)
        # NumPy and SciPy each bring a BLAS, and the solver goes to and fro while the other's idle threads spin.
        with threadpool_limits(1, "blas"):
            fitted.fit(standardised(features, arrays), labels)
        # With two classes scikit-learn gives one row, the second class's odds against the first.
        rows = present[-len(fitted.coef_) :]
        weight[rows], bias[rows] = fitted.coef_, fitted.intercept_
    return arrays | {"final.weight": weight, "final.bias": bias}
