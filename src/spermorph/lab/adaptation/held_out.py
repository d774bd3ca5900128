"""Scoring an adaptation, before and after, on cells that the classifier in question did not learn from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from spermorph import taxonomy
from spermorph.data.folds import assign_folds, link_groups
from spermorph.ensemble import linear
from spermorph.ensemble.calibration import fit_temperature
from spermorph.ensemble.classifiers import FeatureClassifier
from spermorph.ensemble.familiarity import MOST_IMAGES
from spermorph.errors import DataError
from spermorph.inference.model import Model
from spermorph.lab.adaptation.regions import RegionLearner
from spermorph.lab.adaptation.training_cells import TrainingCells
from spermorph.labels import Floats, Indices, softmax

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
    temperature: float
    groups: Indices
    fold_of: Indices
    by_sample: bool

    def chances_of_normal(self, classes: Sequence[str]) -> Floats:
        return softmax(self.logits, self.temperature)[:, classes.index(taxonomy.NORMAL)]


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
    return CrossValidation(logits, fit_temperature(logits, labels), groups, fold_of, by_sample)


def learned_from(base: Model, cells: TrainingCells) -> NDArray[np.bool_]:
    """Per cell, whether the base model learned from it, or from another cell of its sample."""
    known = base.has_learned_from(cells.answers)
    # A model remembers only so many images. If it learned from more, any of these cells may be among the rest.
    if known.any() and sum(base.manifest.data.counts.values()) > MOST_IMAGES:
        return np.ones_like(known)
    groups = link_groups(cells.patients, cells.hashes)
    return np.isin(groups, groups[known])


def final_calls(
    held_out: CrossValidation, classes: Sequence[str], rows: Indices, learner: RegionLearner | None
) -> list[str]:
    """The held-out call on each of the rows that were cross-validated: by a region model, or else by the classifier."""
    calls = [classes[label] for label in held_out.logits.argmax(axis=1)]
    if not learner:
        return calls
    return _unless_uncounted(calls, learner.held_out_calls(rows, held_out.chances_of_normal(classes), held_out.fold_of))


def _unless_uncounted(by_network: Sequence[str], by_regions: Sequence[str]) -> list[str]:
    """It is for the network to say that something is no sperm."""
    pairs = zip(by_network, by_regions, strict=True)
    return [first if first in taxonomy.UNCOUNTED else second for first, second in pairs]


def calls_before(
    base: Model, classifier: FeatureClassifier, cells: TrainingCells, classes: tuple[str, ...], truth: Indices
) -> list[str]:
    """The base model's call on each cell.

    An adapted model would recite the labels that it was fitted to. For those cells its fit is repeated by folds.
    """
    calls = [base.classes[label] for label in cells.answers.decision.labels]
    region_model, learner = base.manifest.region_model, None
    if region_model and cells.measured and taxonomy.NORMAL in classes:
        learner = RegionLearner.of(cells.measured, region_model.regions)
        chances = cells.answers.decision.probabilities[:, base.classes.index(taxonomy.NORMAL)]
        calls = _unless_uncounted(calls, learner.calls(region_model, np.arange(len(calls)), chances))
    known = np.flatnonzero(learned_from(base, cells))
    if base.manifest.adapted_from and len({cells.hashes[row] for row in known}) > 1:
        held_out = final_calls(cross_validate(classifier, cells, truth, known), classes, known, learner)
        for row, call in zip(known, held_out, strict=True):
            calls[row] = call
    return calls


def agreement(labels: list[str], calls: list[str]) -> Agreement:
    is_sperm = ~np.isin(labels, list(taxonomy.UNCOUNTED))
    is_normal, called_normal = (np.array(names)[is_sperm] == taxonomy.NORMAL for names in (labels, calls))
    return Agreement(
        agreement=float(np.mean(is_normal == called_normal)),
        sensitivity=float(called_normal[is_normal].mean()) if is_normal.any() else None,
        false_normal=float(called_normal[~is_normal].mean()),
    )
