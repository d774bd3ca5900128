"""Synthetic cells as stained, slightly blurred and noisy pictures."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from spermorph.data.synthetic.cells import Cell, Points, blob, draw_cell
from spermorph.imaging.decode import Image

# Each stain's background colour, and how strongly its dye absorbs red, green and blue.
STAINS = {
    "Beslab": ((214, 208, 204), (0.95, 1.5, 0.35)),
    "Histoplus": ((240, 190, 208), (0.65, 1.25, 0.8)),
    "GBL": ((208, 222, 216), (1.45, 0.8, 0.85)),
}

FIELD_SHAPE = (1024, 1280)
_SUBPIXEL_BITS = 4


def _fixed_point(points: Points) -> NDArray[np.int32]:
    return np.asarray(np.rint(np.c_[points.real, points.imag] * 2**_SUBPIXEL_BITS), np.int32)


def _debris(shape: tuple[int, int], head: float, rng: np.random.Generator) -> Cell:
    def speck() -> tuple[Points, float]:
        place = complex(rng.uniform(0, shape[1]), rng.uniform(0, shape[0]))
        return blob(rng, 0.2) * head * rng.uniform(0.1, 0.4) + place, rng.uniform(0.1, 0.45)

    return Cell([speck() for _ in range(rng.poisson(shape[0] * shape[1] / head**2 / 25))])


def paint(cells: Sequence[Cell], shape: tuple[int, int], head: float, stain: str, rng: np.random.Generator) -> Image:
    """`head` is a normal head's length in pixels."""
    dye: NDArray[Any] = np.zeros(shape, np.uint8)
    cells = [_debris(shape, head, rng), *cells]
    for points, width, density in (line for cell in cells for line in cell.lines):
        # OpenCV's widths are whole pixels, so the density makes up for the rounding.
        pixels = max(1, round(width))
        level = 160 * density * min(width / pixels, 1.3)
        cv2.polylines(dye, [_fixed_point(points)], False, (level,), pixels, cv2.LINE_AA, _SUBPIXEL_BITS)
    for points, density in (filled for cell in cells for filled in cell.shapes):
        cv2.fillPoly(dye, [_fixed_point(points)], (160 * density,), cv2.LINE_AA, _SUBPIXEL_BITS)
    ground, absorption = STAINS[stain]
    blurred = cv2.GaussianBlur(dye.astype(np.float32) / 160, (0, 0), head * rng.uniform(0.025, 0.045))
    light = np.float32(ground * rng.normal(1, 0.015, 3) * rng.uniform(0.92, 1.04))
    pixels_rgb = light * np.exp(-blurred[..., None] * np.float32(absorption * rng.lognormal(0, 0.1, 3)))
    return np.asarray(np.clip(pixels_rgb + 2.5 * rng.standard_normal((*shape, 3), np.float32), 0, 255), np.uint8)


def draw_crop(label: str, stain: str, rng: np.random.Generator) -> tuple[Image, complex]:
    """A crop that covers head and tail, as Hi-Lab's do, at times with a neighbour. Also gives the head's centre."""
    head = rng.uniform(25, 28)
    cell = draw_cell(label, rng).moved(head, 0)
    points, margins = cell.points, head * rng.uniform(0.4, 1.0, 4)
    centre = complex(margins[0] - points.real.min(), margins[1] - points.imag.min())
    shape = round(points.imag.max() + centre.imag + margins[2]), round(points.real.max() + centre.real + margins[3])
    cells = [cell.moved(1, centre)]
    if rng.random() < 0.2:
        edge = complex(rng.choice([0, shape[1]]) + rng.normal(0, head / 2), rng.uniform(0, shape[0]))
        cells.insert(0, draw_cell("AmorphousHead", rng).moved(head, edge))
    return paint(cells, shape, head, stain, rng), centre


def draw_field(
    labels: Sequence[str], stain: str, rng: np.random.Generator, head: float = 60
) -> tuple[Image, list[complex]]:
    """A camera's field with one cell of each label, heads apart. Also gives the heads' centres."""
    places = [complex(x, y) for x in range(160, FIELD_SHAPE[1], 240) for y in range(150, FIELD_SHAPE[0], 240)]
    centres = [complex(places[index] + complex(*rng.uniform(-50, 50, 2))) for index in rng.permutation(len(places))]

    def inside(cell: Cell) -> float:
        x, y = cell.points.real, cell.points.imag
        return float(np.mean((x > 0) & (x < FIELD_SHAPE[1]) & (y > 0) & (y < FIELD_SHAPE[0])))

    # A photographer frames whole cells, so each is turned until its tail stays in the field.
    drawn = [(draw_cell(label, rng), centre) for label, centre in zip(labels, centres, strict=False)]
    cells = [max((cell.moved(head * 1j**turn, centre) for turn in range(4)), key=inside) for cell, centre in drawn]
    return paint(cells, FIELD_SHAPE, head, stain, rng), centres[: len(cells)]
