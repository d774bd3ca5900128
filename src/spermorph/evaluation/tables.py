"""Tables that more than one kind of report has."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from spermorph.evaluation import metrics
from spermorph.evaluation.results import Results
from spermorph.page import Cell, Table, decimals, percent

ALL_LABELS_RIGHT = "With several labels a cell, an image is right only if all of its labels are."


def accuracy(results: Results) -> str:
    return percent(float(results.right.mean()))


def baseline_note(results: Results) -> str:
    return f"Always giving the commonest answer scores {percent(metrics.baseline(results))}%."


def spread(results: Results) -> str:
    folds = metrics.fold_spread(results)
    return percent(folds["mean"]) + ("" if folds["deviation"] is None else f" ± {percent(folds['deviation'])}")


def scores(title: str, named: Mapping[str, Results], note: str = "") -> Table:
    rows = [
        [name, accuracy(of), percent(metrics.baseline(of)), spread(of), percent(metrics.macro_f1(of))]
        for name, of in named.items()
    ]
    return Table(title, ["", "Accuracy %", "Baseline %", "Folds' mean ± deviation", "Macro-F1 %"], rows, note)


def headlines(title: str, named: Mapping[str, Mapping[str, Any]], note: str = "") -> Table:
    """A row for each of several values of `metrics.headline`."""
    rows: list[list[Cell]] = [
        [
            name,
            percent(of["accuracy"]),
            "[{}, {}]".format(*map(percent, of["accuracy_interval"])),
            *(percent(of[key]) for key in ("baseline", "balanced_accuracy", "macro_f1")),
            *(decimals(of[key]) for key in ("mcc", "kappa")),
        ]
        for name, of in named.items()
    ]
    header = ["", "Accuracy %", "95% interval", "Baseline %", "Balanced accuracy %", "Macro-F1 %", "MCC", "Kappa"]
    return Table(title, header, rows, f"The baseline always gives the commonest answer. {note}".strip())


def subsets(title: str, kind: str, named: Mapping[str, Mapping[str, Any]], note: str = "") -> Table:
    """A row for each of several values of `metrics.brief`."""
    rows = [[name, of["n"], percent(of["accuracy"]), percent(of["baseline"])] for name, of in named.items()]
    return Table(title, [kind, "Images", "Accuracy %", "Baseline %"], rows, note)


def classes(title: str, per_class: Mapping[str, Mapping[str, Any]]) -> Table:
    keys, areas = ("precision", "recall", "f1"), ("auc", "average_precision")
    rows: list[list[Cell]] = [
        [name, of["count"], of["predicted"], *(percent(of[key]) for key in keys), *(decimals(of[key]) for key in areas)]
        for name, of in per_class.items()
    ]
    present = [of for of in per_class.values() if of["f1"] is not None]
    for name, weights in (("Macro average", [1] * len(present)), ("Weighted average", [of["count"] for of in present])):
        if sum(weights):
            means = [percent(np.average([of[key] or 0 for of in present], weights=weights)) for key in keys]
            rows.append([name, "", "", *means, "", ""])
    header = ["Class", "Images", "Predicted", "Precision %", "Recall %", "F1 %", "AUC", "Average precision"]
    return Table(title, header, rows)


def rare_recall(title: str, named: Mapping[str, Results]) -> Table:
    first = next(iter(named.values()))
    rare, counts = metrics.rare_classes(first), first.has.sum(axis=0)
    note = "Classes under 2.5% of the images: recall, with the counts behind it."
    if not rare:
        rare = sorted(np.flatnonzero(counts).tolist(), key=lambda index: counts[index])[:1]
        note = "No class is under 2.5% of the images, so the smallest is shown."

    def recall(results: Results, index: int) -> str:
        found = results.called[results.has[:, index], index]
        return f"{percent(float(found.mean()))} ({found.sum()}/{len(found)})"

    rows = [[name, *(recall(results, index) for index in rare)] for name, results in named.items()]
    return Table(title, ["", *(first.classes[index] for index in rare)], rows, note)
