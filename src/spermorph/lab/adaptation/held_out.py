"""Scoring an adaptation, before and after, on cells that the classifier in question did not learn from."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from spermorph import taxonomy
from spermorph.data.folds import assign_folds, link_groups
from spermorph.ensemble import linear
from spermorph.ensemble.calibration import Floats, Indices
from spermorph.ensemble.classifiers import FeatureClassifier
from spermorph.ensemble.familiarity import MOST_IMAGES
from spermorph.errors import DataError
from spermorph.inference.model import Model
from spermorph.lab.adaptation.training_cells import TrainingCells

FOLDS = 5


class Agreement(BaseModel):
    """Calls against labels, on normal against abnormal, among the cells that are sperm."""

    agreement: float
    sensitivity: float | None
    false_normal: float


@dataclass(frozen=True)
class CrossValidation:
    """Each cell's logits from a fit that saw neither it nor, with `by_sample`, any cell of its sample."""

    logits: Floats
    groups: Indices
    by_sample: bool


def cross_validate(
    classifier: FeatureClassifier, cells: TrainingCells, truth: Indices, rows: Indices
) -> CrossValidation:
    """Cross-validate the classifier on these rows of the cells."""
    patients, hashes = [cells.patients[row] for row in rows], [cells.hashes[row] for row in rows]
    by_sample = all(patients) and len(set(patients)) > 1
    groups = link_groups(patients if by_sample else [""] * len(rows), hashes)
    folds = min(FOLDS, len(np.unique(groups)))
    if folds < 2:
        raise DataError("The samples share their images, so none can be held out. Give each smear once.")
    features, labels, classes = cells.answers.novelty_features.features[rows], truth[rows], int(truth.max()) + 1
    fold_of = assign_folds(labels, groups, [1.0] * folds, np.random.default_rng(0))
    logits = np.zeros((len(rows), classes))
    for fold in range(folds):
        fitted = linear.fit(features[fold_of != fold], labels[fold_of != fold], classes)
        logits[fold_of == fold] = classifier.logits(fitted, lambda _: features)[fold_of == fold]
    return CrossValidation(logits, groups, by_sample)


def learned_from(base: Model, cells: TrainingCells) -> NDArray[np.bool_]:
    """Per cell, whether the base model learned from it, or from another cell of its sample."""
    known = base.has_learned_from(cells.answers)
    # A model remembers only so many images. If it learned from more, any of these cells may be among the rest.
    if known.any() and sum(base.manifest.data.counts.values()) > MOST_IMAGES:
        return np.ones_like(known)
    groups = link_groups(cells.patients, cells.hashes)
    return np.isin(groups, groups[known])


def calls_before(
    base: Model, classifier: FeatureClassifier, cells: TrainingCells, classes: tuple[str, ...], truth: Indices
) -> list[str]:
    """The base model's call on each cell.

    An adapted model would recite the labels that it was fitted to. For those cells its fit is repeated by folds.
    """
    calls = [base.classes[label] for label in cells.answers.decision.labels]
    known = np.flatnonzero(learned_from(base, cells))
    if base.manifest.adapted_from and len({cells.hashes[row] for row in known}) > 1:
        held_out = cross_validate(classifier, cells, truth, known).logits.argmax(axis=1)
        for row, label in zip(known, held_out, strict=True):
            calls[row] = classes[label]
    return calls


def agreement(labels: list[str], calls: list[str]) -> Agreement:
    is_sperm = ~np.isin(labels, list(taxonomy.UNCOUNTED))
    is_normal, called_normal = (np.array(names)[is_sperm] == taxonomy.NORMAL for names in (labels, calls))
    return Agreement(
        agreement=float(np.mean(is_normal == called_normal)),
        sensitivity=float(called_normal[is_normal].mean()) if is_normal.any() else None,
        false_normal=float(called_normal[~is_normal].mean()),
    )
