"""Stratified splits that keep a patient's images, and images with equal pixels, on one side."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from spermorph.data.items import Item
from spermorph.errors import DataError

Rows = NDArray[np.intp]

FINAL = "final"
"""The split that has no test part, and whose fit is deployed."""


@dataclass(frozen=True)
class Split:
    """Networks learn from `train`. Whatever is chosen or calibrated uses `tune`. `test` is only scored."""

    name: str
    train: Rows
    tune: Rows
    test: Rows


def link_groups(patients: Sequence[str], hashes: Sequence[str]) -> Rows:
    """A number per image, shared by all images that a patient or equal pixels connect."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    first: dict[tuple[str, str], int] = {}
    links = [(row, first.setdefault(("pixels", digest), row)) for row, digest in enumerate(hashes)]
    links += [(row, first.setdefault(("patient", name), row)) for row, name in enumerate(patients) if name]
    graph = coo_array((np.ones(len(links)), tuple(np.transpose(links))), shape=(len(hashes),) * 2)
    return np.asarray(connected_components(graph, directed=False)[1], np.intp)


def assign_folds(labels: Rows, groups: Rows, shares: Sequence[float], rng: np.random.Generator) -> Rows:
    """Give each image a part, whole groups at a time, so that each class is divided about as `shares` say.

    Unlike scikit-learn's StratifiedGroupKFold, it takes unequal shares and classes with fewer images than parts.
    No part is left empty while there are enough groups.
    """
    _, groups = np.unique(groups, return_inverse=True)
    counts = np.zeros((groups.max() + 1, labels.max() + 1))
    np.add.at(counts, (groups, labels), 1)
    sizes, weights = counts.sum(axis=1), counts / np.maximum(counts.sum(axis=0), 1)
    filled, total = np.zeros((len(shares), counts.shape[1])), np.zeros(len(shares))
    part_of = np.zeros(len(counts), np.intp)
    order = np.lexsort((rng.random(len(counts)), -sizes))
    for left, group in zip(range(len(order), 0, -1), order, strict=True):
        fullness = ((filled + counts[group] / 2) @ weights[group] + 1e-3 * total / len(labels)) / shares
        if left <= np.count_nonzero(total == 0):
            fullness[total > 0] = np.inf
        part = part_of[group] = fullness.argmin()
        filled[part] += counts[group]
        total[part] += sizes[group]
    return part_of[groups]


def make_splits(
    items: Sequence[Item], groups: Rows, folds: int, seed: int, tune_share: float, tune_on_test: bool = False
) -> tuple[list[Split], list[str]]:
    """The folds and then, if there are several, the final split. Also returns notes on what was done to the data.

    Folds that came with the data are kept. `tune_on_test` is the papers' protocol.
    """
    rng = np.random.default_rng(seed)
    labels = np.unique([item.label for item in items], return_inverse=True)[1]
    given = np.array([item.fold for item in items])
    tests, tuning, notes = _given_parts(given, folds) if given[0] else _assigned_parts(labels, groups, folds, rng)

    def split(name: str, test: NDArray[np.bool_]) -> Split:
        free = ~np.isin(groups, groups[test])
        if crossing := np.count_nonzero(~free & ~test):
            notes.append(
                f"Fold {name}: {crossing} images share a patient or pixels with its test part and were not trained on."
            )
        tune = tuning & free
        if tune_on_test and test.any():
            tune = test
        elif not tune.any():
            if len(np.unique(groups[free])) < 2:
                raise DataError(f"Fold {name} leaves too few patients or images to both train and tune. Add data.")
            tune[free] = assign_folds(labels[free], groups[free], (1 - tune_share, tune_share), rng) == 1
        train = free & ~np.isin(groups, groups[tune])
        if not train.any():
            raise DataError(f"Fold {name} leaves nothing to train on. Check the data's folds and patients.")
        return Split(name, np.flatnonzero(train), np.flatnonzero(tune), np.flatnonzero(test))

    splits = [split(name, test) for name, test in tests.items()]
    return splits + ([split(FINAL, np.zeros(len(items), bool))] if len(splits) > 1 else []), notes


def without_ties(split: Split, items: Sequence[Item], still_train: bool) -> Split:
    """An image on which the annotators are tied has no right answer. It can only be learned from, as a soft target."""
    tied = np.array([item.tied for item in items])
    train, tune, test = (rows[~tied[rows]] for rows in (split.train, split.tune, split.test))
    if not (len(train) and len(tune) and (len(test) or split.name == FINAL)):
        raise DataError(
            f"Too few images of fold {split.name} have a majority of their annotators. Add images or votes."
        )
    return Split(split.name, split.train if still_train else train, tune, test)


_Parts = tuple[dict[str, NDArray[np.bool_]], NDArray[np.bool_], list[str]]


def _assigned_parts(labels: Rows, groups: Rows, folds: int, rng: np.random.Generator) -> _Parts:
    if len(np.unique(groups)) < max(folds, 3):
        raise DataError(
            f"The data has {len(np.unique(groups))} patients or distinct images, and {folds} folds need at least "
            f"{max(folds, 3)}. Lower --folds, or add data."
        )
    part = assign_folds(labels, groups, [1.0] * folds if folds > 1 else [0.2, 0.8], rng)
    return {str(fold + 1): part == fold for fold in range(folds)}, np.zeros(len(labels), bool), []


def _given_parts(given: NDArray[np.str_], folds: int) -> _Parts:
    names = set(given.tolist())
    numbered = sorted((name for name in names if name.isdigit()), key=int)
    if numbered and len(numbered) < len(names):
        raise DataError("The data mixes numbered folds with train, val or test. Use one kind.")
    if len(names) < 2 or not (numbered or "train" in names):
        raise DataError(f"The data's only folds are {', '.join(sorted(names))}. It needs a train and a test part.")
    if numbered:
        used = numbered[:1] if folds == 1 else numbered
        note = f"The data's own folds are used: {', '.join(used)}."
        return {name: given == name for name in used}, np.zeros(len(given), bool), [note]
    test = given == ("test" if "test" in names else "tune")
    return {"1": test}, (given == "tune") & ~test, ["The data's own split into train and test is used."]
