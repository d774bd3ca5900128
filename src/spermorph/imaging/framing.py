"""Cutting a cell out of a field as a model's training crops were cut, with its tail where they had tails."""

import cmath
from dataclasses import dataclass, replace

import numpy as np

from spermorph.imaging.decode import Image
from spermorph.imaging.heads import Head, find_head
from spermorph.imaging.tails import MARGIN, trace_tail

_SHORTEST_JUDGED_TAIL = 4


@dataclass(frozen=True)
class Frame:
    """`head` is in the crop's pixels. `tail_cut` is set where too little of a needed tail lies in the field."""

    crop: Image
    head: Head
    tail_cut: bool = False


def frame(field: Image, head: Head, head_lengths: float, tails: bool, room: float = MARGIN) -> Frame:
    """A square `head_lengths` wide about the head or, with `tails`, the whole cell with `room` about it."""
    # Training crops go through the crop's head finder, so the model gets that finder's idea of this head too.
    seen = _head_near(field, head.x, head.y, head.length)
    if seen and 0.75 < seen.length / head.length < 1.25:
        head = seen
    points, margin, cut = np.array([complex(head.x, head.y)]), head_lengths * head.length / 2, False
    if tails:
        tail, leaves = trace_tail(field, points[0], head.length, head.angle)
        points = np.r_[points - head.length / 2 * cmath.exp(1j * head.angle), points, tail]
        margin = room * head.length
        cut = leaves and np.abs(np.diff(tail)).sum() < _SHORTEST_JUDGED_TAIL * head.length
    left, top = (max(0, round(along.min() - margin)) for along in (points.real, points.imag))
    crop = field[top : round(points.imag.max() + margin) + 1, left : round(points.real.max() + margin) + 1]
    return Frame(np.ascontiguousarray(crop), replace(head, x=head.x - left, y=head.y - top), bool(cut))


def _head_near(photograph: Image, x: float, y: float, length: float) -> Head | None:
    """What the crop's head finder sees in a window three heads wide, if that lies at the given place."""
    reach = max(8, round(1.5 * length))
    left, top = max(0, round(x) - reach), max(0, round(y) - reach)
    head = find_head(photograph[top : round(y) + reach, left : round(x) + reach])
    if head is None or np.hypot(head.x + left - x, head.y + top - y) > 0.5 * length:
        return None
    return Head(head.x + left, head.y + top, head.length, head.width, head.angle)
