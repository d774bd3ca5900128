"""A slide on which dye is laid down. Densities add up, as the Beer-Lambert law has it."""

import math
from typing import Any

import cv2
import numpy as np

from spermorph.data.synthetic.looks import Dye
from spermorph.imaging.geometry import Points, Ribbon, arc_lengths, coverage, resampled, splat, tangents
from spermorph.imaging.light import Plane


def smooth_noise(shape: tuple[int, ...], grain: float, rng: np.random.Generator) -> Plane:
    """Noise with a standard deviation near 1, whose hills are about `grain` pixels wide."""
    coarse = rng.standard_normal([math.ceil(side / max(grain, 1)) + 1 for side in shape], np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def blurred(plane: Plane, sigma: float) -> Plane:
    return cv2.GaussianBlur(plane, (0, 0), sigma) if sigma > 0.25 else plane


class Window:
    """The pixels of a slide that lie within `margin` of the box around some points."""

    def __init__(self, points: Points, margin: float, slide_shape: tuple[int, int]) -> None:
        self.rows, self.columns = (
            slice(min(max(int(along.min() - margin) - 1, 0), side), min(max(int(along.max() + margin) + 2, 0), side))
            for along, side in zip((points.imag, points.real), slide_shape, strict=True)
        )
        self.origin = complex(self.columns.start, self.rows.start)
        self.shape = self.rows.stop - self.rows.start, self.columns.stop - self.columns.start

    def __bool__(self) -> bool:
        return min(self.shape) > 0

    def positions(self) -> Points:
        ys, xs = np.ogrid[self.rows, self.columns]
        return np.asarray(xs + 1j * ys)

    def covered_by(self, outline: Points) -> Plane:
        return coverage([outline - self.origin], self.shape) / np.float32(255)


class Slide:
    """`density` has the shape (3, height, width). `head` is a normal head's length in pixels."""

    def __init__(self, shape: tuple[int, int], head: float, rng: np.random.Generator) -> None:
        self.shape, self.head, self.rng = shape, head, rng
        self.density = np.zeros((3, *shape), np.float32)

    def anywhere(self) -> complex:
        return complex(self.rng.uniform(0, self.shape[1]), self.rng.uniform(0, self.shape[0]))

    def stain(self, window: Window, amount: Plane, dye: Dye) -> None:
        self.density[:, window.rows, window.columns] += dye.astype(np.float32)[:, None, None] * amount

    def stain_blob(self, outline: Points, dye: Dye, blur: float = 0, mottle: float = 0) -> None:
        """Fill an outline. `blur` is in head lengths, and `mottle` is how uneven the dye is, from 0 to about 1."""
        if window := Window(outline, 3 * blur * self.head, self.shape):
            amount = blurred(window.covered_by(outline), blur * self.head)
            if mottle:
                grain = self.head * self.rng.uniform(0.06, 0.25)
                amount = amount * np.maximum(1 + mottle * smooth_noise(window.shape, grain, self.rng), 0)
            self.stain(window, amount, dye)

    def stain_ribbon(self, ribbon: Ribbon, dye: Dye, strengths: Any = (1, 1), blur: float = 0) -> None:
        """Fill a ribbon. `strengths` multiply the dye, and are spread evenly from its start to its end."""
        if window := Window(ribbon.line, ribbon.widths.max() + 3 * blur * self.head, self.shape):
            line = resampled(ribbon.line, 0.6)
            along = np.linspace(0, 1, len(line))
            widths = np.interp(along * ribbon.length, arc_lengths(ribbon.line), ribbon.widths)
            strands = math.ceil(widths.max() / 0.7)
            across = (np.arange(strands)[:, None] + 0.5) / strands - 0.5
            strength = np.interp(along, np.linspace(0, 1, len(strengths)), strengths)
            amounts = strength * widths / strands * ribbon.length / len(line)
            amount = splat(line + 1j * tangents(line) * widths * across - window.origin, amounts, window.shape)
            self.stain(window, blurred(amount, blur * self.head), dye)
