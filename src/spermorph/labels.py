"""The label scheme: whether a cell has one class, or any number of labels.

Both are treated as questions with exclusive answers. One class of many is a single question, and several labels are a
question each, with the answers no and yes. Losses, calibration and scores are written once, for questions.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from spermorph import taxonomy

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.intp]

JOIN = "+"
"""Stands between the labels of one cell, as in `TaperedHead+ShortTail`."""
NONE = "none"
"""What a cell without any label is called, where the labels need not be defects."""


def parts_of(text: str) -> list[str]:
    """The names that a text joins. A name that merely ends in a plus, such as `PSA+`, stays whole."""
    parts = [part.strip() for part in text.split(JOIN)]
    return parts if all(parts) else [text]


def softmax(logits: Floats, temperature: float = 1.0) -> Floats:
    scaled = np.asarray(logits, np.float64) / temperature
    powers = np.exp(scaled - scaled.max(axis=-1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=-1, keepdims=True))


def as_logits(probabilities: Floats) -> Floats:
    return np.log(np.maximum(probabilities, 1e-6))


@dataclass(frozen=True)
class LabelScheme(ABC):
    """How a network's outputs, one for each of `classes`, become probabilities and answers.

    An array of answers has a class's index for each cell or, with several labels, a row of 0 and 1 for each cell.
    """

    classes: tuple[str, ...]

    several: ClassVar[bool]

    @abstractmethod
    def probabilities(self, logits: Floats, temperature: float = 1.0) -> Floats:
        """(cells, classes) logits to (cells, classes) probabilities."""

    @abstractmethod
    def logits(self, probabilities: Floats) -> Floats:
        """The inverse of `probabilities`."""

    @abstractmethod
    def by_question(self, probabilities: Floats) -> Floats:
        """(cells, classes) probabilities as (cells, questions, answers), which sum to 1 within each question."""

    @abstractmethod
    def logits_by_question(self, logits: Any) -> Any:
        """As `by_question`, for logits in an array or in a PyTorch tensor."""

    @abstractmethod
    def choose(self, probabilities: Floats) -> Indices:
        """The likeliest answers."""

    @abstractmethod
    def indicators(self, answers: Indices) -> Floats:
        """(cells, classes), with 1 where a cell has the class."""

    @abstractmethod
    def encode(self, texts: Iterable[str]) -> Indices:
        """The answers that a dataset's labels stand for."""

    @abstractmethod
    def name(self, answer: Any) -> str:
        """One cell's answer as a dataset would write it."""

    @abstractmethod
    def grouped(self, groups: Sequence[Sequence[int]], answers: Indices) -> tuple["LabelScheme", Indices, Indices]:
        """For a network whose output k stands for the classes `groups[k]`.

        Returns its scheme, the positions of the answers that it can give, and those answers in its own terms.
        """

    def first_classes(self, answers: Indices) -> Indices:
        """One class to file each cell under: its only or its first, or class 0 if it has none."""
        return np.asarray(self.indicators(answers).argmax(axis=1))

    def are_right(self, answers: Indices, truth: Indices) -> NDArray[np.bool_]:
        """A cell is right if all of its answers are."""
        return np.asarray((self.indicators(answers) == self.indicators(truth)).all(axis=1))

    def chances(self, probabilities: Floats, answers: Indices) -> Floats:
        """(cells, questions): the probability of the given answer to each question."""
        return np.asarray((self.by_question(probabilities) * self.by_question(self.indicators(answers))).sum(axis=2))

    def confidence(self, probabilities: Floats, answers: Indices) -> Floats:
        """A cell is as sure as the least sure of its answers."""
        return np.asarray(self.chances(probabilities, answers).min(axis=1))

    def log_loss(self, probabilities: Floats, answers: Indices) -> float:
        """Summed over the cells and their questions."""
        return float(-np.log(np.maximum(self.chances(probabilities, answers), 1e-12)).sum())


@dataclass(frozen=True)
class OneClass(LabelScheme):
    """Each cell belongs to exactly one class, and the outputs go through a softmax."""

    several = False

    def probabilities(self, logits: Floats, temperature: float = 1.0) -> Floats:
        return softmax(logits, temperature)

    def logits(self, probabilities: Floats) -> Floats:
        return as_logits(probabilities)

    def by_question(self, probabilities: Floats) -> Floats:
        return probabilities[:, None]

    def logits_by_question(self, logits: Any) -> Any:
        return logits[:, None]

    def choose(self, probabilities: Floats) -> Indices:
        return np.asarray(probabilities.argmax(axis=1))

    def indicators(self, answers: Indices) -> Floats:
        return np.eye(len(self.classes))[answers]

    def encode(self, texts: Iterable[str]) -> Indices:
        return np.array([self.classes.index(text) for text in texts], np.intp)

    def name(self, answer: Any) -> str:
        return self.classes[int(answer)]

    def grouped(self, groups: Sequence[Sequence[int]], answers: Indices) -> tuple[LabelScheme, Indices, Indices]:
        output_of = np.full(len(self.classes), -1, np.intp)
        for output, group in enumerate(groups):
            output_of[list(group)] = output
        known = np.flatnonzero(output_of[answers] >= 0)
        return numbered(len(groups)), known, output_of[answers[known]]


@dataclass(frozen=True)
class SeveralLabels(LabelScheme):
    """A cell has any number of the labels, and each output goes through a sigmoid of its own.

    Attributes:
        unlabelled: What a cell with none of the labels is called.
    """

    unlabelled: str = taxonomy.NORMAL

    several = True

    def probabilities(self, logits: Floats, temperature: float = 1.0) -> Floats:
        return softmax(self.logits_by_question(logits), temperature)[..., 1]

    def logits(self, probabilities: Floats) -> Floats:
        return as_logits(probabilities) - as_logits(1 - probabilities)

    def by_question(self, probabilities: Floats) -> Floats:
        return np.stack([1 - probabilities, probabilities], axis=2)

    def logits_by_question(self, logits: Any) -> Any:
        # A sigmoid is the softmax of zero and the logit. Indexing with a list makes a copy in both libraries.
        pairs = logits[:, :, None][:, :, [0, 0]]
        pairs[:, :, 0] = 0
        return pairs

    def choose(self, probabilities: Floats) -> Indices:
        return (probabilities > 0.5).astype(np.intp)

    def indicators(self, answers: Indices) -> Floats:
        return answers.astype(np.float64)

    def encode(self, texts: Iterable[str]) -> Indices:
        rows = [[name in present for name in self.classes] for present in map(parts_of, texts)]
        return np.array(rows, np.intp).reshape(-1, len(self.classes))

    def name(self, answer: Any) -> str:
        return JOIN.join(name for name, has in zip(self.classes, answer, strict=True) if has) or self.unlabelled

    def grouped(self, groups: Sequence[Sequence[int]], answers: Indices) -> tuple[LabelScheme, Indices, Indices]:
        # Labels that can occur together cannot be routed, so each network has an output for every label.
        return self, np.arange(len(answers)), answers


def scheme_of(classes: Iterable[str], unlabelled: str | None) -> LabelScheme:
    """A scheme from what a Run or a Model stores of it. `unlabelled` is None where a cell has one class."""
    return OneClass(tuple(classes)) if unlabelled is None else SeveralLabels(tuple(classes), unlabelled)


def numbered(classes: int) -> OneClass:
    """The scheme of one class a cell, for code that knows only how many classes there are."""
    return OneClass(tuple(map(str, range(classes))))
