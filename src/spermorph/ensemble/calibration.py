"""Temperature scaling."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spermorph.labels import Floats, Indices, LabelScheme, numbered

Arrays = dict[str, NDArray[Any]]


def merit(scheme: LabelScheme, labels: Indices, probabilities: Floats, answers: Indices) -> tuple[int, float]:
    """Orders candidates on a tuning part: more right answers, then, since small parts often tie, a lower loss."""
    return int(np.sum(labels == answers)), -scheme.log_loss(probabilities, answers)


def fit_temperature(logits: Floats, answers: Indices, scheme: LabelScheme | None = None) -> float:
    """The temperature of least log loss. Without a scheme, each cell has one class.

    A weak prior holds it near 1. Without one, a small tuning part with no mistake would drive it to 0.
    """
    from scipy.optimize import minimize_scalar

    used = scheme or numbered(logits.shape[1])

    def cost(log_temperature: float) -> float:
        return used.log_loss(used.probabilities(logits, np.exp(log_temperature)), answers) + log_temperature**2

    return round(float(np.exp(minimize_scalar(cost, bounds=(-4, 4), method="bounded").x)), 4)
