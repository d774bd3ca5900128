"""The share of normal cells when not every cell was seen by a person. Each interval is for the smear, at 95%."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import special

from spermorph.ensemble.calibration import Floats
from spermorph.inference.manifest import NormalCounts

Flags = NDArray[np.bool_]

WIDEST = 0.06
"""Of the readings of a true 4% that doubt about a model's error rates allows. A count of 200 by eye is as wide."""
LEAST_SEPARATION = 0.5
"""Sensitivity less the share of abnormal cells called normal. The correction magnifies all noise by its inverse."""

_DRAWS = 20_000
_LIMIT = 0.04
# Each stratum's share of the cells, from the most normal-looking down, and the relative rate at which it is drawn.
_STRATA = ((0.15, 3.0), (0.25, 1.3), (0.6, 1.0))
_LEAST_DRAWN = 5


@dataclass(frozen=True)
class Estimate:
    share: float
    low: float
    high: float


@lru_cache(maxsize=64)
def corrected(called_normal: int, cells: int, rates: NormalCounts) -> Estimate:
    """Rogan and Gladen's correction of a model's count. The interval melds the exact intervals of its three shares."""
    rng = np.random.default_rng(0)

    def drawn(count: int, total: int, upper: bool) -> Floats:
        # These are the distributions whose quantiles are Clopper and Pearson's bounds.
        return rng.beta(count + upper + 1e-9, total - count + (not upper) + 1e-9, _DRAWS)

    def bound(upper: bool) -> float:
        seen = drawn(called_normal, cells, upper)
        true = drawn(rates.normal_called_normal, rates.normal, not upper)
        false = drawn(rates.abnormal_called_normal, rates.abnormal, not upper)
        shares = np.where(true > false, (seen - false) / np.maximum(true - false, 1e-9), float(upper))
        return float(np.clip(np.quantile(shares, 0.975 if upper else 0.025), 0, 1))

    share = (called_normal / cells - rates.false_normal) / (rates.sensitivity - rates.false_normal)
    # No count by a model can be more certain than a faultless one of as many cells.
    faultless = 0.025 ** (1 / cells)
    return Estimate(min(max(share, 0), 1), min(bound(False), faultless), max(bound(True), 1 - faultless))


def imprecision(rates: NormalCounts) -> str:
    """Why error rates are not good enough for an automatic figure, or an empty text if they are."""
    if not rates.normal or not rates.abnormal:
        return "its error rates were not measured on both normal and abnormal cells"
    if rates.sensitivity - rates.false_normal < LEAST_SEPARATION:
        return f"it calls {rates.sensitivity:.0%} of normal cells normal, and {rates.false_normal:.0%} of abnormal ones"
    endless = 10**7
    seen = _LIMIT * rates.sensitivity + (1 - _LIMIT) * rates.false_normal
    read = corrected(round(seen * endless), endless, rates)
    if read.low <= 0 or read.high - read.low > WIDEST:
        return (
            f"however many cells it counts, it could read a true 4% as anything from {read.low:.1%} to {read.high:.1%}"
        )
    return ""


def draw(scores: Floats, lots: Floats, size: int) -> Floats:
    """A stratified random draw of about `size` cells: how many cells each stands for, or 0 where it is not drawn.

    `lots` are random numbers that were fixed before anyone saw the cells. Within a stratum the lowest are drawn, so a
    larger draw holds the smaller one. Cells that look normal are drawn most, as that is where the few normal ones are.
    """
    order = np.lexsort((np.arange(len(scores)), -scores))
    shares, rates = np.transpose(_STRATA)
    strata = np.split(order, np.rint(np.cumsum(shares)[:-1] * len(order)).astype(int))
    weights, left = np.zeros(len(scores)), size
    for index, members in enumerate(strata):
        claims = [rate * len(stratum) for rate, stratum in zip(rates[index:], strata[index:], strict=True)]
        taken = min(len(members), max(_LEAST_DRAWN, round(left * claims[0] / max(sum(claims), 1e-9))))
        weights[members[np.argsort(lots[members])[:taken]]] = len(members) / max(taken, 1)
        left -= taken
    return weights


def weighted(normal: Flags, counted: Flags, weights: Floats) -> Estimate:
    """The share among the `counted` cells of a weighted random draw, which holds however wrong the scores were.

    Each weighted count is taken as a gamma variable, and each bound allows for one more cell of the heaviest weight
    (Fay and Feuer's device). With equal weights this is the exact interval.
    """
    yes, no, heaviest = weights[counted & normal], weights[counted & ~normal], weights.max()
    share = float(yes.sum() / weights[counted].sum())
    left = _variance_left(counted * (normal - share), weights)

    def lower(these: Floats, others: Floats) -> float:
        if not len(these):
            return 0.0
        rest = others.sum() + heaviest
        scale, other_scale = left * (these @ these) / these.sum(), (left * (others @ others) + heaviest**2) / rest
        beta = special.betaincinv(these.sum() / scale, rest / other_scale, 0.025)
        return float(scale * beta / (scale * beta + other_scale * (1 - beta)))

    return Estimate(share, lower(yes, no), 1 - lower(no, yes))


def _variance_left(residuals: Floats, weights: Floats) -> float:
    """The two-phase variance, as a share of that of a draw with no strata. Cells of one weight are one stratum.

    Every cell's stratum is known, so what differs between strata adds no error of the draw. That saves the review.
    """
    if not residuals.any():
        return 1.0
    _, stratum, sizes = np.unique(weights, return_inverse=True, return_counts=True)
    within = residuals - (np.bincount(stratum, residuals) / sizes)[stratum]
    of_draw = (weights * (weights - 1) * (sizes / np.maximum(sizes - 1, 1))[stratum]) @ within**2
    return min(1.0, float((of_draw + weights @ residuals**2) / (weights**2 @ residuals**2)))
