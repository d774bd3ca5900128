"""Pieces of any laboratory's smear, with every defect and every nuisance, from which the finder learns."""

from dataclasses import dataclass, replace

import numpy as np

from spermorph.data.synthetic.camera import add_scale_bar, photograph
from spermorph.data.synthetic.cells import Cell, any_direction, build_cell
from spermorph.data.synthetic.clutter import HEAD_SIZED
from spermorph.data.synthetic.looks import Look, random_look
from spermorph.data.synthetic.pictures import prepare_slide
from spermorph.data.synthetic.traits import random_traits
from spermorph.imaging.decode import Image

_CLOSEST_HEADS = 0.27
"""Two heads' centres are at least this share of their summed lengths apart. So heads touch, and overlap a little."""


@dataclass(frozen=True)
class Smear:
    """A synthetic photograph and its cells, in its pixels. Some of the cells lie partly or wholly outside it."""

    image: Image
    cells: list[Cell]
    look: Look


def _random_cell(look: Look, rng: np.random.Generator) -> Cell:
    traits = random_traits(rng)
    swollen = replace(
        traits, tail_width=traits.tail_width * look.tail_width, neck_width=traits.neck_width * look.tail_width
    )
    return build_cell(swollen, rng)


def _beside(neighbour: Cell, cell: Cell, head: float, rng: np.random.Generator) -> Cell:
    """Cells gather as a smear dries: head against head, head on tail, and tail along tail."""
    if neighbour.tails and cell.tails and rng.random() < 0.45:
        theirs, ours = neighbour.tails[0].line, cell.tails[0].line
        there, here = rng.integers(len(theirs) - 1), rng.integers(len(ours) - 1)
        turn = (theirs[there + 1] - theirs[there]) / (ours[here + 1] - ours[here])
        turn *= head / abs(turn) * rng.choice([-1, 1]) * np.exp(1j * rng.normal(0, 0.2))
        return cell.moved(turn, theirs[there] - ours[here] * turn + head * rng.uniform(0, 0.25) * any_direction(rng))
    if neighbour.heads and rng.random() < 0.75:
        first = neighbour.heads[0]
        direction = first.axis / abs(first.axis) * np.exp(1j * rng.normal(0, rng.choice([0.3, 3])))
        return cell.moved(head * direction, first.centre + head * rng.uniform(0.55, 1.15) * any_direction(rng))
    return cell.moved(head * any_direction(rng), rng.choice(neighbour.points) + head * 0.3 * any_direction(rng))


def _has_room(cell: Cell, others: list[Cell]) -> bool:
    return all(
        abs(ours.centre - theirs.centre) > _CLOSEST_HEADS * (abs(ours.axis) + abs(theirs.axis))
        for ours in cell.heads
        for other in others
        for theirs in other.heads
    )


def draw_smear(shape: tuple[int, int], head: float, rng: np.random.Generator) -> Smear:
    """A piece of a smear, from bare to crowded. `head` is a normal head's length in pixels."""
    look, cells = random_look(rng), list[Cell]()
    per_hundred_square_heads = rng.choice([2, 6, 11, 22], p=[0.15, 0.45, 0.32, 0.08])
    for _ in range(rng.poisson(per_hundred_square_heads * shape[0] * shape[1] / head**2 / 100)):
        cell, at = _random_cell(look, rng), complex(rng.uniform(0, shape[1]), rng.uniform(0, shape[0]))
        if cells and rng.random() < 0.3:
            cell = _beside(cells[rng.integers(len(cells))], cell, head, rng)
        else:
            # Many cells reach into a picture with their tails alone.
            anchor = rng.choice(cell.tails[0].line) if cell.tails and rng.random() < 0.4 else 0
            cell = cell.moved(1, -anchor).moved(head * any_direction(rng), at)
        if _has_room(cell, cells):
            cells.append(cell)
    slide = prepare_slide(cells, shape, head, look, rng)
    image, at = photograph(slide, look), slide.anywhere()
    if rng.random() < 0.08 and all(abs(one.centre.imag - at.imag) > head for cell in cells for one in cell.heads):
        add_scale_bar(image, at, head, rng)
    return Smear(image, cells, look)


def draw_close_up(side: int, length: float, with_head: bool, rng: np.random.Generator) -> Smear:
    """A square picture with a head of `length` pixels in its middle, which is the first head of the first cell.

    Without `with_head`, a piece of debris lies there instead, and the picture has no cells.
    """
    look, middle = random_look(rng), complex(side - 1, side - 1) / 2
    if not with_head:
        slide = prepare_slide([], (side, side), length, look, rng)
        HEAD_SIZED[rng.integers(len(HEAD_SIZED))](slide, middle, look)
        return Smear(photograph(slide, look), [], look)
    while not (cell := _random_cell(look, rng)).heads:
        pass
    head = length / abs(cell.heads[0].axis)
    cells = [cell.moved(1, -cell.heads[0].centre).moved(head * any_direction(rng), middle)]
    for _ in range(rng.poisson(0.9)):
        other = _random_cell(look, rng)
        if other.tails and rng.random() < 0.55:
            passing = middle + head * rng.uniform(0, 1) * any_direction(rng)
            other = other.moved(1, -rng.choice(other.tails[0].line)).moved(head * any_direction(rng), passing)
        else:
            other = _beside(cells[0], other, head, rng)
        if _has_room(other, cells):
            cells.append(other)
    order = [cells[index] for index in rng.permutation(len(cells))]
    return Smear(photograph(prepare_slide(order, (side, side), head, look, rng), look), cells, look)
