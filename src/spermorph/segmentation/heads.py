"""Finding heads in the field network's maps, and outlining each in a close-up."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from spermorph.imaging.decode import Image
from spermorph.imaging.geometry import (
    Points,
    arc_lengths,
    area_of,
    as_points,
    as_polygon,
    centroid_of,
    coverage,
    rescaled,
    sample,
)
from spermorph.imaging.light import Plane
from spermorph.segmentation.edges import refine_edge
from spermorph.segmentation.flatten import CloseUp, FlatField, cut_close_up
from spermorph.segmentation.maps import (
    BARE_GLASS,
    CLOSE_UP_HEAD_LENGTH,
    CLOSE_UP_SIDE,
    HEAD_LENGTH,
    CloseUpMap,
    FieldMap,
    decode_size,
)
from spermorph.segmentation.networks import Networks, peaks

FAINTEST_CENTRE = 0.15
"""A lower peak of the centre map is not looked at. Between this and a sure head lies what is listed as debris."""

_CORNERS = 64
_FINER = 3
"""Contours are taken from maps that are enlarged by this factor."""
_SMALLEST_HEAD = 0.06
"""A smaller outline, as a share of the close-up's squared head length, is a scrap and no head."""
_DOUBTFUL_LEVEL = 0.8
_SMALLEST_PART = 0.003
_VACUOLE_LEVEL = 0.45
_BLACK_LEVEL = 20
"""Added to each colour, so that one that is nearly black does not decide the hue."""
_NECK_LEVEL = 0.2
_MIDPIECE_REACH = 0.4
"""The midpiece's first direction is taken within this many head lengths of the neck."""


@dataclass(frozen=True)
class Candidate:
    """Where a head may be, in the photograph's pixels, and how sure the field network is of it, from 0 to 1."""

    centre: complex
    length: float
    confidence: float


@dataclass(frozen=True)
class OutlinedHead:
    """A head and its parts, in the photograph's pixels.

    `neck` is where its midpiece starts and `heading` is the direction in which that leaves, if it has one. `twin` is
    the place of a second head on the same midpiece. `blur` is the width of its edge in head lengths, and
    `dye` is the optical density of its nucleus in red, green and blue.
    """

    outline: Points
    centre: complex
    acrosome: list[Points]
    nucleus: list[Points]
    vacuoles: list[Points]
    neck: complex | None
    heading: complex
    twin: complex | None
    confidence: float
    blur: float
    dye: Any

    def contains(self, point: complex) -> bool:
        return cv2.pointPolygonTest(as_polygon(self.outline).astype(np.float32), (point.real, point.imag), False) >= 0


