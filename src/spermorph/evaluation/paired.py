"""Whether one method is better than another on the same test images."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from spermorph.evaluation import metrics, statistics
from spermorph.evaluation.results import Results
from spermorph.page import Cell, Table

Seeds = Sequence[Results]
"""One method's results under each of its training seeds. All list the same images in the same order."""

_P_VALUES = ("p", "p_mcnemar", "p_macro_f1")


def paired_tests(named: Mapping[str, Seeds]) -> list[dict[str, Any]]:
    """Every pair's differences. Each p-value also comes with Holm's correction over the pairs, as `..._holm`."""
    pairs = [
        {"first": first, "second": second, **_accuracy_tests(ours, theirs), **_macro_f1_tests(ours, theirs)}
        for (first, ours), (second, theirs) in combinations(named.items(), 2)
    ]
    for key in _P_VALUES:
        adjusted = iter(statistics.holm([pair[key] for pair in pairs if pair[key] is not None]))
        for pair in pairs:
            pair[f"{key}_holm"] = None if pair[key] is None else next(adjusted)
    return pairs


def _accuracy_tests(first: Seeds, second: Seeds) -> dict[str, Any]:
    ours, theirs = (np.mean([results.right for results in seeds], axis=0) for seeds in (first, second))
    gains, folds = ours - theirs, [first[0].folds == fold for fold in first[0].by_fold()]
    drawn = statistics.resampled_sums(np.c_[gains, np.ones(len(gains))], first[0].groups)
    is_one_run_each = len(first) == len(second) == 1
    return {
        "difference": float(gains.mean()),
        "interval": statistics.percentile_interval(drawn[:, 0] / drawn[:, 1]),
        "p": statistics.paired_t([ours[fold].mean() for fold in folds], [theirs[fold].mean() for fold in folds]),
        "p_mcnemar": statistics.mcnemar(int(np.sum(gains > 0)), int(np.sum(gains < 0))) if is_one_run_each else None,
    }


def _macro_f1_tests(first: Seeds, second: Seeds) -> dict[str, Any]:
    ours, theirs = (np.mean([metrics.f1_counts(results) for results in seeds], axis=0) for seeds in (first, second))
    drawn = np.hsplit(statistics.resampled_sums(np.c_[ours, theirs], first[0].groups), 2)
    return {
        "macro_f1_difference": float(metrics.macro_f1_of(ours.sum(axis=0)) - metrics.macro_f1_of(theirs.sum(axis=0))),
        "macro_f1_interval": statistics.percentile_interval(
            metrics.macro_f1_of(drawn[0]) - metrics.macro_f1_of(drawn[1])
        ),
        "p_macro_f1": statistics.paired_permutation(ours, theirs, first[0].groups, metrics.macro_f1_of),
    }


def paired_tables(title: str, pairs: Sequence[Mapping[str, Any]], unit: str) -> list[Table]:
    """One for accuracy, and one for macro-F1."""

    def table(name: str, difference: str, interval: str, p: str, test: str) -> Table:
        rows: list[list[Cell]] = [
            [
                f"{pair['first']} − {pair['second']}",
                f"{100 * pair[difference]:+.1f}",
                "[{:+.1f}, {:+.1f}]".format(*(100 * bound for bound in pair[interval])),
                *("–" if pair[key] is None else f"{pair[key]:.4f}" for key in (p, f"{p}_holm")),
            ]
            for pair in pairs
        ]
        note = f"The interval is a paired bootstrap over {unit}s. The p-value is {test}"
        return Table(name, ["Pair", "Points", "95% interval", "p", "p, Holm"], rows, note)

    if pairs[0]["p"] is not None:
        p, test = "p", "a paired t-test over folds, which share training data, so it errs on the small side."
    else:
        p, test = "p_mcnemar", "McNemar's exact test, which needs one run of each method."
        test += (
            " It takes a patient's images as independent, so it errs on the small side." if unit == "patient" else ""
        )
    swapped = f"a permutation test that swaps the two methods' answers, {unit} by {unit}."
    return [
        table(title, "difference", "interval", p, test),
        table("Paired tests of macro-F1", "macro_f1_difference", "macro_f1_interval", "p_macro_f1", swapped),
    ]
