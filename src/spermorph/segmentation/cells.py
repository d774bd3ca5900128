"""Putting heads and flagella together as cells, and saying which of them cannot be scored."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from spermorph.imaging import geometry
from spermorph.imaging.geometry import Outlines, Points, area_of, as_polygon, rescaled
from spermorph.imaging.heads import Head
from spermorph.imaging.light import Plane
from spermorph.segmentation.flagella import Flagellum, outline_flagellum
from spermorph.segmentation.flatten import FlatField
from spermorph.segmentation.heads import OutlinedHead
from spermorph.segmentation.measurements import measure_attachment, measure_flagellum, measure_head, place_of
from spermorph.segmentation.tracing import Start, trace_flagella
from spermorph.taxonomy import Exclusion

SURE_HEAD = 0.5
"""A head with this height of the centre map is good enough to stand for its field's dye and focus."""

PLAIN_HEAD = 0.85
"""Most real heads reach this height, and little else does."""

CERTAIN = 1.5
"""The confidence in a head that a person pointed at, which is above any that the network gives."""

_SURE_WITH_ACROSOME, _SURE_WITHOUT_ACROSOME = 0.25, 0.7
"""The heights of the centre map from which a head counts even with no tail. A lower one needs its own flagellum."""
_OTHER_HUE = 10
"""Under `PLAIN_HEAD`, a head's dye must lie within this many degrees of the usual one, as vectors of density."""
_PALEST = 0.55
"""What has less than this share of the usual head's optical density holds no nucleus: it is a droplet or a smudge."""
_SAME_HEAD = 0.6
"""Two outlines that share more than this of the smaller one are the same head."""
_HIDDEN = 0.3
"""A head that shares more than this of its area with another cell's cannot be judged."""
_EDGE_MARGIN = 0.9
"""An outline that comes within this many pixels of the edge, at the working scale, is cut by it."""
_PINHEAD_SIZE = 0.3
"""The diameter, in head lengths, of the circle that stands for a pinhead's head."""


@dataclass(frozen=True)
class FoundCell:
    """One cell, in the photograph's pixels.

    Attributes:
        head: The head's place, size and direction. A pinhead's is a small circle at the start of its midpiece.
        outlines: The polygons of each part that was found.
        measurements: By the names of `MEASUREMENTS`. A name is absent where its measurement could not be made.
        tail_cut: Whether the flagellum leaves the picture before it ends.
        excluded: The `Exclusion` for which the cell cannot be scored, or empty if it can.
    """

    head: Head
    outlines: Outlines
    measurements: dict[str, float]
    tail_cut: bool = False
    excluded: str = ""


def _shared_area(head: OutlinedHead, other: OutlinedHead) -> float:
    if (
        abs(head.centre - other.centre)
        > abs(head.outline - head.centre).max() + abs(other.outline - other.centre).max()
    ):
        return 0
    hulls = [cv2.convexHull(as_polygon(one.outline - head.centre).astype(np.float32)) for one in (head, other)]
    return cv2.intersectConvexConvex(hulls[0], hulls[1])[0]


def _neighbours(head: OutlinedHead, heads: Sequence[OutlinedHead], head_length: float) -> list[OutlinedHead]:
    return [other for other in heads if other is not head and abs(other.centre - head.centre) < 2 * head_length]


def distinct(heads: Sequence[OutlinedHead], head_length: float) -> list[OutlinedHead]:
    """Without the later ones of the outlines that show the same head."""
    kept: list[OutlinedHead] = []
    for head in heads:
        if not any(
            _shared_area(head, other) > _SAME_HEAD * min(area_of(head.outline), area_of(other.outline))
            for other in _neighbours(head, kept, head_length)
        ):
            kept.append(head)
    return kept


def _group_twins(heads: Sequence[OutlinedHead], head_length: float) -> list[list[OutlinedHead]]:
    """The heads of each cell. Two heads are one cell's if each one's close-up shows the other on its midpiece."""

    def claims(head: OutlinedHead, other: OutlinedHead) -> bool:
        return head.twin is not None and other.contains(head.twin)

    groups: dict[int, list[OutlinedHead]] = {}
    for head in heads:
        twins = [
            other for other in _neighbours(head, heads, head_length) if claims(head, other) and claims(other, head)
        ]
        first = next((other for other in twins if id(other) in groups), head)
        groups.setdefault(id(first), []).append(head)
    return list(groups.values())


def assemble_cells(maps: Plane, flat: FlatField, heads: Sequence[OutlinedHead], head_length: float) -> list[FoundCell]:
    """The cells of these heads, and the pinheads, from the top of the picture to its bottom."""
    heads, debris = _sort_by_dye(heads)
    groups = _group_twins(heads, head_length)
    headed, headless = trace_flagella(maps, flat, [_start(group[0], flat.zoom) for group in groups])
    cells = [FoundCell(place_of(head), _outlines([head], None), {}, excluded=Exclusion.DEBRIS) for head in debris]
    for group, trace in zip(groups, headed, strict=True):
        others = [other for other in _neighbours(group[0], heads, head_length) if other is not group[-1]]
        flagellum = outline_flagellum(maps, flat.zoom, trace) if trace else None
        flagellum = _with_gaps(
            flagellum, [head for head in heads if head is not group[0] and _is_sure(head)], head_length
        )
        cells.append(_cell(group, flagellum, others, flat, head_length))
    for trace in headless:
        if flagellum := outline_flagellum(maps, flat.zoom, trace):
            cells.append(_pinhead(flagellum, head_length))
    return sorted(cells, key=lambda cell: (cell.head.y, cell.head.x))


