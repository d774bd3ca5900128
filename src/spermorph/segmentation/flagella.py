"""From a traced centre line to the outlines of midpiece, tail and excess cytoplasm."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter

from spermorph.imaging.geometry import (
    Points,
    Ribbon,
    arc_lengths,
    area_of,
    as_points,
    resampled,
    rescaled,
    sample,
    tangents,
)
from spermorph.imaging.light import Plane
from spermorph.segmentation.maps import HEAD_LENGTH, FieldMap
from spermorph.segmentation.tracing import Trace

_SPACING = 2.0
"""The distance between the points of a centre line, at the working scale."""
_SHORTEST = 0.25 * HEAD_LENGTH
_MIDPIECE_LENGTHS = (0.5 * HEAD_LENGTH, 2.0 * HEAD_LENGTH)
_WIDEST = 0.6 * HEAD_LENGTH
_THINNEST = 0.04 * HEAD_LENGTH
_SMALLEST_DROP = 0.04 * HEAD_LENGTH**2


@dataclass(frozen=True)
class Flagellum:
    """In the photograph's pixels. There are no `tails` where the line stops, or is cut, within the midpiece.

    `seen_tails` are the stretches of the tails that no head hides.
    """

    midpiece: Ribbon
    tails: tuple[Ribbon, ...]
    seen_tails: tuple[Ribbon, ...]
    cytoplasm: tuple[Points, ...]
    cut: bool


def outline_flagellum(maps: Plane, zoom: float, trace: Trace) -> Flagellum | None:
    """None where the trace is too short to be a flagellum. The maps are of a photograph resized by `zoom`."""
    if arc_lengths(trace.line)[-1] < _SHORTEST:
        return None
    line = _centred(maps, trace.line)
    joint = _end_of_midpiece(maps, line)
    midpiece = Ribbon(line[: joint + 1], _widths(maps, line[: joint + 1], 3))
    tail_lines = [line[joint:], *([] if trace.second_line is None else [_centred(maps, trace.second_line)[joint:]])]
    shift = rescaled(0j, 1 / zoom)
    tails = tuple(Ribbon(tail, _widths(maps, tail, 21)).moved(1 / zoom, shift) for tail in tail_lines if len(tail) > 2)
    return Flagellum(
        midpiece.moved(1 / zoom, shift),
        tails,
        tails,
        tuple(drop / zoom + shift for drop in _drops(maps, midpiece.line)),
        trace.cut,
    )


def _centred(maps: Plane, path: Points) -> Points:
    """A path's straight steps as a smooth line on the ridge."""
    line, across = resampled(path, _SPACING), np.linspace(-2, 2, 9)
    sideways = 1j * tangents(line)
    heights = sample(maps[FieldMap.RIDGE], line[:, None] + sideways[:, None] * across) ** 2
    # The constant keeps the line where it is when no ridge is near.
    offsets = (heights * across).sum(axis=1) / (heights.sum(axis=1) + 50**2)
    smooth = gaussian_filter1d(line + sideways * offsets, 1, mode="nearest")
    return resampled(np.r_[line[0], smooth[1:-1], line[-1]], _SPACING)


def _end_of_midpiece(maps: Plane, line: Points) -> int:
    """The point that best parts the line into a midpiece before it and a tail after it."""
    shortest, longest = (min(round(length / _SPACING), len(line) - 1) for length in _MIDPIECE_LENGTHS)
    midpiece, flagellum = (sample(maps[name], line[: longest + 1]) for name in (FieldMap.MIDPIECE, FieldMap.FLAGELLUM))
    return shortest + int(np.cumsum(midpiece - flagellum / 2)[shortest:].argmax())


def _widths(maps: Plane, line: Points, window: int) -> Any:
    """The flagellum map's width across each point, as a running median that passes over crossings."""
    step = 0.5
    outwards = 1j * tangents(line)[:, None] * np.arange(step / 2, _WIDEST / 2, step)
    sides = sample(maps[FieldMap.FLAGELLUM], line[:, None] + np.array([outwards, -outwards])) / 255
    # Once the map has fallen, what rises further out is a neighbour.
    halves = np.minimum.accumulate(sides, axis=2).sum(axis=2) * step
    widths = np.minimum(halves.sum(axis=0), 2.6 * halves.min(axis=0)) / np.maximum(sides[:, :, 0].mean(axis=0), 0.5)
    return np.maximum(median_filter(widths, window, mode="mirror"), _THINNEST)


def _drops(maps: Plane, midpiece: Points) -> list[Points]:
    """The patches of the cytoplasm map through which a midpiece runs."""
    left, top = (max(0, int(along.min()) - HEAD_LENGTH) for along in (midpiece.real, midpiece.imag))
    right, bottom = (int(along.max()) + HEAD_LENGTH for along in (midpiece.real, midpiece.imag))
    mask = (maps[FieldMap.CYTOPLASM, top:bottom, left:right] > 127).view(np.uint8)
    drops = []
    for contour in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=(left, top))[0]:
        crossed = sum(cv2.pointPolygonTest(contour, (point.real, point.imag), False) >= 0 for point in midpiece)
        if crossed > 2 and area_of(outline := as_points(contour[:, 0])) >= _SMALLEST_DROP:
            drops.append(outline)
    return drops
