"""The stratified random draw of a random check. Cells that look normal are drawn most, as the few normal ones do."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Strata = NDArray[np.intp]

TIER_SHARES = (0.15, 0.25, 0.6)
"""The share of the cells in each tier, from the most normal-looking down."""
TIER_RATES = (3.0, 1.3, 1.0)
"""The relative rate at which each tier's cells are drawn."""
LEAST_PER_STRATUM = 5


def stratify(scores: Floats, after: int = -1) -> Strata:
    """Give each cell a stratum by its rank, where a higher score looks more normal.

    Cells that join a sample later get strata of their own, numbered on from `after`. A stratum's number, modulo the
    number of tiers, is its tier.
    """
    tiers = len(TIER_SHARES)
    bounds = np.rint(np.cumsum(TIER_SHARES)[:-1] * len(scores))
    strata = np.empty(len(scores), np.intp)
    strata[np.argsort(-scores, kind="stable")] = np.searchsorted(bounds, np.arange(len(scores)), side="right")
    return strata + (after // tiers + 1) * tiers


def draw(strata: Strata, random_keys: Floats, size: int, drawn_before: NDArray[np.bool_] | None = None) -> Floats:
    """Draw about `size` cells, and give how many cells each stands for, or 0 where it is not drawn.

    The random keys were fixed before anyone saw the cells. Within a stratum the lowest are drawn, and never fewer
    than were `drawn_before`, so a draw can only grow. A size of 0 adds a cell only to a stratum that has none.
    """
    tiers = len(TIER_RATES)
    numbers = sorted(np.unique(strata).tolist(), key=lambda number: number % tiers)
    members = [np.flatnonzero(strata == number) for number in numbers]
    claims = [TIER_RATES[number % tiers] * len(cells) for number, cells in zip(numbers, members, strict=True)]
    weights, left = np.zeros(len(strata)), size
    for index, cells in enumerate(members):
        least = max(LEAST_PER_STRATUM if size else 1, 0 if drawn_before is None else int(drawn_before[cells].sum()))
        taken = min(len(cells), max(least, round(left * claims[index] / sum(claims[index:]))))
        weights[cells[np.argsort(random_keys[cells])[:taken]]] = len(cells) / taken
        left -= taken
    return weights
