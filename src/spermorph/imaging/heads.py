"""Where the head is in a crop of one cell, and which way it points."""

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from spermorph.imaging.decode import Image, shrunk

_SEARCH_SIDE = 256
_LEAST_CONTRAST = 12


@dataclass(frozen=True)
class Head:
    """A head's centre and axes in pixels. `angle`, in radians with y down, points from its tip towards the tail."""

    x: float
    y: float
    length: float
    width: float
    angle: float

    def scaled(self, zoom: float) -> "Head":
        """The same head in an image that is resized by `zoom`."""
        x, y = (self.x + 0.5) * zoom - 0.5, (self.y + 0.5) * zoom - 0.5
        return Head(x, y, self.length * zoom, self.width * zoom, self.angle)


def background(image: Image) -> NDArray[np.uint8]:
    """The median colour of the border pixels."""
    border = np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])
    return np.sort(border, axis=0, kind="stable")[len(border) // 2]


def stain(image: Image) -> NDArray[Any]:
    """How much darker than the background each pixel is. Purple, pink and green stains all absorb grey light."""
    grey = cv2.GaussianBlur(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), (3, 3), 0)
    return cv2.subtract(np.full_like(grey, background(grey[..., None])[0]), grey)


def fit_head(outline: NDArray[Any], density: NDArray[Any]) -> Head:
    """The ellipse with an outline's second moments, pointed by the stain along its axis."""
    moments = cv2.moments(outline)
    area = moments["m00"]
    x, y = moments["m10"] / area, moments["m01"] / area
    xx, yy, xy = moments["mu20"] / area, moments["mu02"] / area, moments["mu11"] / area
    spread = math.hypot(xx - yy, 2 * xy)
    # An outline runs through the centres of the edge pixels, half a pixel inside the edge at each end.
    length = 4 * math.sqrt((xx + yy + spread) / 2) + 1
    width = 4 * math.sqrt(max(xx + yy - spread, 0) / 2) + 1
    angle = math.atan2(2 * xy, xx - yy) / 2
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
    return fit_head(_likeliest(outlines, density), density).scaled(max(crop.shape[:2]) / max(small.shape[:2]))


def _thick_parts(depth: NDArray[Any], radius: float) -> list[NDArray[Any]]:
    side = 2 * round(radius) + 1
    opened = cv2.dilate((depth > radius).view(np.uint8), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side)))
    outlines, _ = cv2.findContours(opened, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return [outline for outline in outlines if cv2.contourArea(outline) >= 4]


def _likeliest(outlines: list[NDArray[Any]], density: NDArray[Any]) -> NDArray[Any]:
    """Choose among blobs by their mass of stain and their nearness to the crop's centre."""
    if len(outlines) == 1:
        return outlines[0]
    height, width = density.shape

    def score(outline: NDArray[Any]) -> float:
        left, top, across, down = cv2.boundingRect(outline)
        mass = float(density[top : top + down, left : left + across].sum())
        away = math.hypot((left + across / 2) / width - 0.5, (top + down / 2) / height - 0.5)
        cut = left == 0 or top == 0 or left + across == width or top + down == height
        return math.sqrt(mass) * (0.3 if cut else 1) / (0.1 + away)

    return max(outlines, key=score)
