"""The maps that each network should give for a picture whose cells are known."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from spermorph.data.synthetic.cells import Cell
from spermorph.imaging import geometry
from spermorph.imaging.geometry import Outlines, Points, as_points, centroid_of, coverage, resampled, splat, tangents
from spermorph.imaging.light import Plane
from spermorph.segmentation.maps import CloseUpMap, FieldMap, encode_size

_CENTRE_SIGMA = 0.13
"""The width of the peak at a head's centre, as a share of its length. The other widths are in pixels."""
_END_SIGMA = 3.0
_RIDGE_SIGMA = 0.9


@dataclass(frozen=True)
class KnownCell:
    """A drawn cell, or one that a person outlined. `lines` are the flagella from neck to tip, if they are known."""

    heads: list[Points]
    parts: dict[str, list[Points]]
    neck: complex | None
    lines: list[Points]

    def moved(self, turn: complex, shift: complex) -> "KnownCell":
        return KnownCell(
            [head * turn + shift for head in self.heads],
            {part: [outline * turn + shift for outline in outlines] for part, outlines in self.parts.items()},
            None if self.neck is None else self.neck * turn + shift,
            [line * turn + shift for line in self.lines],
        )


def parts_of(outlines: Outlines) -> dict[str, list[Points]]:
    return {part: list(map(as_points, outlines.get(part, []))) for part in geometry.PARTS}


def known_from_drawing(cell: Cell) -> KnownCell:
    heads, parts = [head.outline for head in cell.heads], parts_of(cell.outlines())
    if not cell.midpiece:
        return KnownCell(heads, parts, None, [])
    lines = [np.concatenate([cell.midpiece.line, tail.line[1:]]) for tail in cell.tails]
    return KnownCell(heads, parts, complex(cell.midpiece.line[0]), lines)


def length_of(head: Points) -> float:
    """The greatest distance across an outline."""
    corners = head[:: max(1, len(head) // 36)]
    return float(np.abs(corners[:, None] - corners).max())


def _raise_peak(plane: Plane, at: complex, sigma: float) -> Any:
    """Raise a Gaussian peak in a plane, and give the rows and columns of its top."""
    box, top = (
        tuple(slice(max(0, round(middle - reach)), max(0, round(middle + reach) + 1)) for middle in (at.imag, at.real))
        for reach in (3 * sigma, 2 * sigma)
    )
    ys, xs = np.arange(plane.shape[0])[box[0], None], np.arange(plane.shape[1])[box[1]]
    plane[box] = np.maximum(plane[box], 255 * np.exp(-((xs - at.real) ** 2 + (ys - at.imag) ** 2) / (2 * sigma**2)))
    return top


def _ridges(lines: Sequence[Points], shape: tuple[int, int]) -> tuple[Plane, Plane, Plane]:
    """The ridge, cosine and sine maps. Where tails cross, their directions cancel."""
    spacing = 0.7
    dense = [resampled(line, spacing) for line in lines]
    points, doubled = np.concatenate(dense), np.concatenate([tangents(line) ** 2 for line in dense])
    ridge, cosine, sine = (
        cv2.GaussianBlur(splat(points, amounts, shape), (0, 0), _RIDGE_SIGMA)
        for amounts in (np.ones(len(points)), doubled.real, doubled.imag)
    )
    crest = ridge * spacing * np.sqrt(2 * np.pi) * _RIDGE_SIGMA * 1.1
    return 255 * np.minimum(crest, 1), 127.5 + 127 * cosine / (ridge + 1e-4), 127.5 + 127 * sine / (ridge + 1e-4)


def field_targets(cells: Sequence[KnownCell], shape: tuple[int, int]) -> Plane:
    maps = np.zeros((len(FieldMap), *shape), np.uint8)

    def covered(*parts: str) -> Plane:
        return coverage([outline for cell in cells for part in parts for outline in cell.parts[part]], shape)

    maps[FieldMap.FLAGELLUM] = covered(geometry.MIDPIECE, geometry.TAIL)
    maps[FieldMap.MIDPIECE] = covered(geometry.MIDPIECE)
    maps[FieldMap.CYTOPLASM] = covered(geometry.CYTOPLASM)
    if lines := [line for cell in cells for line in cell.lines]:
        maps[FieldMap.RIDGE], maps[FieldMap.COSINE], maps[FieldMap.SINE] = _ridges(lines, shape)
    for line in lines:
        _raise_peak(maps[FieldMap.TIP], line[-1], _END_SIGMA)
    for cell in cells:
        for head in cell.heads:
            length = length_of(head)
            top = _raise_peak(maps[FieldMap.CENTRE], centroid_of(head), _CENTRE_SIGMA * length)
            maps[FieldMap.SIZE][top] = round(255 * encode_size(length))
        if not cell.heads and cell.neck is not None:
            _raise_peak(maps[FieldMap.BARE_NECK], cell.neck, _END_SIGMA)
    return maps


def close_up_targets(cell: KnownCell | None, shape: tuple[int, int]) -> Plane:
    """The maps for a cell's first head. With no cell they are empty."""
    maps = np.zeros((len(CloseUpMap), *shape), np.uint8)
    if cell:
        head = maps[CloseUpMap.HEAD] = coverage(cell.heads[:1], shape, finer=8)
        maps[CloseUpMap.ACROSOME] = np.minimum(coverage(cell.parts[geometry.ACROSOME], shape), head)
        maps[CloseUpMap.VACUOLE] = np.minimum(coverage(cell.parts[geometry.VACUOLE], shape), head)
        maps[CloseUpMap.MIDPIECE] = np.minimum(coverage(cell.parts[geometry.MIDPIECE], shape), 255 - head)
        maps[CloseUpMap.TWIN] = coverage(cell.heads[1:], shape)
        if cell.neck is not None:
            _raise_peak(maps[CloseUpMap.NECK], cell.neck, _END_SIGMA)
    return maps
