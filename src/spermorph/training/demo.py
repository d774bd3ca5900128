"""`demo`: the whole path from images to predictions, on synthetic cells."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spermorph.data.synthetic.sets import synth
from spermorph.files import PathLike, require_vacant
from spermorph.inference.model import load_model
from spermorph.inference.rows import write_predictions
from spermorph.training.train import train


@dataclass(frozen=True)
class Demo:
    metrics: dict[str, Any]
    run: Path
    predictions: Path


def demo(out: PathLike, cells: int = 1800, **overrides: Any) -> Demo:
    """Draw a set, train on one split, evaluate, and classify new cells. Run again, it goes on where it stopped."""
    folder = Path(out)
    drawn, unseen = folder / "synthetic-cells", folder / "synthetic-new-cells"
    if not drawn.exists():
        require_vacant(folder)
        synth(drawn, cells)
    if not unseen.exists():
        synth(unseen, 36, seed=1)
    metrics = train(drawn, folder / "run", folds=1, overrides=overrides)
    model, predictions = load_model(folder / "run"), folder / "synthetic-predictions.csv"
    write_predictions(model, model.iter_predict(unseen), predictions)
    return Demo(metrics, folder / "run", predictions)
