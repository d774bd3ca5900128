"""What the finder makes of a photograph, in the form that a sample stores."""

from dataclasses import dataclass, field

import numpy as np

from spermorph.imaging import decode
from spermorph.imaging.decode import Image
from spermorph.imaging.fields import BLANK, find_cells, head_near, outline_at
from spermorph.imaging.heads import Head, find_head
from spermorph.imaging.outlines import Outlined
from spermorph.imaging.views import View, cut
from spermorph.lab.records import NewCell

FINDER = "rules"
WHOLE_FIELD = 'a whole field, not one cell; turn off "each image is one cell"'

ROOMY_CROP = 7
"""A crop is searched for further cells if its shorter side is at least this many head lengths."""
MOST_CELLS_IN_A_CROP = 2
"""A crop often shows one neighbour. With more cells than this, a roomy picture is a whole field."""

_TILE = View("head", 144, 2.7)
_USUAL_RATIO = 1.5


@dataclass(frozen=True)
class Findings:
    """With a `problem`, there are no cells. Two copies of one field have `signature`s whose product is near 1."""

    cells: list[NewCell] = field(default_factory=list)
    problem: str = ""
    signature: bytes | None = None


def search_photograph(image: Image, is_crop: bool) -> Findings:
    if is_crop:
        return _search_crop(image)
    search = find_cells(image)
    cells = [_new_cell(image, one.outlined.head, one.outlined, one.excluded) for one in search.cells]
    signature = None if search.signature is None else search.signature.astype("<f4").tobytes()
    return Findings(cells, search.problem, signature)


def cell_at(image: Image, x: float, y: float, usual_length: float) -> NewCell:
    """The cell that a person pointed to. If no head is seen there, it gets a usual head and no measurements."""
    head = head_near(image, x, y, usual_length) or Head(x, y, usual_length, usual_length / _USUAL_RATIO, 0)
    outlined = outline_at(image, head)
    return _new_cell(image, outlined.head if outlined else head, outlined)


def _search_crop(image: Image) -> Findings:
    head = find_head(image)
    if head is None:
        return Findings(problem=BLANK)
    if min(image.shape[:2]) >= ROOMY_CROP * head.width * _USUAL_RATIO:
        field_search = search_photograph(image, is_crop=False)
        if sum(not cell.set_aside for cell in field_search.cells) > MOST_CELLS_IN_A_CROP:
            return Findings(problem=WHOLE_FIELD, signature=field_search.signature)
    return Findings([_new_cell(image, head, outline_at(image, head))])


def _new_cell(image: Image, head: Head, outlined: Outlined | None, set_aside: str = "") -> NewCell:
    tile = decode.encode(np.ascontiguousarray(np.rot90(cut(image, _TILE, head), -1)))
    if outlined is None:
        return NewCell(head, {}, {}, set_aside, tile)
    shape = outlined.shape
    measurements = {
        "length": shape.length,
        "width": shape.width,
        "area": shape.area,
        "ratio": shape.length / shape.width,
        "ellipticity": shape.ellipticity,
        "acrosome_share": shape.acrosome,
    }
    return NewCell(head, {"Head": [outlined.outline.astype(np.float32)]}, measurements, set_aside, tile)
