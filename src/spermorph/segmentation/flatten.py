"""Flat-field correction: pictures in which bare glass has one level, whatever the lamp and its colour."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from spermorph.imaging.decode import Image
from spermorph.imaging.geometry import Points, rescaled, sample, within
from spermorph.imaging.light import Plane, measure_light
from spermorph.segmentation.maps import BARE_GLASS, CLOSE_UP_HEAD_LENGTH, CLOSE_UP_SIDE, resized


@dataclass(frozen=True)
class FlatField:
    """A photograph resized by `zoom` and flattened.

    `background` is the colour of the bare glass, and `lit` is 0 outside an eyepiece's circle. These two are smaller
    than `pixels` by `coarseness`.
    """

    pixels: Image
    zoom: float
    background: Image
    lit: Plane
    coarseness: int

    def background_at(self, point: complex) -> Any:
        height, width = self.lit.shape
        x, y = int(point.real / self.coarseness), int(point.imag / self.coarseness)
        return self.background[min(max(y, 0), height - 1), min(max(x, 0), width - 1)]

    def shows(self, points: Points, margin: float = 0) -> Any:
        """Whether each point, with `margin` pixels all round it, lies in the lit part of the picture."""
        around = points[..., None] + margin * np.array([1, 1j, -1, -1j])
        lit = sample(self.lit, rescaled(around, 1 / self.coarseness)).all(axis=-1)
        return lit & within(points, self.pixels.shape, margin - 0.5)


def flatten(photograph: Image, zoom: float) -> FlatField:
    small = resized(photograph, zoom)
    light, size = measure_light(small), small.shape[1::-1]
    pixels: Any = cv2.divide(small, cv2.resize(light.ground, size), scale=BARE_GLASS)
    if not light.lit.all():
        pixels[cv2.resize(light.lit, size, interpolation=cv2.INTER_NEAREST) == 0] = BARE_GLASS
    return FlatField(pixels, zoom, light.ground, light.lit, light.factor)


@dataclass(frozen=True)
class CloseUp:
    """A flattened square about one head. A point `p` of the photograph lies at `(p - origin) * zoom` in it."""

    pixels: Image
    origin: complex
    zoom: float

    def to_photograph(self, points: Any) -> Any:
        return points / self.zoom + self.origin

    def from_photograph(self, points: Any) -> Any:
        return (points - self.origin) * self.zoom


def cut_close_up(photograph: Image, centre: complex, length: float, background: Any) -> CloseUp:
    """The close-up of a head of about this centre and length, on glass of the colour `background`."""
    zoom = CLOSE_UP_HEAD_LENGTH / length
    origin = centre - complex(CLOSE_UP_SIDE - 1, CLOSE_UP_SIDE - 1) / 2 / zoom
    # A warp only samples. So a large head is sampled on a finer grid, which is then averaged down.
    finer = max(1, round(1 / zoom + 0.2))
    step = 1 / (zoom * finer)
    first = origin - complex(step, step) * (finer - 1) / 2
    pixels: Any = cv2.warpAffine(
        photograph,
        np.array([[step, 0, first.real], [0, step, first.imag]]),
        (CLOSE_UP_SIDE * finer,) * 2,
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderValue=[float(level) for level in background],
    )
    pixels = cv2.resize(pixels, (CLOSE_UP_SIDE,) * 2, interpolation=cv2.INTER_AREA)
    return CloseUp(np.asarray(cv2.transform(pixels, np.diag(BARE_GLASS / np.maximum(background, 1)))), origin, zoom)
