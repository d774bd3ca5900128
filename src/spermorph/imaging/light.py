"""The lit part of a photograph, and how much of the light each pixel's stain takes."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from spermorph.imaging.decode import Image

Plane = NDArray[Any]

_COARSE = 12
_LARGEST_CLUMP = 300
"""Pixels. Anything dark and narrower than this is an object; anything wider is uneven light."""


def reduced(image: Plane, factor: int) -> Plane:
    """Means of whole blocks of pixels, which OpenCV computes several times faster than any other scale."""
    height, width = (max(1, side // factor) for side in image.shape[:2])
    if factor == 1:
        return image
    return cv2.resize(image[: height * factor, : width * factor], (width, height), interpolation=cv2.INTER_AREA)


def disc(radius: float) -> Plane:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(radius) + 1,) * 2)


@dataclass(frozen=True)
class Light:
    """Maps of a photograph at 1 / `factor` of its size.

    `absorbed` is the share of each colour that is missing, from 0 to 255. `lit` is 0 outside an eyepiece's circle.
    """

    factor: int
    ground: Image
    absorbed: Image
    lit: Plane


def measure_light(photograph: Image) -> Light:
    # At a third of the size the smallest heads, of 25 pixels, are still 8 long.
    factor = min(max(max(photograph.shape[:2]) // 600, 1), 3)
    small = reduced(photograph, factor)
    lit = _lit(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY))
    # The median removes a bright watermark, and the closing removes the cells but keeps the fall of light to the rim.
    coarse = cv2.medianBlur(reduced(small, _COARSE // factor), 5)
    coarse = cv2.morphologyEx(coarse, cv2.MORPH_CLOSE, np.ones((_LARGEST_CLUMP // _COARSE,) * 2, np.uint8))
    if not lit.all():
        # Carried out over the rim, so that the black beyond it does not dim the light just inside.
        outside = reduced(lit * np.uint8(255), _COARSE // factor) < 255
        coarse[outside] = cv2.dilate(coarse, np.ones((7, 7), np.uint8))[outside]
    ground: Any = cv2.resize(coarse, small.shape[1::-1], interpolation=cv2.INTER_LINEAR)
    absorbed: Any = cv2.bitwise_not(cv2.divide(small, ground, scale=255))
    return Light(factor, ground, cv2.bitwise_and(absorbed, absorbed, mask=lit), lit)  # type: ignore[arg-type]


def _lit(grey: Plane) -> Plane:
    """The convex hull of the largest bright region, so that a dark head on the rim makes no notch in it."""
    bright = (grey > 0.4 * np.percentile(grey[::8, ::8], 90)).view(np.uint8)
    outlines, _ = cv2.findContours(bright, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    lit = np.zeros_like(bright)
    if outlines:
        cv2.fillConvexPoly(lit, cv2.convexHull(max(outlines, key=cv2.contourArea)), (1,))
    if lit.all():
        return np.asarray(lit)
    return cv2.erode(lit, disc(2))
