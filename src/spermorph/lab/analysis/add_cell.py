"""Adding a cell that the finder missed."""

import math
import statistics

from spermorph.errors import SampleError
from spermorph.inference.model import Model
from spermorph.lab.analysis.classify import cell_input, classify
from spermorph.lab.analysis.finding import cell_at
from spermorph.lab.analysis.models import stored_model
from spermorph.lab.records import ChangeKind
from spermorph.lab.review.locking import checked_name
from spermorph.lab.sample import Sample
from spermorph.lab.store import cells, changes, fields, settings
from spermorph.segmentation.finder import load_finder

_USUAL_LENGTH = 60
"""A head's length in pixels, for a sample that has no cells to go by."""
_SAME_PLACE = 0.3
"""Two centres that are closer than this share of a head's width are one cell."""


def add_cell(sample: Sample, model: Model | None, field: int, x: float, y: float, who: str = "") -> tuple[int, int]:
    """Add the cell at a point, and return the change and the new cell. Without a model it is not ranked."""
    image = sample.photograph(field)
    with sample.reading() as db:
        length = fields.field(db, field).head_length
        if not length:
            lengths = [cell.head.length for cell in cells.cells(db) if not cell.set_aside]
            length = statistics.median(lengths or [_USUAL_LENGTH])
    if not (0 <= x < image.shape[1] and 0 <= y < image.shape[0]):
        raise SampleError("A cell can be added only inside a whole field.")
    cell = cell_at(load_finder(), image, x, y, length)
    classified = classify(model, [cell_input(model, image, False, cell.head, cell.measurements)]) if model else []
    with sample.changing() as db:
        photograph, search = fields.field(db, field), fields.searches(db)[field]
        if photograph.is_crop or photograph.removed:
            raise SampleError("A cell can be added only inside a whole field that belongs to the sample.")
        for other in cells.cells_of_search(db, search):
            distance = math.hypot(other.head.x - cell.head.x, other.head.y - cell.head.y)
            if distance < _SAME_PLACE * min(other.head.width, length):
                raise SampleError(f"That is cell {other.id}, which the sample already has.")
        change = changes.log(db, checked_name(who), ChangeKind.ADD, f"a cell in {photograph.name} at {x:.0f}, {y:.0f}")
        key = cells.add_cell(db, search, cell, change)
        if model:
            settings.add_model(db, stored_model(model, sample.path))
            classified[0].store(db, key)
        return change, key
