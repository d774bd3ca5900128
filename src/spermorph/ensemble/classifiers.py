"""Feature classifiers in their stored form: plain arrays, evaluated with NumPy alone."""

from collections.abc import Callable, Mapping
from typing import Literal

import numpy as np

from spermorph.ensemble import forest, svm
from spermorph.ensemble.calibration import Arrays
from spermorph.labels import Floats, Indices, as_logits
from spermorph.recipes.members import FINDER, MEASUREMENTS
from spermorph.recipes.schema import Kernel, Settings

Kind = Literal["svm", "forest", "attention", "linear"]


class FeatureClassifier(Settings):
    """A classifier on the joined pooled features of `members`, each first reduced if `reduced` is set."""

    name: str
    kind: Kind
    members: list[str]
    reduced: bool = False
    kernel: Kernel = "rbf"

    def joined(self, arrays: Arrays, features: Callable[[str], Floats]) -> Floats:
        """The fusion paper's equations 2 and 3, after its Linear + ReLU where reduced."""
        if not self.reduced:
            return np.hstack([features(name) for name in self.members])
        layers = [(features(name), arrays[f"{name}.weight"], arrays[f"{name}.bias"]) for name in self.members]
        return np.hstack([np.maximum(pooled @ weight.T + bias, 0) for pooled, weight, bias in layers])

    def logits(self, arrays: Arrays, features: Callable[[str], Floats]) -> Floats:
        """(cells, classes), from each member's (cells, width) features."""
        scaled = standardised(self.joined(arrays, features), arrays)
        if self.kind == "svm":
            return svm.decision(arrays, scaled, self.kernel)
        if self.kind == "forest":
            return as_logits(forest.probabilities(arrays, scaled))
        if self.kind == "attention":
            # Equations 5 and 6, with the sigmoid written as a tanh, which cannot overflow.
            scaled = scaled * (1 + np.tanh((scaled @ arrays["gate.weight"].T + arrays["gate.bias"]) / 2)) / 2
        return np.asarray(scaled @ arrays["final.weight"].T + arrays["final.bias"])


MEASUREMENT_FOREST = FeatureClassifier(name=MEASUREMENTS, kind="forest", members=[FINDER])

Outputs = tuple[Floats, Floats]
"""A network's logits and features."""
Fitted = Mapping[str, tuple[FeatureClassifier, Arrays]]


class LiveVoters:
    """Answers a combination about one batch of cells, and runs no network twice on the same cells."""

    def __init__(self, run: Callable[[str, Indices], Outputs], classifiers: Fitted) -> None:
        self._run, self._classifiers = run, classifiers
        self._outputs: dict[tuple[str, bytes], Outputs] = {}

    def outputs(self, member: str, rows: Indices) -> Outputs:
        key = member, rows.tobytes()
        if key not in self._outputs:
            self._outputs[key] = self._run(member, rows)
        return self._outputs[key]

    def ask(self, name: str, rows: Indices) -> Floats:
        if name not in self._classifiers:
            return self.outputs(name, rows)[0]
        classifier, arrays = self._classifiers[name]
        return classifier.logits(arrays, lambda member: self.outputs(member, rows)[1])


def fit_scale(features: Floats) -> Arrays:
    spread = features.std(axis=0)
    # A unit that hardly fires in training must not be magnified without bound when it does.
    return {"mean": features.mean(axis=0), "spread": np.maximum(spread, 0.01 * spread.mean() + 1e-12)}


def standardised(features: Floats, arrays: Arrays) -> Floats:
    """Equation 9."""
    return np.asarray((features - arrays["mean"]) / arrays["spread"], np.float32)
