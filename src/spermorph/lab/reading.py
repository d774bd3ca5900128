"""What the finder and a model make of one photograph, and how that is stored."""

import json
import random
from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from spermorph import taxonomy
from spermorph.imaging import decode
from spermorph.imaging.decode import Image
from spermorph.imaging.fields import BLANK, Search, find_cells, outline_at
from spermorph.imaging.framing import Frame, frame
from spermorph.imaging.heads import Head, find_head
from spermorph.imaging.outlines import Outlined, Shape
from spermorph.imaging.views import View, cut, cut_views
from spermorph.inference.manifest import Manifest
from spermorph.inference.model import Model, Views
from spermorph.lab import store
from spermorph.lab.records import Answer
from spermorph.parallel import batches

_TILE = View("head", 144, 2.7)
_NORMAL_RATIO = 1.5


@dataclass(frozen=True)
class NewCell:
    head: Head
    shape: Shape | None
    set_aside: str
    tile: bytes


@dataclass(frozen=True)
class Question:
    """A cell as a model is shown it."""

    views: Views
    tail_cut: bool
    shape: Shape | None


def new_cell(image: Image, head: Head, outlined: Outlined | None, set_aside: str = "") -> NewCell:
    tile = decode.encode(np.ascontiguousarray(np.rot90(cut(image, _TILE, head), -1)))
    return NewCell(head, outlined.shape if outlined else None, set_aside, tile)


def search_picture(image: Image, is_crop: bool) -> tuple[Search, list[NewCell]]:
    if is_crop:
        head = find_head(image)
        return (Search(), [new_cell(image, head, outline_at(image, head))]) if head else (Search(problem=BLANK), [])
    search = find_cells(image)
    return search, [new_cell(image, one.outlined.head, one.outlined, one.excluded) for one in search.cells]


def framed(model: Manifest, image: Image, is_crop: bool, head: Head) -> Frame:
    return Frame(image, head) if is_crop else frame(image, head, model.head_lengths, "tail" in model.assessed)


def question(model: Model, image: Image, is_crop: bool, head: Head, shape: Shape | None) -> Question:
    cell = framed(model.manifest, image, is_crop, head)
    return Question(cut_views(cell.crop, model.views, cell.head), cell.tail_cut, shape)


def ask(model: Model, questions: Sequence[Question]) -> list[tuple[Answer, str]]:
    """Each cell's answer, and as JSON its probabilities and votes."""
    found = []
    for batch in batches(questions, model.batch):
        answers = model.answer([asked.views for asked in batch])
        rows = model.predictions([""] * len(batch), answers)
        familiarity = answers.novelty.tolist(), model.centiles(answers).tolist(), model.nearest_stains(answers)
        for asked, row, strange, centile, stain in zip(batch, rows, *familiarity, strict=True):
            normal = row.probabilities.get(taxonomy.NORMAL, _ovalness(asked.shape))
            answer = Answer(row.label, row.probabilities[row.label], normal, strange, centile, stain, asked.tail_cut)
            found.append((answer, json.dumps({"probabilities": row.probabilities, **row.details})))
    return found


def _ovalness(shape: Shape | None) -> float:
    """Ranks the cells for a model that has no Normal class."""
    return shape.ellipticity / (1 + abs(shape.length / shape.width - _NORMAL_RATIO)) if shape else 0


def store_cell(db: store.Connection, field: int, cell: NewCell, added_by: int | None = None) -> int:
    shape = astuple(cell.shape) if cell.shape else (None,) * 5
    lot = random.SystemRandom().random()
    key = store.insert(db, "cells", None, field, *astuple(cell.head), *shape, cell.set_aside, added_by, lot)
    store.insert(db, "tiles", key, cell.tile)
    return key


def store_answer(db: store.Connection, cell: int, model: Model, answer: tuple[Answer, str]) -> None:
    store.insert(db, "answers", cell, model.manifest.checksum, *astuple(answer[0]), answer[1])
