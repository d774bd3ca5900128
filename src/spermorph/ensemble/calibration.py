"""Temperature scaling."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.intp]
Arrays = dict[str, NDArray[Any]]


def softmax(logits: Floats, temperature: float = 1.0) -> Floats:
    scaled = np.asarray(logits, np.float64) / temperature
    powers = np.exp(scaled - scaled.max(axis=-1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=-1, keepdims=True))


def as_logits(probabilities: Floats) -> Floats:
    return np.log(np.maximum(probabilities, 1e-6))


def log_loss(probabilities: Floats, answers: Indices) -> float:
    """Summed over the cells."""
    return float(-np.log(np.maximum(probabilities[np.arange(len(answers)), answers], 1e-12)).sum())


def merit(labels: Indices, probabilities: Floats, answers: Indices) -> tuple[int, float]:
    """Orders candidates on a tuning part: more right answers, then, since small parts often tie, a lower loss."""
    return int(np.sum(labels == answers)), -log_loss(probabilities, answers)


def fit_temperature(logits: Floats, answers: Indices) -> float:
    """The temperature of least log loss.

    A weak prior holds it near 1. Without one, a small tuning part with no mistake would drive it to 0.
    """
    from scipy.optimize import minimize_scalar

    def cost(log_temperature: float) -> float:
        return log_loss(softmax(logits, np.exp(log_temperature)), answers) + log_temperature**2

    return round(float(np.exp(minimize_scalar(cost, bounds=(-4, 4), method="bounded").x)), 4)
