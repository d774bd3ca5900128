"""A one-vs-rest SVM whose classes share one kernel matrix.

scikit-learn's OneVsRestClassifier(SVC()) computes the kernel anew for every class, an entry at a time. Here it is
one matrix product, and LIBSVM only solves.
"""

import numpy as np

from spermorph.ensemble.calibration import Arrays, fit_temperature
from spermorph.labels import Floats, Indices, numbered, softmax
from spermorph.parallel import ordered_map
from spermorph.recipes.schema import Kernel

COSTS = (0.1, 1.0, 10.0)
GAMMAS = (0.25, 1.0)
"""Multiples of 1 / width, the usual value for standardised features."""

_BLOCK = 2048
_ABSENT = -10.0


def kernel_matrix(left: Floats, right: Floats, kernel: Kernel, gamma: float) -> Floats:
    """(left, right) in float64, as LIBSVM wants it. Built in blocks, so that no second copy is ever held."""
    matrix = np.empty((len(left), len(right)))
    norms = np.einsum("ij,ij->i", right, right)
    for start in range(0, len(left), _BLOCK):
        rows, end = left[start : start + _BLOCK], start + _BLOCK
        # A symmetric matrix needs only the blocks up to its diagonal.
        columns = slice(end if left is right else None)
        block = rows @ right[columns].T
        if kernel == "rbf":  # Equation 4.
            block = np.exp(-gamma * (np.einsum("ij,ij->i", rows, rows)[:, None] + norms[columns] - 2 * block))
        elif kernel == "sigmoid":
            block = np.tanh(gamma * block)
        else:
            block *= gamma
            block = block * block * block if kernel == "poly" else block
        matrix[start:end, columns] = block
        if left is right:
            matrix[columns, start:end] = block.T
    return matrix


def solve(matrix: Floats, features: Floats, labels: Indices, classes: int, cost: float, gamma: float) -> Arrays:
    """One binary machine per class on a precomputed kernel, stored as shared support vectors."""
    from sklearn import config_context
    from sklearn.svm import SVC

    def machine(index: int) -> tuple[Floats, float]:
        weights, positive = np.zeros(len(labels)), labels == index
        if positive.all() or not positive.any():
            return weights, -_ABSENT if positive.any() else _ABSENT
        with config_context(assume_finite=True):
            fitted = SVC(C=cost, kernel="precomputed", gamma=1.0).fit(matrix, positive)
        weights[fitted.support_] = fitted.dual_coef_[0]
        return weights, float(fitted.intercept_[0])

    weights, intercepts = map(np.array, zip(*ordered_map(machine, range(classes)), strict=True))
    used = weights.any(axis=0)
    return {"support": features[used], "dual": weights[:, used], "intercept": intercepts, "gamma": np.array(gamma)}


def decision(arrays: Arrays, features: Floats, kernel: Kernel) -> Floats:
    """(cells, classes) margins."""
    margins = [
        kernel_matrix(features[start : start + _BLOCK], arrays["support"], kernel, float(arrays["gamma"]))
        @ arrays["dual"].T
        for start in range(0, max(len(features), 1), _BLOCK)
    ]
    return np.asarray(np.vstack(margins) + arrays["intercept"])


def fit(train: Floats, labels: Indices, tune: Floats, answers: Indices, classes: int, kernel: Kernel) -> Arrays:
    """Choose C and gamma by the calibrated log loss on the tuning part."""
    best: tuple[float, Arrays] = (np.inf, {})
    for gamma in (factor / train.shape[1] for factor in (GAMMAS if kernel != "linear" else GAMMAS[-1:])):
        matrix = kernel_matrix(train, train, kernel, gamma)
        for cost in COSTS:
            arrays = solve(matrix, train, labels, classes, cost, gamma)
            margins = decision(arrays, tune, kernel)
            loss = numbered(classes).log_loss(softmax(margins, fit_temperature(margins, answers)), answers)
            best = min(best, (loss, arrays), key=lambda candidate: candidate[0])
        del matrix
    return best[1]
