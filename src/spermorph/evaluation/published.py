"""The papers' published accuracies, set beside a run's when its data is Hi-LabSpermMorpho."""

from collections.abc import Mapping

import numpy as np

from spermorph import taxonomy
from spermorph.data.dataset import Dataset
from spermorph.ensemble import methods
from spermorph.evaluation.metrics import baseline
from spermorph.evaluation.results import Results
from spermorph.page import Cell, Table, percent

STAINS = ("BesLab", "Histoplus", "GBL")
_IMAGES = (18_456, 18_260, 12_629)

# Each system's name here, if a recipe has it, and its accuracy in percent on each stain.
_PUBLISHED: dict[str, tuple[str, tuple[float | None, ...]]] = {
    "One EfficientNetV2 (the data set's paper)": ("m", (65.05, 67.42, 63.58)),
    "Fusion: SVM, attention and forest": ("svm+attention+forest@s+m+l", (67.36, None, None)),
    "Fusion: soft vote of S, M and L": ("s+m+l", (67.70, None, None)),
    "Two-stage": (methods.ROUTED["hard"], (69.43, 71.34, 68.41)),
    "Two-stage: best member per category": (methods.BEST_SPECIALISTS, (67.55, 69.61, 67.21)),
    "Two-stage: ensemble without splitting": (methods.UNSPLIT, (67.49, 69.37, 67.09)),
    "Two-stage: best single network": (methods.BEST_SINGLE, (66.20, 68.35, 66.39)),
    "Distillation across stains (Diagnostics 2026, 16(8), 1230)": ("", (70.94, 73.61, 71.63)),
}


def hi_lab_stains(dataset: Dataset) -> dict[str, int]:
    """Maps each stain of the data that is one of Hi-Lab's, by its name or else its image count, to its column."""
    if dataset.synthetic or set(dataset.classes) != set(taxonomy.CLASSES_18):
        return {}
    names, counts = np.unique([item.stain for item in dataset.items], return_counts=True)
    by_name = {stain.lower(): column for column, stain in enumerate(STAINS)}
    found = {}
    for name, count in zip(names.tolist(), counts.tolist(), strict=True):
        by_count = [column for column, images in enumerate(_IMAGES) if abs(count - images) <= 20]
        if name.lower() in by_name or by_count:
            found[name] = by_name[name.lower()] if name.lower() in by_name else by_count[0]
    return found


def beside_published(
    deployed: Results, offered: Mapping[str, Results], own_students: Results | None = None
) -> list[Table]:
    """`own_students` are the answers of a student for each stain, if the run has such."""
    stains = hi_lab_stains(deployed.dataset)
    if not stains:
        return []

    def row(title: str, published: tuple[float | None, ...], results: Results | None) -> list[Cell]:
        cells: list[Cell] = [title]
        for stain, column in stains.items():
            measured = results.right[results.stains == stain] if results else np.empty(0)
            cells += [
                f"{published[column]:.2f}" if published[column] else "–",
                percent(measured.mean() if len(measured) else None, 2),
            ]
        return cells

    rows = [row(title, published, offered.get(name)) for title, (name, published) in _PUBLISHED.items()]
    rows.append(row("This run's combination", (None,) * 3, deployed))
    if own_students:
        rows.append(row("This run's student for each stain", (None,) * 3, own_students))
    baselines = [percent(baseline(deployed[deployed.stains == stain]), 2) for stain in stains]
    rows.append(["Baseline", *(cell for measured in baselines for cell in ("–", measured))])
    return [
        Table(
            "Beside the published figures",
            [
                "Accuracy %",
                *(f"{STAINS[column]}, {kind}" for column in stains.values() for kind in ("published", "measured")),
            ],
            rows,
            "The data looks like Hi-LabSpermMorpho. The papers train on one stain at a time and tune on the folds "
            "that they report, which --set protocol=paper copies.",
        )
    ]
