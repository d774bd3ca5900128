"""Writing an evaluation as HTML, JSON and a CSV with a row per image."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from spermorph.ensemble.calibration import Floats, Indices
from spermorph.ensemble.familiarity import is_unfamiliar
from spermorph.errors import DataError
from spermorph.evaluation import metrics, plots, tables
from spermorph.evaluation.results import Results
from spermorph.files import write_bytes, write_csv, write_json, write_text
from spermorph.imaging.decode import encode, pixel_hash, shrunk
from spermorph.inference.model import review_reason
from spermorph.page import Picture, Table, data_address, percent, render

METRICS = "metrics.json"
REPORT = "report.html"
GALLERY = 24


def write_report(
    folder: Path,
    title: str,
    results: Results,
    novelty: Floats,
    review_below: float,
    hashes: Sequence[str],
    facts: Mapping[str, Any],
    sections: Sequence[Table | Picture] = (),
    class_title: str = "Classes",
) -> dict[str, Any]:
    """`facts` join the JSON, and must hold `notes` and `unreadable`. The JSON is written last, to mark the end."""
    items = [results.dataset.items[row] for row in results.rows]
    reviews = [review_reason(*cell, review_below) for cell in zip(results.confidence, novelty, strict=True)]
    stains = results.stains

    def described(cells: Indices) -> list[dict[str, Any]]:
        return [
            {
                "path": items[cell].path,
                "truth": results.classes[results.truth[cell]],
                "label": results.classes[results.labels[cell]],
                "confidence": float(results.confidence[cell]),
            }
            for cell in cells
        ]

    scores: dict[str, Any] = metrics.headline(results) | {
        "folds": metrics.fold_spread(results),
        "classes": metrics.per_class(results),
        "confusion": metrics.matrix_of(results).tolist(),
        "percent_normal": metrics.percent_normal(results),
        "stains": {
            stain: float(results.right[stains == stain].mean()) for stain in sorted(set(stains.tolist()) - {""})
        },
        "unfamiliar": float(np.mean([is_unfamiliar(cell) for cell in novelty])),
        "unsure": float(np.mean(results.confidence < review_below)),
        "likely_label_errors": described(metrics.likely_label_errors(results)),
        "tables": [asdict(section) for section in sections if isinstance(section, Table)],
        **facts,
    }
    shown = metrics.confident_mistakes(results)[:GALLERY]
    pictures = _thumbnails(folder / ".thumbnails", results, shown, hashes)
    by_stain = Table(
        "Stains", ["Stain", "Accuracy %"], [[name, percent(value)] for name, value in scores["stains"].items()]
    )
    figures = [plots.confusion(metrics.matrix_of(results), results.classes), plots.roc(results)]
    page = render(
        "evaluation.html",
        title=title,
        scores=scores,
        spread=tables.spread(results),
        sections=[
            tables.classes(class_title, scores["classes"]),
            *([by_stain] if len(by_stain.rows) > 1 else []),
            *figures,
            plots.calibration(results),
            plots.review(results),
            *sections,
        ],
        gallery=list(zip(described(shown), pictures, strict=True)),
    )
    write_text(folder / REPORT, page)
    header = ["path", "patient", "stain", "fold", "protocol", "truth", "label", "confidence", "review"]
    rows = (
        [
            item.path,
            item.patient,
            item.stain,
            fold,
            results.protocol,
            results.classes[truth],
            results.classes[label],
            shares[label],
            review,
            *shares,
        ]
        for item, fold, truth, label, review, shares in zip(
            items,
            results.folds.tolist(),
            results.truth,
            results.labels,
            reviews,
            results.probabilities.round(6).tolist(),
            strict=True,
        )
    )
    write_csv(folder / "predictions.csv", header + [f"p_{name}" for name in results.classes], rows)
    write_json(folder / METRICS, scores)
    return scores


def _thumbnails(cache: Path, results: Results, cells: Indices, hashes: Sequence[str]) -> list[str]:
    """Kept beside the report, so that it can be rebuilt when the data has moved. A picture that is gone is empty."""
    files = {row: cache / hashes[row] for row in results.rows[cells]}
    missing = results.dataset.subset(row for row, file in files.items() if not file.exists())
    try:
        for found in missing.map(lambda image: (pixel_hash(image), encode(shrunk(image, 200)))):
            if isinstance(found, tuple):
                write_bytes(cache / found[0], found[1])
    except DataError:
        pass  # The zip is gone; the page says so in each picture's place.
    return [data_address(file.read_bytes()) if file.exists() else "" for file in files.values()]