def find_candidates(maps: Plane, zoom: float) -> list[Candidate]:
    """The peaks of the centre map, surest first. The maps are of a photograph that was resized by `zoom`."""
    return [
        Candidate(
            rescaled(at, 1 / zoom), decode_size(maps[FieldMap.SIZE, int(at.imag), int(at.real)] / 255) / zoom, height
        )
        for at, height in peaks(maps[FieldMap.CENTRE], FAINTEST_CENTRE, HEAD_LENGTH // 6)
    ]


def outline_heads(
    networks: Networks, photograph: Image, flat: FlatField, candidates: Sequence[Candidate]
) -> list[OutlinedHead | None]:
    """Each candidate's head, or None where its close-up shows none."""
    glasses = [flat.background_at(rescaled(one.centre, flat.zoom)) for one in candidates]
    close_ups = [
        cut_close_up(photograph, one.centre, one.length, glass) for one, glass in zip(candidates, glasses, strict=True)
    ]
    maps = networks.close_up_maps([close_up.pixels for close_up in close_ups])
    return [_outlined(photograph, *each) for each in zip(candidates, close_ups, maps, glasses, strict=True)]


def _enlarged(plane: Plane) -> Plane:
    return cv2.resize(plane, None, fx=_FINER, fy=_FINER, interpolation=cv2.INTER_LINEAR)


def _contours(mask: Plane, smallest: float) -> list[Points]:
    """The outlines in an enlarged mask, in the close-up's pixels and largest first."""
    found = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    outlines = [rescaled(as_points(cv2.approxPolyDP(contour, 0.7, True)[:, 0]), 1 / _FINER) for contour in found]
    large = [outline for outline in outlines if area_of(outline) >= smallest * CLOSE_UP_HEAD_LENGTH**2]
    return sorted(large, key=area_of, reverse=True)


def _evenly(outline: Points) -> Points:
    """An outline from OpenCV, which runs anticlockwise on the screen, as evenly spaced corners that run clockwise."""
    closed = np.r_[outline, outline[0]][::-1]
    along = arc_lengths(closed)
    dense = np.interp(np.linspace(0, along[-1], 4 * _CORNERS, endpoint=False), along, closed)
    return np.asarray(gaussian_filter1d(dense, 2, mode="wrap")[::4])


def _outlined(
    photograph: Image, candidate: Candidate, close_up: CloseUp, maps: Plane, glass: Any
) -> OutlinedHead | None:
    head_map = _enlarged(maps[CloseUpMap.HEAD])
    if not (rough := _contours(head_map > 127, _SMALLEST_HEAD / 2)):
        return None
    # Where the network doubts that this is a head at all, its whole map is low, and the edge is at half of that.
    middle = slice(CLOSE_UP_SIDE // 2 - CLOSE_UP_HEAD_LENGTH // 5, CLOSE_UP_SIDE // 2 + CLOSE_UP_HEAD_LENGTH // 5)
    if (level := np.median(maps[CloseUpMap.HEAD, middle, middle])) < 255 * _DOUBTFUL_LEVEL:
        rough = _contours(head_map > max(level, 127 / 2) / 2, _SMALLEST_HEAD)
    if not rough:
        return None
    outline, blur = refine_edge(photograph, close_up.to_photograph(_evenly(rough[0])), candidate.length, glass)
    inside = coverage([rescaled(close_up.from_photograph(outline), _FINER)], head_map.shape, finer=1) > 0
    # The acrosome's map fades at the head's edge as the head's does, so it is judged against that.
    acrosomal = _enlarged(maps[CloseUpMap.ACROSOME]) > head_map // 2
    acrosome = _contours(inside & acrosomal, 5 * _SMALLEST_PART)[:1]
    nucleus = _contours(inside & ~acrosomal if acrosome else inside, _SMALLEST_PART)[:1]
    vacuoles = _contours(inside & (_enlarged(maps[CloseUpMap.VACUOLE]) > 255 * _VACUOLE_LEVEL), _SMALLEST_PART)
    centre = centroid_of(outline)
    neck, heading = _neck(maps, close_up.from_photograph(centre))
    has_twin = np.count_nonzero(maps[CloseUpMap.TWIN] > 127) > 0.4 * np.count_nonzero(maps[CloseUpMap.HEAD] > 127)
    return OutlinedHead(
        outline=outline,
        centre=centre,
        acrosome=list(map(close_up.to_photograph, acrosome)),
        nucleus=list(map(close_up.to_photograph, nucleus)),
        vacuoles=list(map(close_up.to_photograph, vacuoles)),
        neck=None if neck is None else close_up.to_photograph(neck),
        heading=heading,
        twin=close_up.to_photograph(_centre_of_mass(maps[CloseUpMap.TWIN] > 127)) if has_twin else None,
        confidence=candidate.confidence,
        blur=blur,
        dye=_dye(close_up.pixels[maps[CloseUpMap.HEAD] > 127]),
    )


def _dye(pixels: Image) -> Any:
    """The optical density, in red, green and blue, of the darker half of some flattened pixels."""
    brightness = pixels.sum(axis=1)
    darker = pixels[brightness <= np.median(brightness)]
    return np.maximum(-np.log((darker.mean(axis=0) + _BLACK_LEVEL) / (BARE_GLASS + _BLACK_LEVEL)), 1e-3)


def _centre_of_mass(weights: Plane) -> complex:
    moments = cv2.moments(weights.astype(np.float32))
    return complex(moments["m10"], moments["m01"]) / moments["m00"]


def _neck(maps: Plane, centre: complex) -> tuple[complex | None, complex]:
    """Where the midpiece starts in a close-up, and the direction in which most of it lies from there."""
    _, highest, _, (x, y) = cv2.minMaxLoc(maps[CloseUpMap.NECK])
    if highest < 255 * _NECK_LEVEL:
        return None, 1
    ys, xs = np.ogrid[:CLOSE_UP_SIDE, :CLOSE_UP_SIDE]
    neck = _centre_of_mass(maps[CloseUpMap.NECK] * ((abs(xs - x) <= 5) & (abs(ys - y) <= 5)))
    directions = np.exp(2j * np.pi * np.arange(72) / 72)
    rays = neck + directions[:, None] * np.linspace(0.1, _MIDPIECE_REACH, 8) * CLOSE_UP_HEAD_LENGTH
    # With no midpiece in sight, as at the picture's edge, it is taken to lead straight away from the head.
    heading = (directions * sample(maps[CloseUpMap.MIDPIECE], rays).mean(axis=1) ** 2).sum() + (neck - centre)
    return neck, complex(heading / max(abs(heading), 1e-9))
