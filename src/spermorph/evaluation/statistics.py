"""Intervals and paired tests."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from scipy import special

from spermorph.ensemble.calibration import Floats, Indices

RESAMPLES = 2000


def exact_interval(count: float, total: float, level: float = 0.95) -> tuple[float, float]:
    """Clopper and Pearson's interval for a share."""
    tail = (1 - level) / 2
    low = special.betaincinv(count, total - count + 1, tail) if count > 0 else 0.0
    high = special.betaincinv(count + 1, total - count, 1 - tail) if count < total else 1.0
    return float(low), float(high)


def resampled_counts(codes: Indices, groups: Indices, kinds: int) -> Floats:
    """(RESAMPLES, kinds): how often each code occurs when whole groups are drawn with replacement.

    Groups with the same codes are interchangeable, so drawing their kinds is the same bootstrap at far less cost.
    """
    from scipy import sparse

    members = defaultdict(list)
    for group, code in zip(groups.tolist(), codes.tolist(), strict=True):
        members[group].append(code)
    alike = Counter(tuple(sorted(found)) for found in members.values())
    pairs = np.array([(row, code) for row, found in enumerate(alike) for code in found])
    contents = sparse.csr_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(alike), kinds))
    draws = np.random.default_rng(0).multinomial(len(members), np.array(list(alike.values())) / len(members), RESAMPLES)
    return np.asarray(draws @ contents)


def percentile_interval(values: Floats) -> list[float]:
    return [float(bound) for bound in np.percentile(values, [2.5, 97.5])]


def paired_t(first: Sequence[float], second: Sequence[float]) -> float | None:
    """The two-sided p-value of a paired t-test, or None with a single fold."""
    gaps = np.subtract(first, second)
    if len(gaps) < 2:
        return None
    error = gaps.std(ddof=1) / np.sqrt(len(gaps))
    if error < 1e-12:
        return float(abs(gaps.mean()) < 1e-12)
    return float(2 * special.stdtr(len(gaps) - 1, -abs(gaps.mean()) / error))


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return [min(float(value), 1.0) for value in adjusted]


def paired_bootstrap(gains: Indices, groups: Indices) -> list[float]:
    """The 95% interval of the mean gain, which per image is -1, 0 or 1."""
    counts = resampled_counts(gains + 1, groups, 3)
    return percentile_interval((counts[:, 2] - counts[:, 0]) / counts.sum(axis=1))
