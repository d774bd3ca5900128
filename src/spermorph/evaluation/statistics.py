"""Intervals and paired tests."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import numpy as np
from scipy import special

from spermorph.labels import Floats, Indices

RESAMPLES = 2000
PERMUTATIONS = 9999
_ROUNDING = 1e-12


def exact_interval(count: float, total: float, level: float = 0.95) -> tuple[float, float]:
    """Clopper and Pearson's interval for a share."""
    tail = (1 - level) / 2
    low = special.betaincinv(count, total - count + 1, tail) if count > 0 else 0.0
    high = special.betaincinv(count + 1, total - count, 1 - tail) if count < total else 1.0
    return float(low), float(high)


def _kinds_of_group(values: Floats, groups: Indices) -> tuple[Floats, Indices]:
    """The distinct sums of (images, width) values within a group, and how many groups have each.

    Groups with the same sums are interchangeable, so drawing their kinds gives the same result at far less cost.
    """
    numbers = np.unique(groups, return_inverse=True)[1]
    sums = np.zeros((numbers.max() + 1, values.shape[1]))
    np.add.at(sums, numbers, values)
    return np.unique(sums, axis=0, return_counts=True)


def resampled_sums(values: Floats, groups: Indices) -> Floats:
    """(RESAMPLES, width): the sums of (images, width) values when whole groups are drawn with replacement."""
    kinds, counts = _kinds_of_group(values, groups)
    return np.asarray(np.random.default_rng(0).multinomial(counts.sum(), counts / counts.sum(), RESAMPLES) @ kinds)


def percentile_interval(values: Floats) -> list[float]:
    return [float(bound) for bound in np.percentile(values, [2.5, 97.5])]


def paired_t(first: Sequence[float], second: Sequence[float]) -> float | None:
    """The two-sided p-value of a paired t-test, or None with a single fold."""
    gaps = np.subtract(first, second)
    if len(gaps) < 2:
        return None
    error = gaps.std(ddof=1) / np.sqrt(len(gaps))
    if error < _ROUNDING:
        return float(abs(gaps.mean()) < _ROUNDING)
    return float(2 * special.stdtr(len(gaps) - 1, -abs(gaps.mean()) / error))


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return [min(float(value), 1.0) for value in adjusted]


def mcnemar(only_first: int, only_second: int) -> float:
    """The two-sided p-value of McNemar's exact test, from the images that only one of two methods gets right."""
    disagreements = only_first + only_second
    return min(1.0, 2 * float(special.bdtr(min(only_first, only_second), disagreements, 0.5))) if disagreements else 1.0


def paired_permutation(first: Floats, second: Floats, groups: Indices, score: Callable[[Floats], Any]) -> float:
    """The two-sided p-value of a difference in `score`, when whole groups are swapped between two methods.

    `first` and `second` are (images, width), and `score` takes their sums. With few groups on which the methods differ,
    every swap is tried and the test is exact.
    """
    kinds, counts = _kinds_of_group(second - first, groups)
    differ = kinds.any(axis=1)
    kinds, counts = kinds[differ], counts[differ]
    is_exact = 2 ** int(counts.sum()) <= PERMUTATIONS
    if is_exact:
        swaps = np.array(list(product((0, 1), repeat=int(counts.sum())))) @ np.repeat(kinds, counts, axis=0)
    else:
        swaps = np.random.default_rng(0).binomial(counts, 0.5, (PERMUTATIONS, len(counts))) @ kinds
    ours, theirs = first.sum(axis=0), second.sum(axis=0)
    as_large = np.abs(score(ours + swaps) - score(theirs - swaps)) >= abs(score(ours) - score(theirs)) - _ROUNDING
    # Among random swaps the observed one counts too, so that the p-value is never 0.
    return float(as_large.mean() if is_exact else (as_large.sum() + 1) / (PERMUTATIONS + 1))
