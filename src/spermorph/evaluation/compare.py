"""`compare`: runs on the same folds, and predictions made elsewhere on them, side by side."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from spermorph.evaluation import methods_text, metrics, plots, tables
from spermorph.evaluation.entrants import Entrant, Sources, by_method, differences, milliseconds_a_cell, open_entrants
from spermorph.evaluation.paired import paired_tables, paired_tests
from spermorph.evaluation.paper import write_for_a_paper
from spermorph.evaluation.report import METRICS, REPORT, Section, caveat
from spermorph.files import PathLike, as_path, require_outside_runs, write_json, write_text
from spermorph.page import Cell, Table, decimals, percent, render

_OVER_SEEDS = {"accuracy": "Accuracy %", "balanced_accuracy": "Balanced accuracy %", "macro_f1": "Macro-F1 %"}


def compare(runs: Sources, out: PathLike) -> dict[str, Any]:
    """Paired tests, how the runs differ, rare-class recall, and accuracy against cost per cell. Returns the metrics.

    Runs that differ only in their seed are summed up as one method, and tested as one.

    Args:
        runs: At least one run's folder, and then more runs or tables of predictions on its folds, as CSV files or
            DataFrames. Give a list, or a dict from the names that they are to have.
        out: The folder for the report.
    """
    folder = as_path(out, "output")
    require_outside_runs(folder)
    entrants = open_entrants(runs)
    scores = {name: _scores(entrant) for name, entrant in entrants.items()}
    methods = by_method(entrants)
    seeds = {name: _over_seeds(names, scores) for name, names in methods.items() if len(names) > 1}
    # The seeds of a single method are compared with each other.
    tested = methods if len(methods) > 1 else {name: [name] for name in entrants}
    pairs = paired_tests({name: [entrants[run].results for run in names] for name, names in tested.items()})
    first = next(iter(entrants.values())).results
    sections: list[Section] = [
        tables.headlines("Scores", scores, tables.ALL_LABELS_RIGHT * first.scheme.several),
        *([_labels_table(scores)] if first.scheme.several else []),
        *([_seeds_table(seeds, metrics.baseline(first))] if seeds else []),
        *paired_tables("Paired tests", pairs, first.unit),
        *differences(entrants),
        tables.rare_recall("Rare classes", {name: entrant.results for name, entrant in entrants.items()}),
        *_costs(entrants, scores),
    ]
    text = _methods(entrants, methods)
    page = render("comparison.html", title="Comparison of runs", scores=scores, sections=sections, methods=text)
    write_text(folder / REPORT, page)
    write_for_a_paper(folder, sections, text, caveat(list(scores.values())))
    comparison = {"runs": scores, "seeds": seeds, "pairs": pairs}
    write_json(folder / METRICS, comparison)
    return comparison


def _scores(entrant: Entrant) -> dict[str, Any]:
    results, recalls = entrant.results, metrics.per_class(entrant.results)
    rare = [results.classes[index] for index in metrics.rare_classes(results)]
    return metrics.headline(results, calibrated=entrant.run is not None) | {
        "folds": metrics.fold_spread(results),
        "milliseconds": milliseconds_a_cell(entrant.run) if entrant.run else None,
        "rare_recall": {name: recalls[name]["recall"] for name in rare},
    }


def _over_seeds(runs: list[str], scores: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    values = {key: [scores[run][key] for run in runs] for key in _OVER_SEEDS}
    spreads = {key: {"mean": float(np.mean(of)), "deviation": float(np.std(of, ddof=1))} for key, of in values.items()}
    return {"runs": runs, **spreads}


def _seeds_table(seeds: Mapping[str, Mapping[str, Any]], baseline: float) -> Table:
    rows: list[list[Cell]] = [
        [
            name,
            len(of["runs"]),
            percent(baseline),
            *(f"{percent(of[key]['mean'])} ± {percent(of[key]['deviation'])}" for key in _OVER_SEEDS),
        ]
        for name, of in seeds.items()
    ]
    note = "The mean and the standard deviation over runs that differ only in their seed."
    return Table("Seeds", ["", "Runs", "Baseline %", *_OVER_SEEDS.values()], rows, note)


def _labels_table(scores: Mapping[str, Mapping[str, Any]]) -> Table:
    labels = next(iter(scores.values()))["labels"]
    rows = [
        [name, *(f"{percent(one['accuracy'])} ({decimals(one['mcc'], 2)})" for one in of["labels"].values())]
        for name, of in scores.items()
    ]
    baselines = ["Baseline", *(percent(one["baseline"]) for one in labels.values())]
    return Table("Labels", ["Accuracy % (MCC)", *labels], [*rows, baselines])


def _costs(entrants: Mapping[str, Entrant], scores: Mapping[str, Mapping[str, Any]]) -> list[Section]:
    costs = {name: scores[name]["milliseconds"] for name, entrant in entrants.items() if entrant.run}
    rows = [[name, "not timed: its data has moved" if cost is None else f"{cost:.2f}"] for name, cost in costs.items()]
    note = "Each run's model on its own decoded images, timed one after another on this machine."
    timed = {name: (cost, scores[name]["accuracy"]) for name, cost in costs.items() if cost}
    return [Table("Cost", ["", "Milliseconds a cell"], rows, note), *([plots.cost(timed)] if timed else [])]


def _methods(entrants: Mapping[str, Entrant], methods: Mapping[str, list[str]]) -> str:
    """A paragraph for each method."""
    paragraphs = []
    for name, names in methods.items():
        if run := entrants[names[0]].run:
            repeated = f" This was done under {len(names)} seeds, whose answers were pooled for the paired tests."
            paragraphs.append(f"{name}: {methods_text.of_run(run)}" + repeated * (len(names) > 1))
        else:
            paragraphs.append(f"{name}: Predictions for the same test images were made by another program.")
    return "\n\n".join(paragraphs)
