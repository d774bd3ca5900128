"""The two-stage paper's vote."""

import numpy as np

from spermorph.labels import Floats, Indices


def ranked_vote(probabilities: Floats, reference: int) -> tuple[Indices, Indices]:
    """Equations 5-11: a plurality of first votes, else of first and second votes, else the reference member's first.

    probabilities is (members, cells, classes). Returns each cell's class and the round, 1 to 3, that decided it.
    """
    ranking = np.argsort(-probabilities, axis=2, kind="stable")
    ballots = np.eye(probabilities.shape[2], dtype=np.intp)[ranking[..., :2]]
    first, both = ballots[:, :, 0].sum(axis=0), ballots.sum(axis=(0, 2))
    decided = [np.sum(count == count.max(axis=1, keepdims=True), axis=1) == 1 for count in (first, both)]
    labels = np.select(decided, [first.argmax(axis=1), both.argmax(axis=1)], ranking[reference, :, 0])
    return labels, np.select(decided, [1, 2], 3)
