"""Synthetic cells of known classes as photographs: crops of one cell, and whole fields."""

from collections.abc import Sequence

import numpy as np

from spermorph.data.synthetic.camera import photograph
from spermorph.data.synthetic.cells import Cell, draw_cell
from spermorph.data.synthetic.clutter import scatter_debris, spread_film
from spermorph.data.synthetic.looks import Look, look_of
from spermorph.data.synthetic.slide import Slide
from spermorph.data.synthetic.staining import stain_cell
from spermorph.imaging.decode import Image
from spermorph.imaging.geometry import within

FIELD_SHAPE = (1024, 1280)

_TURNS = np.exp(2j * np.pi * np.arange(12) / 12)
"""The directions in which a cell of a field may be laid."""


def prepare_slide(
    cells: Sequence[Cell], shape: tuple[int, int], head: float, look: Look, rng: np.random.Generator
) -> Slide:
    """A stained slide with these cells among debris. `head` is a normal head's length in pixels."""
    slide = Slide(shape, head, rng)
    if look.film:
        spread_film(slide, look)
    scatter_debris(slide, look, [one.centre for cell in cells for one in cell.heads])
    for cell in cells:
        stain_cell(slide, cell, look)
    return slide


def paint(cells: Sequence[Cell], shape: tuple[int, int], head: float, stain: str, rng: np.random.Generator) -> Image:
    """A photograph of these cells under a named stain. `head` is a normal head's length in pixels."""
    look = look_of(stain, rng)
    return photograph(prepare_slide(cells, shape, head, look, rng), look)


def draw_crop(label: str, stain: str, rng: np.random.Generator) -> tuple[Image, complex]:
    """A crop that covers head and tail, as Hi-Lab's do, at times with a neighbour. Also gives the head's centre."""
    head = rng.uniform(25, 28)
    cell = draw_cell(label, rng).moved(head, 0)
    points, margins = cell.points, head * rng.uniform(0.4, 1.0, 4)
    centre = complex(margins[0] - points.real.min(), margins[1] - points.imag.min())
    shape = round(points.imag.max() + centre.imag + margins[2]), round(points.real.max() + centre.real + margins[3])
    cells = [cell.moved(1, centre)]
    if rng.random() < 0.2:
        edge = complex(rng.choice([0, shape[1]]) + rng.normal(0, head / 4), rng.uniform(0, shape[0]))
        cells.insert(0, draw_cell("AmorphousHead", rng).moved(head, edge))
    return paint(cells, shape, head, stain, rng), centre


def lay_out_field(
    labels: Sequence[str], rng: np.random.Generator, head: float = 60
) -> tuple[list[Cell], list[complex]]:
    """A cell of each label, up to twenty, with heads apart and inside the field. Also gives the heads' centres."""
    places = [complex(x, y) for x in range(160, FIELD_SHAPE[1], 240) for y in range(150, FIELD_SHAPE[0], 240)]
    centres = [complex(places[index] + complex(*rng.uniform(-50, 50, 2))) for index in rng.permutation(len(places))]
    centres = centres[: len(labels)]

    def merit(cell: Cell, centre: complex) -> float:
        """A photographer frames whole cells, whose tails stay in the field and off the other heads."""
        others = np.array([other for other in centres if other != centre])
        on_heads = (np.abs(cell.points[:, None] - others) < head).any(axis=1)
        return float(within(cell.points, FIELD_SHAPE, head / 3).mean() - 2 * on_heads.mean())

    cells = []
    for label, centre in zip(labels, centres, strict=False):
        cell = draw_cell(label, rng)
        choices = [cell.moved(head * turn, centre) for turn in _TURNS]
        cells.append(choices[int(np.argmax([merit(choice, centre) for choice in choices]))])
    return cells, centres


def draw_field(
    labels: Sequence[str], stain: str, rng: np.random.Generator, head: float = 60
) -> tuple[Image, list[complex]]:
    """A camera's field with one cell of each label, heads apart. Also gives the heads' centres."""
    cells, centres = lay_out_field(labels, rng, head)
    return paint(cells, FIELD_SHAPE, head, stain, rng), centres
