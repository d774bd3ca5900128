"""Which of two photographs shows a cell better."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from spermorph.imaging.decode import Image
from spermorph.imaging.heads import Head

_TAIL_LENGTH = 11
"""Head lengths from a head's centre to the end of a normal tail. More room than this is no better."""

_MORE_ROOM = 1.0
"""Head lengths. A smaller gain in room is a retake's drift, and leaves the choice to focus."""

_SHARPER = 1.1
"""A view must be this many times as sharp to replace another, since noise and compression alone move it a little."""

_HEAD_PIXELS = 32
"""Sharpness is measured at the size at which the head is this long."""

_WINDOW = 1.5
"""Head lengths. The side of the square around a head in which sharpness is measured."""


@dataclass(frozen=True)
class CellView:
    """How well one photograph shows a cell.

    `tail_room` is the distance in head lengths from the head to the edge, in the tail's direction. `sharpness` has no
    unit, and compares only views of one cell.
    """

    head_cut: bool
    tail_room: float
    sharpness: float


def view_of(head: Head, size: tuple[int, int], picture: Image, head_cut: bool) -> CellView:
    """Measure a view of a head in a photograph of that width and height.

    `picture` is the photograph or a smaller copy; give the same kind for both views of a cell. `head_cut` is the
    finder's word on whether the edge, or an eyepiece's rim, cuts the head.
    """
    return CellView(head_cut, _tail_room(head, size), _sharpness(head.scaled(picture.shape[1] / size[0]), picture))


def is_better(new: CellView, kept: CellView) -> bool:
    """Whether a new view should replace the kept one: a whole head counts first, then room for the tail, then focus.

    Between views that are much alike the kept one stays, because someone may have reviewed it.
    """
    if new.head_cut != kept.head_cut:
        return kept.head_cut
    if abs(new.tail_room - kept.tail_room) > _MORE_ROOM:
        return new.tail_room > kept.tail_room
    return new.sharpness > _SHARPER * kept.sharpness


def _tail_room(head: Head, size: tuple[int, int]) -> float:
    steps = math.cos(head.angle), math.sin(head.angle)
    to_edges = [
        ((side if step > 0 else 0) - start) / step
        for start, step, side in zip((head.x, head.y), steps, size, strict=True)
        if step
    ]
    return min(min(to_edges) / head.length, _TAIL_LENGTH)


def _sharpness(head: Head, picture: Image) -> float:
    """The head's fine detail over its coarse detail, which neither exposure nor stain changes."""
    side = round(_WINDOW * _HEAD_PIXELS)
    reach = max(1, round(_WINDOW * head.length))
    around = cv2.resize(
        cv2.getRectSubPix(picture, (reach, reach), (head.x, head.y)), (side, side), interpolation=cv2.INTER_AREA
    )
    grey = cv2.cvtColor(around, cv2.COLOR_RGB2GRAY).astype(np.float32)
    fine, middling, coarse = (cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in (0.7, 1.4, 4))
    return cv2.norm(fine, middling) / max(cv2.norm(middling, coarse), 1e-6)
