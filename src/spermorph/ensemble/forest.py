"""A random forest, fitted by scikit-learn and stored as flat arrays."""

from typing import Any

import numpy as np

from spermorph.ensemble.calibration import Arrays
from spermorph.labels import Floats, Indices
from spermorph.parallel import cores


def fit(features: Floats, labels: Indices, classes: int, trees: int, seed: int) -> Arrays:
    from sklearn.ensemble import RandomForestClassifier

    return stored(RandomForestClassifier(trees, random_state=seed, n_jobs=cores()).fit(features, labels), classes)


def stored(forest: Any, classes: int) -> Arrays:
    """All trees' nodes end to end. A leaf's `feature` is negative, and its `children` give its row of `leaves`."""
    trees = [estimator.tree_ for estimator in forest.estimators_]
    roots = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
    feature = np.concatenate([tree.feature for tree in trees])
    children = np.vstack(
        [np.c_[t.children_left, t.children_right] + root for t, root in zip(trees, roots, strict=True)]
    )
    children[feature < 0] = np.arange(np.count_nonzero(feature < 0))[:, None]
    leaves = np.zeros((np.count_nonzero(feature < 0), classes), np.float32)
    leaves[:, forest.classes_] = np.vstack([tree.value[tree.feature < 0, 0] for tree in trees])
    return {
        "roots": roots,
        "feature": feature.astype(np.int32),
        "threshold": np.concatenate([tree.threshold for tree in trees]),
        "children": children.astype(np.int32),
        "leaves": leaves,
    }


def probabilities(arrays: Arrays, features: Floats) -> Floats:
    """Equation 10: the mean of the trees' probabilities. All cells descend all trees together."""
    feature, trees = arrays["feature"], len(arrays["roots"])
    nodes = np.tile(arrays["roots"], len(features))
    moving = np.flatnonzero(feature[nodes] >= 0)
    while len(moving):
        at = nodes[moving]
        right = features[moving // trees, feature[at]] > arrays["threshold"][at]
        nodes[moving] = arrays["children"][at, right.astype(np.intp)]
        moving = moving[feature[nodes[moving]] >= 0]
    reached = arrays["children"][nodes, 0].reshape(-1, trees)
    return np.asarray(sum(arrays["leaves"][tree].astype(np.float64) for tree in reached.T) / trees)
