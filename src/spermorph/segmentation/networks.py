"""Running a finder's two networks, and reading peaks from their maps."""

import math
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from spermorph.imaging.decode import Image
from spermorph.imaging.light import Plane
from spermorph.parallel import batches
from spermorph.runtime import Session
from spermorph.segmentation.manifest import CLOSE_UP_NETWORK, FIELD_NETWORK
from spermorph.segmentation.maps import BARE_GLASS, FIELD_STRIDE, FieldMap

_TILE_SIDE = 1024
"""A larger picture goes through the field network in tiles, so that the network's memory stays bounded."""
_TILE_OVERLAP = 2 * FIELD_STRIDE
_CLOSE_UP_BATCH = 4


class Networks:
    """Each call uses one thread, and any number of threads may call at once."""

    def __init__(self, folder: Path) -> None:
        self._field = Session(folder / FIELD_NETWORK, threads=1, gpu=False)
        self._close_up = Session(folder / CLOSE_UP_NETWORK, threads=1, gpu=False)

    def field_maps(self, picture: Image) -> Plane:
        """The maps of `FieldMap` for a flattened picture of any size, with the shape (maps, height, width)."""
        height, width = picture.shape[:2]
        maps = np.empty((len(FieldMap), height, width), np.uint8)
        for top, left in product(range(0, height, _TILE_SIDE), range(0, width, _TILE_SIDE)):
            above, beside = min(top, _TILE_OVERLAP), min(left, _TILE_OVERLAP)
            reach = _TILE_SIDE + _TILE_OVERLAP
            tile = self._tile_maps(picture[top - above : top + reach, left - beside : left + reach])
            inner = tile[:, above : above + _TILE_SIDE, beside : beside + _TILE_SIDE]
            maps[:, top : top + _TILE_SIDE, left : left + _TILE_SIDE] = inner
        return maps

    def _tile_maps(self, tile: Image) -> Plane:
        height, width = tile.shape[:2]
        below, beside = (FIELD_STRIDE * math.ceil(side / FIELD_STRIDE) - side for side in (height, width))
        padded = np.asarray(
            cv2.copyMakeBorder(tile, 0, below, 0, beside, cv2.BORDER_CONSTANT, value=(BARE_GLASS,) * 3), np.uint8
        )
        return np.asarray(self._field.run([padded[None]])[0][0, :, :height, :width])

    def close_up_maps(self, pictures: Sequence[Image]) -> list[Plane]:
        """The maps of `CloseUpMap` for each close-up."""
        return [
            maps for batch in batches(pictures, _CLOSE_UP_BATCH) for maps in self._close_up.run([np.stack(batch)])[0]
        ]


class Peak(NamedTuple):
    at: complex
    height: float
    """From 0 to 1."""


def peaks(plane: Plane, lowest: float, radius: int) -> list[Peak]:
    """The local maxima of an 8-bit map that are at least `lowest` high and `radius` pixels apart, highest first."""
    highest_near = cv2.dilate(plane, np.ones((2 * radius + 1,) * 2, np.uint8))
    tops = cv2.findNonZero(((plane == highest_near) & (plane >= 255 * lowest)).view(np.uint8))
    found = []
    # A flat top has several equal maxima, of which the first stands for all.
    taken = np.zeros(plane.shape, bool)
    for x, y in [] if tops is None else tops.reshape(-1, 2).tolist():
        if not taken[y, x]:
            taken[y : y + radius + 1, max(0, x - radius) : x + radius + 1] = True
            found.append(Peak(complex(x, y), int(plane[y, x]) / 255))
    return sorted(found, key=lambda peak: -peak.height)
