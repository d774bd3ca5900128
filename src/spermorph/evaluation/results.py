"""Held-out answers beside the truth: what every score is computed from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spermorph.data.dataset import Dataset
from spermorph.data.folds import Split
from spermorph.ensemble.combination import Combination
from spermorph.labels import Floats, Indices, LabelScheme, OneClass
from spermorph.runs import Run

_PER_IMAGE = ("rows", "truth", "labels", "probabilities", "folds", "groups", "rounds")


@dataclass(frozen=True)
class Results:
    """One entry per scored image.

    Attributes:
        rows: The images' places in the dataset.
        truth: The dataset's answers, in the form of `scheme`.
        labels: The answers that were given, in the same form.
        groups: The patients or distinct images, which are resampled whole.
    """

    dataset: Dataset
    scheme: LabelScheme
    rows: Indices
    truth: Indices
    labels: Indices
    probabilities: Floats
    folds: NDArray[np.str_]
    groups: Indices
    rounds: Indices
    protocol: str

    @property
    def classes(self) -> tuple[str, ...]:
        return self.scheme.classes

    @cached_property
    def right(self) -> NDArray[np.bool_]:
        return self.scheme.are_right(self.labels, self.truth)

    @cached_property
    def confidence(self) -> Floats:
        return self.scheme.confidence(self.probabilities, self.labels)

    @cached_property
    def has(self) -> NDArray[np.bool_]:
        """(images, classes): whether the image truly has the class."""
        return self.scheme.indicators(self.truth) > 0

    @cached_property
    def called(self) -> NDArray[np.bool_]:
        """(images, classes): whether the image was given the class."""
        return self.scheme.indicators(self.labels) > 0

    @property
    def stains(self) -> NDArray[np.str_]:
        return np.array([self.dataset.items[row].stain for row in self.rows])

    @property
    def unit(self) -> str:
        return "patient" if self.dataset.items[0].patient else "image"

    def by_fold(self) -> dict[str, float]:
        """Accuracy."""
        return {fold: float(self.right[self.folds == fold].mean()) for fold in dict.fromkeys(self.folds.tolist())}

    def by_label(self) -> dict[str, "Results"]:
        """With several labels, each as results of two classes. With one class a cell, nothing."""
        chances = self.scheme.by_question(self.probabilities)
        return {
            name: replace(
                self,
                scheme=OneClass((f"not {name}", name)),
                truth=self.truth[:, index],
                labels=self.labels[:, index],
                probabilities=chances[:, index],
            )
            for index, name in enumerate(self.classes if self.scheme.several else ())
        }

    def questions(self) -> list["Results"]:
        """Results of one class a cell, for each question that a cell is asked."""
        return list(self.by_label().values()) or [self]

    def __getitem__(self, chosen: NDArray[Any]) -> "Results":
        return replace(self, **{name: getattr(self, name)[chosen] for name in _PER_IMAGE})


def joined(parts: Sequence[Results]) -> Results:
    columns: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts]) for name in _PER_IMAGE}
    return replace(parts[0], **columns)


def pooled(run: Run, combination: Callable[[Split], Combination] | None = None) -> Results:
    """A combination's answers on every fold's test part. By default, the deployed one's."""

    def of_fold(split: Split) -> Results:
        decision = run.decide(split, combination(split) if combination else run.deployed(split)[1], split.test)
        return Results(
            run.dataset,
            run.scheme,
            split.test,
            run.labels[split.test],
            decision.labels,
            decision.probabilities,
            np.full(len(split.test), split.name),
            run.design.groups[split.test],
            decision.rounds,
            run.recipe.protocol,
        )

    return joined([of_fold(split) for split in run.folds])


def every_combination(run: Run) -> dict[str, Results]:
    def named(name: str) -> Results:
        return pooled(run, lambda split: run.offered(split)[name])

    return {name: named(name) for name in run.offered(run.folds[0])}
