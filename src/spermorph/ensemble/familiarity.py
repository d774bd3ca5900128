"""How unlike a model's training images a cell is.

Two distances are taken, since each misses what the other sees. A network's features notice a strange object, but
training teaches them to ignore stain and focus. Those are measured directly, as the image's appearance.

A single cell is unfamiliar only if it is farther out than nearly all training cells. A whole sample can also be
unfamiliar because all of its cells are somewhat far out, which their centiles show.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from spermorph.ensemble.calibration import Arrays
from spermorph.labels import Floats, Indices
from spermorph.parallel import product

FALSE_ALARMS = 0.015
"""The share of held-out images of the same laboratory that each of the two distances is set to flag."""
MOST_IMAGES = 4000
"""The fit rests on at most this many training images."""

_SAME_IMAGE = 1e-3
"""A squared gap in appearance below this is rounding. Different images lie a hundred times as far apart, or more."""
_PARTS = 5
_NEIGHBOUR = 3
_RUNGS = 25


@dataclass(frozen=True)
class NoveltyFeatures:
    """(cells, width) pooled features and (cells, 13) appearance."""

    features: Floats
    appearance: Floats

    def __getitem__(self, rows: Indices) -> "NoveltyFeatures":
        return NoveltyFeatures(self.features[rows], self.appearance[rows])


def fit_familiarity(
    novelty_features: NoveltyFeatures, labels: Indices, classes: int, groups: Indices, stains: Sequence[str]
) -> Arrays:
    """The limits come from held-out patients or images, because an image is always close to a fit that includes it."""
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(groups))[:MOST_IMAGES]
    distinct = np.unique(groups[rows], return_inverse=True)[1]
    if distinct.max() == 0:
        distinct = np.arange(len(rows))
    part = rng.permutation(distinct.max() + 1)[distinct] % _PARTS
    held_out = np.empty((len(rows), 2))
    for k in np.unique(part):
        held_out[part == k] = _distances(_fit(novelty_features[rows[part != k]]), novelty_features[rows[part == k]])
    limits = np.quantile(held_out, 1 - FALSE_ALARMS, axis=0, method="higher")
    # By class, because debris lies far out, and would hide a shift in the sperm. A small class borrows from all.
    by_class = (held_out[labels[rows] == label] for label in range(classes))
    steps = (np.arange(_RUNGS) + 0.5) / _RUNGS
    ladders = np.stack([np.quantile(own if len(own) >= _RUNGS else held_out, steps, axis=0) for own in by_class])
    return _fit(novelty_features[rows]) | {
        "limits": np.maximum(limits, 1e-6),
        "ladders": ladders,
        "stains": np.array(stains)[rows],
    }


def novelty(arrays: Arrays, novelty_features: NoveltyFeatures) -> Floats:
    """Per cell, the larger distance as a multiple of its limit."""
    return np.asarray((_distances(arrays, novelty_features) / arrays["limits"]).max(axis=1))


def is_unfamiliar(novelty: float) -> bool:
    """Whether a cell lies beyond the limit of either distance."""
    return bool(novelty > 1)


def centiles(arrays: Arrays, novelty_features: NoveltyFeatures, labels: Indices) -> Floats:
    """Per cell, about the share of held-out training cells of its class that are more ordinary than it is."""
    passed = (_distances(arrays, novelty_features)[:, None] > arrays["ladders"][labels]).mean(axis=1)
    # The larger of two independent centiles is itself a centile once it is squared.
    return np.asarray(passed.max(axis=1) ** 2)


def nearest_stains(arrays: Arrays, appearance: Floats) -> list[str]:
    """Per cell, the stain of the training image that looks most like it."""
    return [str(stain) for gaps in _squared_gaps(arrays, appearance) for stain in arrays["stains"][gaps.argmin(axis=1)]]


def were_fitted(arrays: Arrays, appearance: Floats) -> NDArray[np.bool_]:
    """Per cell, whether it is one of the training images that the fit kept, which are at most `MOST_IMAGES`."""
    return np.concatenate([gaps.min(axis=1) < _SAME_IMAGE for gaps in _squared_gaps(arrays, appearance)])


def _whitening(values: Floats) -> Floats:
    from sklearn.covariance import ledoit_wolf

    covariance = ledoit_wolf(values.astype(np.float64))[0] if len(values) > 1 else np.eye(values.shape[1])
    covariance[np.diag_indices_from(covariance)] += 1e-6 + 1e-4 * covariance.diagonal().mean()
    return np.linalg.inv(np.linalg.cholesky(covariance)).T.astype(np.float32)


def _fit(novelty_features: NoveltyFeatures) -> Arrays:
    # Appearance is compared with its nearest neighbours, not a mean: between two known stains lies an unknown one.
    looks = _whitening(novelty_features.appearance)
    return {
        "centre": novelty_features.features.mean(axis=0),
        "whitening": _whitening(novelty_features.features),
        "looks": looks,
        "known": novelty_features.appearance @ looks,
    }


def _distances(arrays: Arrays, novelty_features: NoveltyFeatures) -> Floats:
    mahalanobis = np.linalg.norm(product(novelty_features.features - arrays["centre"], arrays["whitening"]), axis=1)
    rank = min(_NEIGHBOUR, len(arrays["known"])) - 1
    nearest = [np.partition(gaps, rank, axis=1)[:, rank] for gaps in _squared_gaps(arrays, novelty_features.appearance)]
    return np.column_stack([mahalanobis, np.sqrt(np.maximum(np.concatenate(nearest), 0))])


def _squared_gaps(arrays: Arrays, appearance: Floats) -> Iterator[Floats]:
    """(cells, known images), a block of cells at a time."""
    # Centred, or float32 would lose the small gaps in the large squares.
    centre = arrays["known"].mean(axis=0)
    known = np.ascontiguousarray((arrays["known"] - centre).T)
    for looks in np.array_split(product(appearance, arrays["looks"]) - centre, len(appearance) // 1024 + 1):
        gaps = product(-2 * looks, known)
        gaps += (known**2).sum(axis=0)
        yield gaps + (looks**2).sum(axis=1, keepdims=True)
