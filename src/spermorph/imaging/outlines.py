"""The exact outline of each head in a small patch, and what is measured from it."""

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from spermorph.imaging.decode import Image
from spermorph.imaging.heads import Head, fit_head, includes_midpiece
from spermorph.imaging.light import Plane, disc

RADIUS = 14
"""Patches are resampled so that a usual head is twice this wide, and so one set of sizes fits every magnification."""

_BODY_LEVEL = 0.4
# An edge lies halfway between a part and its ground, so it is at a lower level on the pale acrosome than on the dark
# nucleus. Each pair is a place along the head, in lengths from its centre to the tail, and the level there.
_EDGE_LEVELS = ((-0.4, 0.13), (0.0, 0.33), (0.4, 0.46))
_WAIST = 0.84


@dataclass(frozen=True)
class Shape:
    """In the photograph's pixels. `ellipticity` is the overlap with the fitted ellipse, 1 for a perfect one."""

    length: float
    width: float
    area: float
    ellipticity: float
    acrosome: float


@dataclass(frozen=True)
class Outlined:
    """`outline` is (points, 2) as x and y. `blur` is the edge's width as a share of the head's.

    `depth` is the share of light that the head absorbs. `tail` and `grain` are contrasts, as shares of that.
    """

    head: Head
    outline: Plane
    shape: Shape
    depth: float
    blur: float
    tail: float
    grain: float


@dataclass(frozen=True)
class Patch:
    """Absorbed light, from 0 to 1, around some heads. `dye` is the colour that the stain absorbs most."""

    dye: Plane
    grey: Plane
    left: int
    top: int
    zoom: float


def cut_patch(image: Image, box: tuple[float, ...], radius: float, ground: Any, channel: int) -> Patch:
    """`box` is left, top, right and bottom; `radius` is half a usual head's width; `ground` is the light there."""
    margin, zoom = 3 * radius, RADIUS / radius
    left, top = max(0, int(box[0] - margin)), max(0, int(box[1] - margin))
    window: Plane = image[top : int(box[3] + margin), left : int(box[2] + margin)]
    window = cv2.resize(window, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)
    absorbed = 1 - window / np.maximum(np.asarray(ground, np.float32), 1)
    grey = cv2.transform(absorbed, np.full((1, 3), 1 / 3, np.float32))
    return Patch(np.ascontiguousarray(absorbed[..., channel]), grey, left, top, zoom)


def outline_heads(patch: Patch, within: Plane) -> list[Outlined]:
    """The heads of the blob that `within`, a mask of the patch, roughly covers."""
    if not within.any():
        return []
    dark = _filled((patch.dye > _BODY_LEVEL * _depth(patch, within)).view(np.uint8))
    thickness = float(cv2.distanceTransform(dark, cv2.DIST_L2, 5)[within > 0].max())
    body = cv2.morphologyEx(dark, cv2.MORPH_OPEN, disc(0.45 * min(thickness, RADIUS)))
    found = []
    for room in _rooms(body):
        part = body & room
        if np.count_nonzero(part & within) > 0.3 * np.count_nonzero(part):
            found.append(_outlined(patch, part, room))
    return [head for head in found if head]


