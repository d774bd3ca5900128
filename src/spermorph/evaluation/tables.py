"""Tables that more than one kind of report has."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np

from spermorph.evaluation import metrics
from spermorph.evaluation.results import Results
from spermorph.evaluation.statistics import holm, paired_bootstrap, paired_t
from spermorph.page import Cell, Table, percent


def accuracy(results: Results) -> str:
    return percent(float(results.right.mean()))


def spread(results: Results) -> str:
    folds = metrics.fold_spread(results)
    return percent(folds["mean"]) + ("" if folds["deviation"] is None else f" ± {percent(folds['deviation'])}")


def scores(title: str, named: Mapping[str, Results], note: str = "") -> Table:
    rows = [
        [name, accuracy(results), spread(results), percent(metrics.macro_f1(metrics.matrix_of(results)))]
        for name, results in named.items()
    ]
    return Table(title, ["", "Accuracy %", "Folds' mean ± deviation", "Macro-F1 %"], rows, note)


def classes(title: str, per_class: Mapping[str, Mapping[str, Any]]) -> Table:
    keys = ("precision", "recall", "f1")
    rows: list[list[Cell]] = [
        [
            name,
            of["count"],
            of["predicted"],
            *(percent(of[key]) for key in keys),
            "–" if of["auc"] is None else f"{of['auc']:.3f}",
        ]
        for name, of in per_class.items()
    ]
    present = [of for of in per_class.values() if of["f1"] is not None]
    for name, weights in (("Macro average", None), ("Weighted average", [of["count"] for of in present])):
        means = [percent(np.average([of[key] or 0 for of in present], weights=weights)) for key in keys]
        rows.append([name, "", "", *means, ""])
    return Table(title, ["Class", "Images", "Predicted", "Precision %", "Recall %", "F1 %", "AUC"], rows)


def rare_recall(title: str, named: Mapping[str, Results]) -> Table:
    first = next(iter(named.values()))
    rare = metrics.rare_classes(first)
    note = "Classes under 2.5% of the images: recall, with the counts behind it."
    if not rare:
        rare = [min(np.unique(first.truth), key=lambda index: np.sum(first.truth == index))]
        note = "No class is under 2.5% of the images, so the smallest is shown."

    def recall(results: Results, index: int) -> str:
        right = results.right[results.truth == index]
        return f"{percent(float(right.mean()))} ({right.sum()}/{len(right)})"

    rows = [[name, *(recall(results, index) for index in rare)] for name, results in named.items()]
    return Table(title, ["", *(first.classes[index] for index in rare)], rows, note)


def paired_tests(named: Mapping[str, Results]) -> list[dict[str, Any]]:
    """Every pair's difference in accuracy. The results must list the same images in the same order."""
    pairs = []
    for (first, a), (second, b) in combinations(named.items(), 2):
        gains, folds = a.right.astype(np.intp) - b.right, b.by_fold()
        pairs.append(
            {
                "first": first,
                "second": second,
                "difference": float(gains.mean()),
                "interval": paired_bootstrap(gains, a.groups),
                "p": paired_t(list(a.by_fold().values()), [folds[fold] for fold in a.by_fold()]),
                "p_holm": None,
            }
        )
    if pairs and pairs[0]["p"] is not None:
        pairs = [pair | {"p_holm": p} for pair, p in zip(pairs, holm([pair["p"] for pair in pairs]), strict=True)]  # type: ignore[misc]
    return pairs


def paired(title: str, pairs: list[dict[str, Any]], unit: str) -> Table:
    rows = [
        [
            f"{pair['first']} − {pair['second']}",
            f"{100 * pair['difference']:+.1f}",
            " to ".join(f"{100 * bound:+.1f}" for bound in pair["interval"]),
            *("–" if pair[key] is None else f"{pair[key]:.4f}" for key in ("p", "p_holm")),
        ]
        for pair in pairs
    ]
    note = (
        f"The interval is a paired bootstrap over {unit}s. The p-value is a paired t-test over folds, "
        "which share training data, so it errs on the small side."
    )
    return Table(title, ["Pair", "Points", "95% interval", "p", "p, Holm"], rows, note)
