"""Simulated smears that a model has called and a person has partly reviewed."""

import numpy as np

from spermorph.inference.manifest import NormalCounts
from spermorph.lab.review import estimates
from spermorph.lab.review.estimates import Calls, Reviews

SENSITIVITY, FALSE_NORMAL = 0.9, 0.02
HELD_OUT_NORMAL, HELD_OUT_ABNORMAL = 100, 1000

# Which cells a reviewer looks at, given which are normal and which the model called normal.
REVIEW_HABITS = {
    "none": lambda normal, called, rng: np.zeros_like(called),
    "the cells called normal": lambda normal, called, rng: called,
    "half of those": lambda normal, called, rng: called & (rng.random(len(called)) < 0.5),
    "only the wrong calls of normal": lambda normal, called, rng: called & ~normal,
    "only the right calls of normal": lambda normal, called, rng: called & normal,
}


def simulated_smears(share, habit, trials, cells=200, false_normal=FALSE_NORMAL):
    """Each smear's calls, and error rates that were measured on other cells. `false_normal` is the smear's own."""
    rng = np.random.default_rng(0)
    for _ in range(trials):
        normal = rng.random(cells) < share
        called = rng.random(cells) < np.where(normal, SENSITIVITY, false_normal)
        seen = REVIEW_HABITS[habit](normal, called, rng)
        groups = [
            Reviews(*(int(np.sum(of_call & kind)) for kind in (seen & normal, seen & ~normal, ~seen)))
            for of_call in (called, ~called)
        ]
        rates = NormalCounts(
            normal=HELD_OUT_NORMAL,
            normal_called_normal=rng.binomial(HELD_OUT_NORMAL, SENSITIVITY),
            abnormal=HELD_OUT_ABNORMAL,
            abnormal_called_normal=rng.binomial(HELD_OUT_ABNORMAL, FALSE_NORMAL),
        )
        yield Calls(*groups), rates


def automatic_trials(share, habit, trials):
    return [estimates.corrected(calls, rates) for calls, rates in simulated_smears(share, habit, trials)]
