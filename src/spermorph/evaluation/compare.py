"""`compare`: runs on the same folds, side by side."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from spermorph.errors import DataError, RunError
from spermorph.evaluation import metrics, plots, tables
from spermorph.evaluation.report import METRICS, REPORT
from spermorph.evaluation.results import Results, pooled
from spermorph.files import PathLike, require_outside_runs, write_json, write_text
from spermorph.inference.model import load_model
from spermorph.page import Picture, Table, render
from spermorph.runs import Run

_TIMED_IMAGES = 256
_TIMED_SECONDS = 2


def compare(runs: Sequence[PathLike], out: PathLike) -> dict[str, Any]:
    """Paired tests, rare-class recall, and accuracy against cost per cell. Writes a report to `out`."""
    paths = [Path(run).resolve() for run in runs]
    if len(set(paths)) < max(len(paths), 2):
        raise RunError("Give at least two different runs to compare.")
    require_outside_runs(Path(out))
    short = len({path.name for path in paths}) == len(paths)
    opened = {path.name if short else str(run): Run.open(run) for run, path in zip(runs, paths, strict=True)}
    (first, reference), *others = opened.items()
    for name, run in others:
        if run.design.folds_hash() != reference.design.folds_hash():
            raise RunError(
                f"The folds of {name} differ from those of {first}, so their scores cannot be paired. "
                "Train both on the same data with the same --folds and --seed."
            )
    named = {name: _aligned(run) for name, run in opened.items()}
    costs = {name: _milliseconds(run) for name, run in opened.items()}
    pairs = tables.paired_tests(named)
    sections: list[Table | Picture] = [
        tables.scores("Scores", named),
        tables.paired("Paired tests", pairs, named[first].unit),
        tables.rare_recall("Rare classes", named),
        Table(
            "Cost",
            ["", "Milliseconds a cell"],
            [
                [name, "not timed: its data has moved" if cost is None else f"{cost:.2f}"]
                for name, cost in costs.items()
            ],
            "Each run's model on its own decoded images, timed one after another on this machine.",
        ),
    ]
    if timed := {name: (cost, float(named[name].right.mean())) for name, cost in costs.items() if cost}:
        sections.append(plots.cost(timed))
    scores = {name: metrics.headline(named[name]) | {"milliseconds": costs[name]} for name in named}
    for name, results in named.items():
        recalls = metrics.per_class(results)
        scores[name]["rare_recall"] = {
            results.classes[i]: recalls[results.classes[i]]["recall"] for i in metrics.rare_classes(results)
        }
    write_text(
        Path(out) / REPORT, render("comparison.html", title="Comparison of runs", scores=scores, sections=sections)
    )
    comparison = {"runs": scores, "pairs": pairs}
    write_json(Path(out) / METRICS, comparison)
    return comparison


def _aligned(run: Run) -> Results:
    """Results in an order that does not depend on how the data was listed."""
    results = pooled(run)
    order = np.lexsort((results.truth, np.array(run.design.hashes)[results.rows], results.folds))
    per_image = ("rows", "truth", "labels", "probabilities", "folds", "groups", "rounds")
    return replace(results, **{name: getattr(results, name)[order] for name in per_image})


def _milliseconds(run: Run) -> float | None:
    model = load_model(run.finished(run.model))
    rows = np.random.default_rng(0).permutation(len(run.labels))[: _TIMED_IMAGES if model.lanes > 1 else 16]
    try:
        images = [image for image in run.dataset.subset(rows).map(lambda image: image) if isinstance(image, np.ndarray)]
    except DataError:
        return None
    if not images:
        return None
    model.predict(images)
    started, cells = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - started) < _TIMED_SECONDS and cells < 8 * len(images):
        cells += len(model.predict(images))
    return 1000 * elapsed / cells
