"""How well two readers agree on the same items: Cohen's kappa, with its interval."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from spermorph.errors import SpermorphError
from spermorph.labels import Floats, Indices

LEAST_FOR_LARGE_SAMPLE = 10
"""The usual interval needs this many disagreements, and as many agreements outside the commonest class."""
_PRIOR_ITEMS = 2
"""The prior's weight, spread evenly over the table. For two classes this is Jeffreys' prior."""
_POSTERIOR_DRAWS = 10_000


@dataclass(frozen=True)
class Agreement:
    """Two readers' agreement on `items`, of which they gave `agreed` the same label.

    Attributes:
        kappa: The agreement beyond chance: 1 is perfect, and 0 is what guessing gives. It is None if there are no
            items, or if both readers gave them all one and the same label, since chance then explains everything.
        standard_error: The large-sample one of Fleiss, Cohen and Everitt (1969).
        interval: Kappa plus and minus so many standard errors. With few disagreements or a rare class that is too
            narrow, down to no width at all, so the interval is then that of a Dirichlet posterior for the table.
    """

    items: int
    agreed: int
    kappa: float | None = None
    standard_error: float | None = None
    interval: tuple[float, float] | None = None


def agreement(first: Iterable[Hashable], second: Iterable[Hashable], level: float = 0.95) -> Agreement:
    """Compare two readers' labels, which are of any kind and have no order.

    Args:
        first: One reader's label for each item.
        second: The other's, for the same items in the same order.
        level: The interval's level of confidence.
    """
    first, second = list(first), list(second)
    if len(first) != len(second):
        raise SpermorphError(f"One reader has {len(first)} labels, and the other {len(second)}. Give the same items.")
    pairs = Counter(zip(first, second, strict=True))
    labels = sorted({label for pair in pairs for label in pair}, key=str)
    if any(label is None or label != label for label in labels):
        raise SpermorphError("A label is missing. Leave out the items that only one reader labelled.")
    table = [[pairs[row, column] for column in labels] for row in labels]
    return agreement_of_table(np.reshape(table, (len(labels), len(labels))), level)


def agreement_of_table(table: ArrayLike, level: float = 0.95) -> Agreement:
    """As `agreement`, from a square table of counts with one reader's labels in rows and the other's in columns."""
    counts = np.asarray(table, float)
    if counts.ndim != 2 or len(counts) != counts.shape[1] or not np.all((counts >= 0) & (counts % 1 == 0)):
        raise SpermorphError("The table must be square, and hold whole counts.")
    if not 0 < level < 1:
        raise SpermorphError("The level lies between 0 and 1, as 0.95 does.")
    used = counts.sum(axis=0) + counts.sum(axis=1) > 0
    counts = counts[np.ix_(used, used)]
    items, agreed = int(counts.sum()), int(counts.trace())
    if len(counts) < 2:
        return Agreement(items, agreed)
    kappa, error, tail = float(_kappa(counts / items)), _standard_error(counts), (1 - level) / 2
    if min(items - agreed, agreed - counts.diagonal().max()) >= LEAST_FOR_LARGE_SAMPLE:
        low, high = kappa + error * special.ndtri([tail, 1 - tail])
    else:
        low, high = np.quantile(_kappa(_posterior_tables(counts)), [tail, 1 - tail])
    return Agreement(items, agreed, kappa, error, (float(np.clip(low, -1, kappa)), float(np.clip(high, kappa, 1))))


def kappa_of_table(counts: Indices) -> float | None:
    """Kappa alone, or None where chance explains everything."""
    shares = counts / counts.sum()
    return float(_kappa(shares)) if _by_chance(shares) < 1 else None


def _by_chance(shares: Floats) -> Floats:
    return np.asarray((shares.sum(axis=-1) * shares.sum(axis=-2)).sum(axis=-1))


def _kappa(shares: Floats) -> Floats:
    """Kappa of a table of shares, or of each in a stack of them."""
    by_chance = _by_chance(shares)
    return np.asarray((np.trace(shares, axis1=-2, axis2=-1) - by_chance) / (1 - by_chance))


def _standard_error(counts: Floats) -> float:
    """By the delta method: the spread, over the items, of how far one item in each cell moves kappa."""
    shares = counts / counts.sum()
    margins = shares.sum(axis=0)[:, None] + shares.sum(axis=1)[None, :]
    influence = (np.eye(len(shares)) - (1 - _kappa(shares)) * margins) / (1 - _by_chance(shares))
    variance = (shares * (influence - (shares * influence).sum()) ** 2).sum()
    return float(np.sqrt(variance / counts.sum()))


def _posterior_tables(counts: Floats) -> Floats:
    """The draws are seeded, so that a table always gives the same interval."""
    drawn = np.random.default_rng(0).dirichlet(counts.ravel() + _PRIOR_ITEMS / counts.size, _POSTERIOR_DRAWS)
    return drawn.reshape(-1, *counts.shape)
