"""Adding a cell that the finder missed."""

import math
import statistics

from spermorph.errors import SampleError
from spermorph.imaging.fields import head_near, outline_at
from spermorph.imaging.heads import Head
from spermorph.inference.model import Model
from spermorph.lab import store
from spermorph.lab.reading import ask, new_cell, question, store_answer, store_cell
from spermorph.lab.sample import Sample, checked_name

_USUAL_LENGTH = 60


def add_cell(sample: Sample, model: Model | None, field: int, x: float, y: float, who: str = "") -> tuple[int, int]:
    """Returns the change and the new cell. Without a model the cell has no answer, and waits for its review."""
    image, contents = sample.photograph(field), sample.scoring().contents
    if contents.fields[field].is_crop or not (0 <= x < image.shape[1] and 0 <= y < image.shape[0]):
        raise SampleError("A cell can be added only inside a whole field.")
    length = statistics.median([cell.head.length for cell in contents.cells if not cell.set_aside] or [_USUAL_LENGTH])
    head = head_near(image, x, y, length) or Head(x, y, length, length / 1.5, 0)
    outlined = outline_at(image, head)
    cell = new_cell(image, outlined.head if outlined else head, outlined)
    answers = ask(model, [question(model, image, False, cell.head, cell.shape)]) if model else []
    with sample.writing() as db:
        for other in store.read_cells(db, field):
            if math.hypot(other.head.x - cell.head.x, other.head.y - cell.head.y) < 0.3 * min(other.head.width, length):
                raise SampleError(f"That is cell {other.id}, which the sample already has.")
        change = store.log(db, checked_name(who), "add", f"a cell in {contents.fields[field].name} at {x:.0f}, {y:.0f}")
        key = store_cell(db, field, cell, change)
        if model:
            store_answer(db, key, model, answers[0])
        return change, key