def _sort_by_dye(heads: Sequence[OutlinedHead]) -> tuple[list[OutlinedHead], list[OutlinedHead]]:
    """Those that are stained as the field's nuclei are, and the others, such as droplets of cytoplasm.

    The networks cannot judge this, since they must accept any dye and each sees little of the field.
    """
    typical = [one.dye for one in heads if one.confidence >= SURE_HEAD and one.acrosome and one.neck is not None]
    if not typical:
        return list(heads), []
    usual = np.median(typical, axis=0)

    def is_nucleus(head: OutlinedHead) -> bool:
        likeness = head.dye @ usual / np.linalg.norm(head.dye) / np.linalg.norm(usual)
        same_hue = head.confidence >= PLAIN_HEAD or likeness > math.cos(math.radians(_OTHER_HUE))
        return head.confidence == CERTAIN or bool(same_hue and head.dye.sum() >= _PALEST * usual.sum())

    return [head for head in heads if is_nucleus(head)], [head for head in heads if not is_nucleus(head)]


def _is_sure(head: OutlinedHead) -> bool:
    return head.confidence >= (_SURE_WITH_ACROSOME if head.acrosome else _SURE_WITHOUT_ACROSOME)


def _start(head: OutlinedHead, zoom: float) -> Start:
    if head.neck is not None:
        return Start(rescaled(head.neck, zoom), head.heading, sure=_is_sure(head))
    # A close-up can miss a faint or ragged neck. The tail may still be found at the head's base.
    place = place_of(head)
    backwards = cmath.exp(1j * place.angle)
    return Start(rescaled(head.centre + backwards * place.length / 2, zoom), backwards, sure=False)


def _with_gaps(flagellum: Flagellum | None, heads: Sequence[OutlinedHead], head_length: float) -> Flagellum | None:
    """A tail is measured through any head that it passes under, but is outlined only where it is seen."""
    if not flagellum or not heads:
        return flagellum
    centres = np.array([head.centre for head in heads])
    seen = []
    for tail in flagellum.tails:
        is_seen = np.ones(len(tail.line), bool)
        for point, head in np.argwhere(np.abs(tail.line[:, None] - centres) < head_length):
            is_seen[point] &= not heads[head].contains(tail.line[point])
        seen += tail.stretches(is_seen)
    return replace(flagellum, seen_tails=tuple(seen))


def _outlines(heads: Sequence[OutlinedHead], flagellum: Flagellum | None) -> Outlines:
    parts: dict[str, Sequence[Points]] = {
        geometry.ACROSOME: [outline for head in heads for outline in head.acrosome],
        geometry.NUCLEUS: [outline for head in heads for outline in head.nucleus],
        geometry.VACUOLE: [outline for head in heads for outline in head.vacuoles],
    }
    if flagellum:
        parts[geometry.MIDPIECE] = flagellum.midpiece.outlines()
        parts[geometry.TAIL] = [outline for tail in flagellum.seen_tails for outline in tail.outlines()]
        parts[geometry.CYTOPLASM] = flagellum.cytoplasm
    return {part: list(map(as_polygon, outlines)) for part, outlines in parts.items() if outlines}


def _cell(
    heads: Sequence[OutlinedHead],
    flagellum: Flagellum | None,
    others: Sequence[OutlinedHead],
    flat: FlatField,
    head_length: float,
) -> FoundCell:
    head, place = heads[0], place_of(heads[0])
    whole = all(flat.shows(rescaled(one.outline, flat.zoom), _EDGE_MARGIN).all() for one in heads)
    measurements = measure_head(head, place) | {"heads": len(heads)} if whole else {}
    if flagellum:
        measurements |= measure_flagellum(flagellum, head_length) | (
            measure_attachment(flagellum, place) if whole else {}
        )
        cut = flagellum.cut
    else:
        # A head whose base is at the edge may well have a tail beyond it.
        behind_base = head.centre + 0.5 * (place.length + head_length) * cmath.exp(1j * place.angle)
        cut = not flat.shows(np.array([rescaled(behind_base, flat.zoom)]))[0]
    excluded = ""
    if not _is_sure(head) and not flagellum:
        excluded = Exclusion.DEBRIS
    elif not whole:
        excluded = Exclusion.EDGE
    elif any(
        _shared_area(head, one) > _HIDDEN * area_of(head.outline) for one in others if one.confidence >= SURE_HEAD
    ):
        excluded = Exclusion.OVERLAP
    elif not flagellum and head.neck is None and not (cut and head.acrosome):
        excluded = Exclusion.LOOSE_HEAD
    return FoundCell(place, _outlines(heads, flagellum), measurements, bool(cut), excluded)


def _pinhead(flagellum: Flagellum, head_length: float) -> FoundCell:
    line, size = flagellum.midpiece.line, _PINHEAD_SIZE * head_length
    place = Head(float(line[0].real), float(line[0].imag), size, size, cmath.phase(line[-1] - line[0]))
    measurements = measure_flagellum(flagellum, head_length) | {"heads": 0}
    return FoundCell(place, _outlines([], flagellum), measurements, flagellum.cut, Exclusion.PINHEAD)
