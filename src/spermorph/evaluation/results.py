"""Held-out answers beside the truth: what every score is computed from."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from spermorph.data.dataset import Dataset
from spermorph.data.folds import Split
from spermorph.ensemble.calibration import Floats, Indices
from spermorph.ensemble.combination import Combination, decide
from spermorph.runs import Run


@dataclass(frozen=True)
class Results:
    """One entry per scored image. `rows` index the dataset; `groups` are the units that are resampled together."""

    dataset: Dataset
    classes: tuple[str, ...]
    rows: Indices
    truth: Indices
    labels: Indices
    probabilities: Floats
    folds: NDArray[np.str_]
    groups: Indices
    rounds: Indices
    protocol: str

    @property
    def right(self) -> NDArray[np.bool_]:
        return np.asarray(self.labels == self.truth)

    @property
    def confidence(self) -> Floats:
        return self.probabilities[np.arange(len(self.labels)), self.labels]

    @property
    def stains(self) -> NDArray[np.str_]:
        return np.array([self.dataset.items[row].stain for row in self.rows])

    @property
    def unit(self) -> str:
        return "patient" if self.dataset.items[0].patient else "image"

    def by_fold(self) -> dict[str, float]:
        """Accuracy."""
        return {fold: float(self.right[self.folds == fold].mean()) for fold in dict.fromkeys(self.folds.tolist())}


def pooled(run: Run, combination: Callable[[Split], Combination] | None = None) -> Results:
    """A combination's answers on every fold's test part. By default, the deployed one's."""
    decisions = [
        decide(combination(split) if combination else run.deployed(split)[1], run.ask(split), split.test)
        for split in run.folds
    ]
    rows = np.concatenate([split.test for split in run.folds])
    return Results(
        run.dataset,
        run.classes,
        rows,
        run.labels[rows],
        np.concatenate([decision.labels for decision in decisions]),
        np.vstack([decision.probabilities for decision in decisions]),
        np.concatenate([[split.name] * len(split.test) for split in run.folds]),
        run.design.groups[rows],
        np.concatenate([decision.rounds for decision in decisions]),
        run.recipe.protocol,
    )


def every_combination(run: Run) -> dict[str, Results]:
    def named(name: str) -> Results:
        return pooled(run, lambda split: run.offered(split)[name])

    return {name: named(name) for name in run.offered(run.folds[0])}
