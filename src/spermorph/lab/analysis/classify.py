"""Showing cells to a model, and storing what it says."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from spermorph import taxonomy, who
from spermorph.imaging.decode import Image
from spermorph.imaging.framing import Frame, frame
from spermorph.imaging.heads import Head, find_head
from spermorph.inference.manifest import Manifest
from spermorph.inference.model import Cell, Model
from spermorph.lab.records import CellPrediction
from spermorph.lab.store import cells
from spermorph.lab.store.database import Connection
from spermorph.parallel import batches


@dataclass(frozen=True)
class CellInput:
    """A cell as a model is shown it. `ovalness` ranks the cells for a model that has no Normal class."""

    prepared: Cell
    tail_cut: bool
    ovalness: float


@dataclass(frozen=True)
class Classified:
    """What the model of this checksum says of a cell. `details` has its probabilities and votes."""

    model: str
    prediction: CellPrediction
    details: dict[str, Any]

    def store(self, db: Connection, cell: int) -> None:
        cells.add_prediction(db, cell, self.model, self.prediction, self.details)


def framed(model: Manifest, image: Image, is_crop: bool, head: Head) -> Frame:
    """Cut a cell out as the model's training crops were cut."""
    if is_crop:
        # The model's training crops were aligned by this head finder, so its views must be too.
        return Frame(image, find_head(image) or head)
    return frame(image, head, model.head_lengths, "tail" in model.assessed)


def cell_input(model: Model, image: Image, is_crop: bool, head: Head, measurements: Mapping[str, float]) -> CellInput:
    cell = framed(model.manifest, image, is_crop, head)
    ovalness = measurements.get("ellipticity", 0) / (1 + abs(measurements.get("ratio", 0) - who.NORMAL_HEAD_RATIO))
    return CellInput(model.prepare(cell.crop, cell.head), cell.tail_cut, ovalness)


def classify(model: Model, inputs: Sequence[CellInput]) -> list[Classified]:
    classified = []
    for batch in batches(inputs, model.batch):
        answers = model.answer([cell.prepared for cell in batch])
        rows = model.predictions([""] * len(batch), answers)
        centiles, stains = model.centiles(answers), model.nearest_stains(answers)
        for index, (cell, row) in enumerate(zip(batch, rows, strict=True)):
            prediction = CellPrediction(
                label=row.label,
                confidence=row.probabilities[row.label],
                normal=row.probabilities.get(taxonomy.NORMAL, cell.ovalness),
                novelty=float(answers.novelty[index]),
                centile=float(centiles[index]),
                stain=stains[index],
                tail_cut=cell.tail_cut,
            )
            details = {"probabilities": row.probabilities, **row.details}
            classified.append(Classified(model.manifest.checksum, prediction, details))
    return classified
