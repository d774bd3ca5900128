"""Writing an evaluation as HTML, JSON, a CSV with a row per image, and files for a paper."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from spermorph.ensemble.familiarity import is_unfamiliar
from spermorph.errors import DataError
from spermorph.evaluation import annotators, metrics, plots, tables
from spermorph.evaluation.paper import write_for_a_paper
from spermorph.evaluation.plots import Plot
from spermorph.evaluation.results import Results
from spermorph.files import write_bytes, write_csv, write_json, write_text
from spermorph.imaging.decode import encode, pixel_hash, shrunk
from spermorph.inference.model import review_reason
from spermorph.labels import Floats, Indices
from spermorph.page import Table, data_address, render

METRICS = "metrics.json"
REPORT = "report.html"
PREDICTIONS = "predictions.csv"
GALLERY = 24

Section = Table | Plot


@dataclass(frozen=True)
class Evaluation:
    """What a report is made of.

    Attributes:
        novelty: For each scored image, how unlike the training images it is.
        hashes: Of the pixels of each image of the dataset.
        facts: They join the JSON, and must hold `notes` and `unreadable`.
        sections: What this kind of run adds to the usual tables and figures.
    """

    title: str
    methods: str
    results: Results
    novelty: Floats
    review_below: float
    hashes: Sequence[str]
    facts: Mapping[str, Any]
    sections: Sequence[Section] = field(default_factory=list)
    class_title: str = "Classes"


def write_report(folder: Path, evaluation: Evaluation) -> dict[str, Any]:
    """Returns the metrics. Their file is written last, to mark the end."""
    results, scores = evaluation.results, _scores(evaluation)
    sections = [*_usual_tables(scores, evaluation.class_title), *_usual_plots(results), *evaluation.sections]
    shown = metrics.confident_mistakes(results)[:GALLERY]
    pictures = _thumbnails(folder / ".thumbnails", results, shown, evaluation.hashes)
    page = render(
        "evaluation.html",
        title=evaluation.title,
        scores=scores,
        spread=tables.spread(results),
        sections=sections,
        gallery=list(zip(_described(results, shown), pictures, strict=True)),
    )
    write_text(folder / REPORT, page)
    write_for_a_paper(folder, sections, evaluation.methods, caveat([scores]))
    _write_predictions(folder / PREDICTIONS, evaluation)
    write_json(folder / METRICS, scores)
    return scores


def caveat(headlines: Sequence[Mapping[str, Any]]) -> str:
    """What a reader of any one table or figure must know."""
    said = {
        "The images are synthetic.": any(of["synthetic"] for of in headlines),
        "Tuned on the reported folds.": any(of["protocol"] == "paper" for of in headlines),
    }
    return " ".join(sentence for sentence, applies in said.items() if applies)


def _scores(evaluation: Evaluation) -> dict[str, Any]:
    results, stains = evaluation.results, evaluation.results.stains
    by_stain = {stain: metrics.brief(results[stains == stain]) for stain in sorted(set(stains.tolist()) - {""})}
    return metrics.headline(results) | {
        "folds": metrics.fold_spread(results),
        "classes": metrics.per_class(results),
        "confusion": None if results.scheme.several else metrics.matrix_of(results).tolist(),
        "percent_normal": None if results.scheme.several else metrics.percent_normal(results),
        "stains": {stain: of["accuracy"] for stain, of in by_stain.items()},
        "by_stain": by_stain,
        "annotators": annotators.annotator_agreement(results.dataset),
        "by_agreement": annotators.scores_by_agreement(results),
        "unfamiliar": float(np.mean([is_unfamiliar(cell) for cell in evaluation.novelty])),
        "unsure": float(np.mean(results.confidence < evaluation.review_below)),
        "likely_label_errors": _described(results, metrics.likely_label_errors(results)),
        "tables": [asdict(section) for section in evaluation.sections if isinstance(section, Table)],
        "methods": evaluation.methods,
        **evaluation.facts,
    }


def _usual_tables(scores: Mapping[str, Any], class_title: str) -> list[Table]:
    if scores["labels"]:
        note = (
            f"{tables.ALL_LABELS_RIGHT} A label's row takes yes and no as two classes. The last row's other scores "
            "are means over the labels, and its macro-F1 counts each label's yes alone."
        )
        found = [tables.headlines("Scores", scores["labels"] | {"All labels together": scores}, note)]
    else:
        found = [tables.headlines("Scores", {"All test images": scores})]
    found.append(tables.classes("Labels" if scores["labels"] else class_title, scores["classes"]))
    if len(scores["by_stain"]) > 1:
        found.append(tables.subsets("Stains", "Stain", scores["by_stain"]))
    if scores["by_agreement"]:
        note = "How many of an image's annotators gave it the label that it is scored against."
        found.append(tables.subsets("Scores by agreement", "Annotators", scores["by_agreement"], note))
    if scores["annotators"] and scores["annotators"]["pairs"]:
        found.append(annotators.agreement_table(scores["annotators"]))
    return found


def _usual_plots(results: Results) -> list[Plot]:
    confusion = [] if results.scheme.several else [plots.confusion(metrics.matrix_of(results), results.classes)]
    return [
        *confusion,
        plots.roc(results),
        plots.precision_recall(results),
        plots.calibration(results),
        plots.review(results),
    ]


def _described(results: Results, cells: Indices) -> list[dict[str, Any]]:
    return [
        {
            "path": results.dataset.items[results.rows[cell]].path,
            "truth": results.scheme.name(results.truth[cell]),
            "label": results.scheme.name(results.labels[cell]),
            "confidence": float(results.confidence[cell]),
        }
        for cell in cells
    ]


def _write_predictions(path: Path, evaluation: Evaluation) -> None:
    results, name = evaluation.results, evaluation.results.scheme.name
    shares, confidence = results.probabilities.round(6).tolist(), results.confidence.round(6).tolist()

    def row(cell: int) -> list[object]:
        item = results.dataset.items[results.rows[cell]]
        review = review_reason(results.confidence[cell], evaluation.novelty[cell], evaluation.review_below)
        where = [item.path, item.patient, item.stain, str(results.folds[cell]), results.protocol]
        return [*where, name(results.truth[cell]), name(results.labels[cell]), confidence[cell], review, *shares[cell]]

    header = ["path", "patient", "stain", "fold", "protocol", "truth", "label", "confidence", "review"]
    write_csv(path, header + [f"p_{label}" for label in results.classes], map(row, range(len(results.rows))))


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
