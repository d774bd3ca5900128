"""Where the head is in a crop of one cell, and which way it points."""

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from spermorph.imaging.decode import Image, shrunk
from spermorph.imaging.tails import MARGIN, trace_tail

WHOLE_CELL_HEAD_LENGTHS = 5.0
"""A cell is about 12 head lengths long, so a crop wider than this shows a good part of its tail."""

_SEARCH_SIDE = 256
_LEAST_CONTRAST = 12
_RIVALS = 6


@dataclass(frozen=True)
class Head:
    """A head's centre and axes in pixels. `angle`, in radians with y down, points from its tip towards the tail."""

    x: float
    y: float
    length: float
    width: float
    angle: float

    @classmethod
    def of_outline(cls, outline: NDArray[Any]) -> "Head":
        """The ellipse with an outline's second moments. Its angle may point to either end."""
        moments = cv2.moments(outline)
        area = moments["m00"]
        xx, yy, xy = moments["mu20"] / area, moments["mu02"] / area, moments["mu11"] / area
        spread = math.hypot(xx - yy, 2 * xy)
        # An outline runs through the centres of the edge pixels, half a pixel inside the edge at each end.
        length = 4 * math.sqrt((xx + yy + spread) / 2) + 1
        width = 4 * math.sqrt(max(xx + yy - spread, 0) / 2) + 1
        return cls(moments["m10"] / area, moments["m01"] / area, length, width, math.atan2(2 * xy, xx - yy) / 2)

    def scaled(self, zoom: float) -> "Head":
        """The same head in an image that is resized by `zoom`."""
        x, y = (self.x + 0.5) * zoom - 0.5, (self.y + 0.5) * zoom - 0.5
        return Head(x, y, self.length * zoom, self.width * zoom, self.angle)


def background(image: NDArray[Any]) -> NDArray[np.uint8]:
    """The median colour of the border pixels."""
    border = np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])
    return np.asarray(np.sort(border, axis=0, kind="stable")[len(border) // 2])


def stain(image: Image) -> NDArray[Any]:
    """How much darker than the background each pixel is. Purple, pink and green stains all absorb grey light."""
    grey = cv2.GaussianBlur(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), (3, 3), 0)
    return cv2.subtract(np.full_like(grey, background(grey[..., None])[0]), grey)


def fit_head(outline: NDArray[Any], density: NDArray[Any]) -> Head:
    """The ellipse with an outline's second moments, pointed by the stain along its axis."""
    head = Head.of_outline(outline)
    x, y, length, width, angle = head.x, head.y, head.length, head.width, head.angle
    # The nucleus is darker than the acrosome and the midpiece continues from it, so the darker end is the tail's.
    step_x, step_y = math.cos(angle) * length / 16, math.sin(angle) * length / 16
    along = np.array([[step_x, -step_y, x - 12 * step_x + 2 * step_y], [step_y, step_x, y - 12 * step_y - 2 * step_x]])
    strip = cv2.warpAffine(density, along, (25, 5), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    backwards = strip[:, :12].sum() > strip[:, 13:].sum()
    return Head(x, y, length, width, angle + math.pi * bool(backwards))


def find_head(crop: Image) -> Head | None:
    """The head of the cell that a crop was cut for, or None where nothing is stained."""
    small = shrunk(crop, _SEARCH_SIDE)
    density = stain(small)
    if density.max() < _LEAST_CONTRAST:
        return None
    otsu, _ = cv2.threshold(density, 0, 1, cv2.THRESH_BINARY | cv2.THRESH_OTSU)
    # Otsu's level can cut a pale acrosome off a dark nucleus, so the level is lower and the opening removes tails.
    mask = cv2.threshold(density, 0.75 * otsu, 1, cv2.THRESH_BINARY)[1]
    depth = cv2.distanceTransform(mask, cv2.DIST_L2, 3)
    outlines = _thick_parts(depth, 0.4 * min(float(depth.max()), 0.08 * max(small.shape[:2])))
    if not outlines:
        return None
    outlines = [_without_midpiece(outline, depth) for outline in outlines]
    zoom = max(crop.shape[:2]) / max(small.shape[:2])
    if len(outlines) == 1:
        return fit_head(outlines[0], density).scaled(zoom)
    ranked = sorted(outlines, key=lambda outline: -_prominence(outline, density))[:_RIVALS]
    head = fit_head(ranked[0], density).scaled(zoom)
    rivals = [
        fit_head(o, density).scaled(zoom) for o in ranked[1:] if cv2.contourArea(o) > 0.4 * cv2.contourArea(ranked[0])
    ]
    if not rivals or max(crop.shape[:2]) < WHOLE_CELL_HEAD_LENGTHS * max(one.length for one in (head, *rivals)):
        return head
    return max(head, *rivals, key=lambda one: _share_spanned(crop, one))


def _share_spanned(crop: Image, head: Head) -> float:
    """In a crop of a whole cell a neighbour is often nearer the centre, but only the cell itself fills the crop."""
    centre = complex(head.x, head.y)
    points = np.r_[centre, trace_tail(crop, centre, head.length, head.angle)[0]]
    spans = [
        (min(along.max() + MARGIN * head.length, side) - max(along.min() - MARGIN * head.length, 0)) / side
        for along, side in ((points.imag, crop.shape[0]), (points.real, crop.shape[1]))
    ]
    cut = min(head.x, head.y, crop.shape[1] - head.x, crop.shape[0] - head.y) < 0.5 * head.length
    # A neighbour's tail may span the crop too, but the cell's own head lies in a corner of its box, or at one end.
    away = max(abs(head.x / crop.shape[1] - 0.5), abs(head.y / crop.shape[0] - 0.5))
    return float(sum(spans) + away) * (0.5 if cut else 1)


def _thick_parts(depth: NDArray[Any], radius: float) -> list[NDArray[Any]]:
    side = 2 * round(radius) + 1
    opened = cv2.dilate((depth > radius).view(np.uint8), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side)))
    outlines, _ = cv2.findContours(opened, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return [outline for outline in outlines if cv2.contourArea(outline) >= 4]


def includes_midpiece(outline: NDArray[Any]) -> bool:
    """A thick midpiece outlasts the opening that removes tails, and leaves a blob longer than nearly any head."""
    sides = cv2.minAreaRect(outline)[1]
    return max(sides) >= 2.6 * min(sides)


def _without_midpiece(outline: NDArray[Any], depth: NDArray[Any]) -> NDArray[Any]:
    if not includes_midpiece(outline):
        return outline
    own = depth * cv2.drawContours(np.zeros(depth.shape, np.uint8), [outline], 0, 1, cv2.FILLED)
    return max(_thick_parts(own, 0.6 * float(own.max())), key=cv2.contourArea, default=outline)


def _prominence(outline: NDArray[Any], density: NDArray[Any]) -> float:
    """A blob's mass of stain and its nearness to the crop's centre."""
    height, width = density.shape
    left, top, across, down = cv2.boundingRect(outline)
    mass = float(density[top : top + down, left : left + across].sum())
    away = math.hypot((left + across / 2) / width - 0.5, (top + down / 2) / height - 0.5)
    cut = left == 0 or top == 0 or left + across == width or top + down == height
    return math.sqrt(mass) * (0.3 if cut else 1) / (0.1 + away)
