"""`demo`: the whole path from labelled images to a smear's report, on synthetic cells."""

import csv
import math
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spermorph.data.synthetic.sets import TRUTH, synth
from spermorph.files import PathLike, require_vacant
from spermorph.inference.model import load_model
from spermorph.inference.rows import write_predictions
from spermorph.lab.analysis.analyze import analyze
from spermorph.lab.report_files import report
from spermorph.lab.sample import open_sample
from spermorph.training.train import train

_FIELDS = 30


@dataclass(frozen=True)
class Demo:
    metrics: dict[str, Any]
    run: Path
    predictions: Path
    report: dict[str, Any]
    sample: Path


def demo(out: PathLike, cells: int = 1800, **overrides: Any) -> Demo:
    """Draw a set, train on one split, classify new cells and analyze a smear. Run again, it resumes."""
    folder = Path(out)
    drawn, unseen, smear = (folder / f"synthetic-{name}" for name in ("cells", "new-cells", "smear"))
    if not drawn.exists():
        require_vacant(folder)
    for path, crops, fields, seed in ((drawn, cells, 0, 0), (unseen, 36, 0, 1), (smear, 0, _FIELDS, 3)):
        if not path.exists():
            synth(path, crops, fields, seed)
    metrics = train(drawn, folder / "run", folds=1, overrides=overrides)
    model, predictions = load_model(folder / "run"), folder / "synthetic-predictions.csv"
    write_predictions(model, model.iter_predict(unseen), predictions)
    sample = folder / "samples" / "synthetic-sample"
    analyze(smear, sample, model)
    _enter_known_answer(sample, smear / TRUTH)
    return Demo(metrics, folder / "run", predictions, report(sample), sample)


def _enter_known_answer(path: Path, truth: Path) -> None:
    """A model this briefly trained is too imprecise for an automatic figure, so the demo stands in for the reviewer."""
    with truth.open(encoding="utf-8", newline="") as stream:
        rows = list(csv.DictReader(stream))
    sample = open_sample(path)
    scoring = sample.scoring()
    cells = defaultdict(list)
    for cell in scoring.unreviewed:
        name = scoring.contents.fields[cell.field].name
        gaps = {
            math.hypot(cell.head.x - int(r["x"]), cell.head.y - int(r["y"])): r["label"]
            for r in rows
            if r["field"] == name
        }
        cells[gaps[min(gaps)] if min(gaps) < cell.head.length else "NotSperm"].append(cell.id)
    for label, listed in cells.items():
        sample.review(listed, label, complete=label == "Normal", who="the synthetic smear's known answer")
