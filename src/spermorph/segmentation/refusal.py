"""Why a picture gives no cells. The first checks look only at the light, and take a few milliseconds."""

from collections.abc import Sequence

import cv2
import numpy as np

from spermorph.imaging import geometry
from spermorph.imaging.decode import Image
from spermorph.imaging.light import Plane
from spermorph.segmentation.cells import FoundCell
from spermorph.segmentation.flatten import flatten
from spermorph.segmentation.heads import OutlinedHead
from spermorph.segmentation.maps import BARE_GLASS

BLANK = "blank: nothing in it is stained like a head"
BLURRED = "out of focus"
DARK = "bright objects on a dark background, as in fluorescence; a stained smear in bright field is needed"
UNSTAINED = "not stained: its objects show by bright and dark rims, as in a wet preparation or phase contrast"
NOT_A_SMEAR = "not a picture of stained sperm"

_OVERVIEW_SIDE = 640
_DARKEST_GLASS = 45
"""The grey level that the brightest twentieth of a bright-field photograph passes, even through an eyepiece."""
_STAINED = 0.25
"""A pixel that takes this share of the light, in any colour, is stained."""
_MOST_STAINED = 0.45
"""A smear is mostly bare glass."""
_RIM = 0.1
_MOST_BRIGHT_RIMS = 0.12
"""Dye only takes light away. Unstained cells bend it, and have this many bright pixels or more for each dark one."""
_MOST_BLUR = 0.26
"""The width of the usual head's edge, in head lengths, beyond which a field is out of focus."""


class Overview:
    """A small, flattened copy of a photograph, with what can be told from it alone."""

    def __init__(self, photograph: Image) -> None:
        self._flat = flatten(photograph, 0.5 ** max(0, np.ceil(np.log2(max(photograph.shape[:2]) / _OVERVIEW_SIDE))))
        self._sparse = photograph[:: 1 + len(photograph) // 200, :: 1 + photograph.shape[1] // 200].max(axis=2)
        red, green, blue = cv2.split(self._flat.pixels)
        self._stained = cv2.min(red, cv2.min(green, blue)) < BARE_GLASS * (1 - _STAINED)
        self._grey: Plane = cv2.cvtColor(self._flat.pixels, cv2.COLOR_RGB2GRAY)

    def problem(self) -> str:
        """The reason, if the picture is plainly no stained smear, and otherwise an empty string."""
        if np.percentile(self._sparse, 95) < _DARKEST_GLASS:
            return DARK if self._sparse.max() > 2 * _DARKEST_GLASS else BLANK
        if np.count_nonzero(self._stained) > _MOST_STAINED * self._flat.lit.mean() * self._stained.size:
            return NOT_A_SMEAR
        return UNSTAINED if self.bright_rims() > _MOST_BRIGHT_RIMS else ""

    def bright_rims(self) -> float:
        glass = float(np.median(self._grey[::4, ::4]))
        bright, dark = (
            np.count_nonzero(self._grey > glass * (1 + _RIM)),
            np.count_nonzero(self._grey < glass * (1 - _RIM)),
        )
        return float(bright / (dark + 0.002 * self._grey.size))

    def reason_for_no_cells(self) -> str:
        """Why the networks found no sperm in a picture that has no plain `problem`."""
        if np.count_nonzero(self._stained) < 0.0005 * self._stained.size:
            return BLANK
        steepest = cv2.morphologyEx(self._grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)).max()
        return BLURRED if steepest < 0.35 * (BARE_GLASS - int(self._grey.min())) else NOT_A_SMEAR


def is_blurred(heads: Sequence[OutlinedHead]) -> bool:
    return bool(heads) and float(np.median([head.blur for head in heads])) > _MOST_BLUR


def shows_sperm(cells: Sequence[FoundCell]) -> bool:
    """Dots and letters can pass for heads, but they have neither a tail nor an acrosome."""
    return any(
        cell.excluded != "debris" and (geometry.TAIL in cell.outlines or geometry.ACROSOME in cell.outlines)
        for cell in cells
    )
