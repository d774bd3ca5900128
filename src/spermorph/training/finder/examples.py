"""One training example for either network, drawn afresh or cut from an outlined field."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from spermorph.data.synthetic.cells import any_direction
from spermorph.data.synthetic.looks import log_uniform
from spermorph.data.synthetic.smears import draw_close_up, draw_smear
from spermorph.imaging.decode import Image
from spermorph.imaging.geometry import centroid_of, coverage, rescaled
from spermorph.imaging.heads import background
from spermorph.imaging.light import Plane, disc
from spermorph.segmentation.flatten import cut_close_up, flatten
from spermorph.segmentation.maps import CLOSE_UP_SIDE, HEAD_LENGTH, resized
from spermorph.training.finder.outlined import OutlinedField
from spermorph.training.finder.targets import KnownCell, close_up_targets, field_targets, known_from_drawing, length_of

TILE_SIDE = 224

_OUTLINED_SHARE = 0.4
"""The share of the examples that come from outlined fields, when there are any."""
_DEBRIS_SHARE = 0.1


class Example(NamedTuple):
    """`trusted` is 1 where the maps are known to be right. Only a `drawn` example knows its tails' centre lines."""

    picture: Image
    maps: Plane
    trusted: Plane
    drawn: bool


def field_example(outlined: Sequence[OutlinedField], rng: np.random.Generator) -> Example:
    shape = TILE_SIDE, TILE_SIDE
    # The search for the magnification shows the network heads that are well off its working scale.
    head = HEAD_LENGTH * (rng.lognormal(0, 0.1) if rng.random() < 0.75 else log_uniform(0.58, 1.7, rng))
    if outlined and rng.random() < _OUTLINED_SHARE:
        return _outlined_tile(outlined[int(rng.integers(len(outlined)))], head, rng)
    # Most photographs are reduced to the working scale, and a few are enlarged.
    side = round(TILE_SIDE * rng.choice([0.7, 0.85, 1, 1.3], p=[0.1, 0.15, 0.5, 0.25]))
    zoom = TILE_SIDE / side
    smear = draw_smear((side, side), head / zoom, rng)
    cells = [known_from_drawing(cell).moved(zoom, rescaled(0j, zoom)) for cell in smear.cells]
    return Example(flatten(smear.image, zoom).pixels, field_targets(cells, shape), np.ones(shape, np.uint8), True)


def _outlined_tile(field: OutlinedField, head: float, rng: np.random.Generator) -> Example:
    shape, zoom, turn = (TILE_SIDE, TILE_SIDE), head / field.head_length, any_direction(rng)
    outlines = [outline for cell in field.cells for part in cell.parts.values() for outline in part]
    middle = rescaled(rng.choice(outlines[rng.integers(len(outlines))]), zoom)
    shift = complex(*rng.uniform(0.2, 0.8, 2)) * TILE_SIDE - middle * turn
    flat = flatten(resized(field.image, zoom), 1).pixels
    move = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
    picture: Any = cv2.warpAffine(flat, move, shape, borderValue=background(flat).tolist())
    cells = [cell.moved(zoom * turn, rescaled(0j, zoom) * turn + shift) for cell in field.cells]
    # People leave out cells that the edge cuts, so only the surroundings of what they outlined are trusted.
    near = coverage([outline for cell in cells for part in cell.parts.values() for outline in part], shape, finer=1)
    return Example(picture, field_targets(cells, shape), np.minimum(cv2.dilate(near, disc(head / 4)), 1), False)


def close_up_example(outlined: Sequence[OutlinedField], rng: np.random.Generator) -> Example:
    cell: KnownCell | None
    if from_outlines := bool(outlined) and rng.random() < _OUTLINED_SHARE:
        field = outlined[int(rng.integers(len(outlined)))]
        whole = [cell for cell in field.cells if cell.heads]
        image, cell = field.image, whole[rng.integers(len(whole))]
        centre, length, glass = centroid_of(cell.heads[0]), length_of(cell.heads[0]), background(image)
    else:
        length = log_uniform(20, 45, rng) if rng.random() < 0.4 else rng.uniform(45, 60)
        side = round(2.4 * length)
        smear = draw_close_up(side, length, rng.random() > _DEBRIS_SHARE, rng)
        image, cell = smear.image, known_from_drawing(smear.cells[0]) if smear.cells else None
        centre = centroid_of(cell.heads[0]) if cell else complex(side, side) / 2
        bare = np.clip(
            smear.look.light.mean() + smear.look.saturation * (smear.look.light - smear.look.light.mean()), 1, 255
        )
        glass = bare * rng.lognormal(0.01, 0.015)
    # The field network's guess of a head's place and length is a little off.
    centre += length * complex(*rng.normal(0, 0.045, 2))
    close_up = cut_close_up(image, centre, length * rng.lognormal(0, 0.11), glass)
    shape = CLOSE_UP_SIDE, CLOSE_UP_SIDE
    maps = close_up_targets(cell and cell.moved(close_up.zoom, close_up.from_photograph(0j)), shape)
    return Example(close_up.pixels, maps, np.ones(shape, np.uint8), not from_outlines)