def _depth(patch: Patch, mask: Plane) -> float:
    levels = patch.dye[mask > 0]
    return max(float(np.partition(levels, len(levels) * 85 // 100)[len(levels) * 85 // 100]), 1e-3)


def _contours(mask: Plane) -> list[Plane]:
    return list(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0])


def _filled(mask: Plane) -> Plane:
    """A vacuole is part of the head, but the gap between three touching heads is not."""
    contours, nesting = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    holes = [c for i, c in enumerate(contours) if nesting[0, i, 3] >= 0 and cv2.contourArea(c) < RADIUS**2]
    return cv2.drawContours(mask, holes, -1, (1,), cv2.FILLED)


def _rooms(body: Plane) -> list[Plane]:
    """Share the patch out among the heads in a mask, parting it wherever it is clearly thinner than on both sides."""
    thickness = cv2.distanceTransform(body, cv2.DIST_L2, 5)
    summits = np.argwhere((thickness == cv2.dilate(thickness, disc(3))) & (thickness > 2))
    cores: list[Plane] = []
    for y, x in sorted(summits.tolist(), key=lambda at: -thickness[tuple(at)]):
        if not any(core[y, x] for core in cores):
            labels = cv2.connectedComponents((thickness > _WAIST * thickness[y, x]).view(np.uint8))[1]
            core = labels == labels[y, x]
            if not any((core & other).any() for other in cores):
                cores.append(core)
    if len(cores) < 2:
        return [np.ones_like(body)] if cores else []
    beyond = [cv2.distanceTransform((~core).view(np.uint8), cv2.DIST_L2, 5) - thickness[core].min() for core in cores]
    nearest = np.argmin(beyond, axis=0)
    return [(nearest == index).view(np.uint8) for index in range(len(cores))]


def _outlined(patch: Patch, mask: Plane, room: Plane) -> Outlined | None:
    depth = _depth(patch, mask)
    contour = max(_contours(mask), key=cv2.contourArea)
    if includes_midpiece(contour):
        mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, disc(0.72 * cv2.distanceTransform(mask, cv2.DIST_L2, 5).max()))
        contour = max(_contours(mask), key=cv2.contourArea, default=contour)
    if cv2.contourArea(contour) < 16:
        return None
    rough = fit_head(contour, patch.grey)
    away = cv2.distanceTransform(1 - mask, cv2.DIST_L2, 3)
    around = patch.dye[(away > 0.3 * RADIUS) & (away < 1.2 * RADIUS)]
    floor = float(np.median(around)) if around.size else 0
    ys, xs = np.ogrid[: mask.shape[0], : mask.shape[1]]
    behind = (xs - rough.x) * math.cos(rough.angle) + (ys - rough.y) * math.sin(rough.angle)
    places, levels = np.transpose(_EDGE_LEVELS)
    level = floor + np.interp(behind / rough.length, places, levels) * (depth - floor)
    stained = _filled(room & (away < RADIUS) & (patch.dye > level))
    trimmed = cv2.morphologyEx(stained, cv2.MORPH_OPEN, disc(0.18 * rough.width))
    contour = max(_contours(trimmed), key=cv2.contourArea, default=contour)
    if cv2.contourArea(contour) < 16:
        return None
    mask = cv2.drawContours(np.zeros_like(mask), [contour], 0, (1,), cv2.FILLED)
    head = fit_head(contour, patch.grey)
    placed = head.scaled(1 / patch.zoom)
    return Outlined(
        Head(placed.x + patch.left, placed.y + patch.top, placed.length, placed.width, placed.angle),
        (contour[:, 0] + 0.5) / patch.zoom - 0.5 + (patch.left, patch.top),
        _shape(patch, mask, contour, head),
        depth,
        _blur(patch.dye, contour, depth) / head.width,
        _tail(patch.grey, head) / depth,
        _grain(patch.grey, mask) / depth,
    )


def _shape(patch: Patch, mask: Plane, contour: Plane, head: Head) -> Shape:
    turned = (contour[:, 0, 0] + 1j * contour[:, 0, 1]) * np.exp(-1j * head.angle)
    # The outline runs through the edge pixels' centres, which on a slanted edge lie under half a pixel inside it.
    length, width = (float(np.ptp(along)) + 0.5 for along in (turned.real, turned.imag))
    fitted = (head.x, head.y), (head.length - 1, head.width - 1), math.degrees(head.angle)
    ellipse = cv2.ellipse(np.zeros_like(mask), fitted, (1,), cv2.FILLED)
    area = np.count_nonzero(mask)
    # The acrosome is the paler of the two levels of stain. The rim is left out of finding them: it is pale all round.
    inner = cv2.erode(mask, disc(1.5)) > 0
    levels = np.clip(255 * patch.grey[inner if inner.any() else mask > 0], 0, 255).astype(np.uint8)
    pale = np.mean(levels <= cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[0])
    ellipticity = np.count_nonzero(mask & ellipse) / np.count_nonzero(mask | ellipse)
    return Shape(length / patch.zoom, width / patch.zoom, area / patch.zoom**2, ellipticity, float(pale))


def _blur(dye: Plane, contour: Plane, depth: float) -> float:
    """How many pixels the edge would take to rise to the head's depth, where it is steep."""
    slope = cv2.magnitude(cv2.Sobel(dye, cv2.CV_32F, 1, 0), cv2.Sobel(dye, cv2.CV_32F, 0, 1)) / 8
    return depth / max(float(np.percentile(cv2.dilate(slope, disc(2))[contour[:, 0, 1], contour[:, 0, 0]], 75)), 1e-6)


def _grain(grey: Plane, mask: Plane) -> float:
    """A head is smooth inside. A clump of bacteria of the same size is not."""
    inner = cv2.erode(mask, disc(3))
    return float(cv2.mean(np.abs(grey - cv2.GaussianBlur(grey, (0, 0), 1.5)), inner)[0])


def _tail(grey: Plane, head: Head) -> float:
    """The most stain that runs outwards from the head in any one direction, less what lies all round it."""
    angles = np.linspace(0, 2 * np.pi, 72, endpoint=False)[:, None]
    rim = head.length / 2 * np.cos(angles) + 0.5j * head.width * np.sin(angles)
    rays = complex(head.x, head.y) + rim * (1 + np.linspace(0.5, 1.2, 6) * RADIUS / abs(rim)) * np.exp(1j * head.angle)
    along = cv2.remap(grey, rays.real.astype(np.float32), rays.imag.astype(np.float32), cv2.INTER_LINEAR).mean(axis=1)
    return float(along.max() - np.median(along))
