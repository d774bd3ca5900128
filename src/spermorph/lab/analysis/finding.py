"""What the finder makes of a photograph, in the form that a sample stores."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spermorph import who
from spermorph.imaging import decode
from spermorph.imaging.decode import Image
from spermorph.imaging.heads import Head, find_head
from spermorph.imaging.views import View, cut
from spermorph.lab.records import NewCell, Search
from spermorph.lab.store import cells, fields
from spermorph.lab.store.database import Connection
from spermorph.segmentation import refusal
from spermorph.segmentation.cells import FoundCell
from spermorph.segmentation.finder import FieldResult, Finder

WHOLE_FIELD = "a whole field, not one cell; put that right under Repair, or with spermorph sample --set crops=no"

ROOMY_CROP = 7
"""A crop is searched for further cells if its shorter side is at least this many head lengths."""
MOST_CELLS_IN_A_CROP = 2
"""A crop often shows one neighbour. With more cells than this, a roomy picture is a whole field."""

_LARGEST_UNSTAINED_CROP = 256
"""In pixels a side. A model may be trained on crops of unstained heads, but a larger such picture is a wet field."""
_TILE = View("head", 144, 2.7)


def search_photograph(finder: Finder, image: Image, is_crop: bool, head_length: float | None) -> Search:
    """Find the cells of a photograph. `head_length` is that of the sample's usual head in pixels, if it is known."""
    if is_crop:
        found, head_length = _in_crop(finder, image), None
    else:
        found, own = finder.find_in_sample(image, head_length)
        head_length = own or head_length
    stored = [_new_cell(image, cell) for cell in found.cells]
    return Search(finder.identity, is_crop, head_length if stored else None, found.problem, stored)


def cell_at(finder: Finder, image: Image, x: float, y: float, head_length: float) -> NewCell:
    """The cell that a person pointed to. If no head is seen there, it gets a usual head and no measurements."""
    cell = finder.outline_at(image, x, y, head_length)
    if cell is None:
        return _new_cell(image, FoundCell(Head(x, y, head_length, head_length / who.NORMAL_HEAD_RATIO, 0), {}, {}))
    return _new_cell(image, replace(cell, excluded=""))


def store_search(db: Connection, field: int, search: Search) -> tuple[int, Sequence[int]]:
    """Store a search with its cells, and return its number and theirs."""
    key = fields.add_search(db, field, search)
    return key, [cells.add_cell(db, key, cell) for cell in search.cells]


def _in_crop(finder: Finder, image: Image) -> FieldResult:
    """Someone chose this cell and cut it out, often without its tail, so it is theirs or a model's to exclude."""
    found = finder.find_in_crop(image)
    if found.cells:
        cell = replace(found.cells[0], excluded="")
    elif stained := find_head(image):
        cell = FoundCell(stained, {}, {})
    else:
        return found
    if min(image.shape[:2]) >= ROOMY_CROP * cell.head.length or not found.cells:
        as_field = finder.find(image)
        if sum(not other.excluded for other in as_field.cells) > MOST_CELLS_IN_A_CROP:
            return FieldResult(problem=WHOLE_FIELD)
        if as_field.problem in (refusal.DARK, refusal.UNSTAINED) and min(image.shape[:2]) > _LARGEST_UNSTAINED_CROP:
            return as_field
    return FieldResult((cell,))


def _new_cell(image: Image, cell: FoundCell) -> NewCell:
    tile = decode.encode(np.ascontiguousarray(np.rot90(cut(image, _TILE, cell.head), -1)))
    return NewCell(cell.head, cell.outlines, cell.measurements, cell.tail_cut, cell.excluded, tile)
