"""Why a picture gives no cells. The first checks look only at the light, and take a few milliseconds."""

import functools
import math
from collections.abc import Sequence

import cv2
import numpy as np

from spermorph.imaging import geometry
from spermorph.imaging.decode import Image
from spermorph.imaging.light import Plane
from spermorph.segmentation.cells import PLAIN_HEAD, SURE_HEAD, FoundCell
from spermorph.segmentation.flatten import flatten
from spermorph.segmentation.heads import OutlinedHead
from spermorph.segmentation.maps import BARE_GLASS, resized
from spermorph.taxonomy import Exclusion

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
_BUSY, _LEAST_IN_HEADS = 0.15, 0.05
"""Where more than the first share of a picture is stained, at least the second share of that must be heads."""
_FEW = 0.002
"""A smaller share of the pixels could be noise or dust."""
_RIM = 0.1
"""A rim is this much brighter or darker than the glass."""
_MOST_BRIGHT_RIMS = 0.3
"""Dye only takes light away. Unstained cells bend it, and have this many bright pixels or more for each dark one."""
_SOFTEST_EDGE = 0.35
"""In focus, some edge of the overview covers this share of its whole contrast within three pixels."""
_MOST_BLUR = 0.26
"""The width of the usual head's edge, in head lengths, beyond which a field is out of focus."""


class Overview:
    """A small copy of a photograph, with what can be told from it alone."""

    def __init__(self, photograph: Image) -> None:
        self._zoom = 0.5 ** max(0, math.ceil(math.log2(max(photograph.shape[:2]) / _OVERVIEW_SIDE)))
        small = resized(photograph, self._zoom)
        flat = flatten(small, 1)
        self._brightness: Plane = functools.reduce(cv2.max, cv2.split(small))
        self._grey: Plane = cv2.cvtColor(flat.pixels, cv2.COLOR_RGB2GRAY)
        self._lit_pixels = flat.lit.mean() * self._grey.size
        darkest: Plane = functools.reduce(cv2.min, cv2.split(flat.pixels))
        # At this size the fall of light towards an eyepiece's rim survives flattening, but it dims all colours alike.
        unstained = BARE_GLASS if flat.lit.all() else functools.reduce(cv2.max, cv2.split(flat.pixels))
        self._stained_pixels = np.count_nonzero(darkest < unstained * (1 - _STAINED))

    def problem(self) -> str:
        """The reason, if the picture is plainly no stained smear, and otherwise an empty string."""
        glass = np.percentile(self._brightness[::4, ::4], 95)
        if glass < _DARKEST_GLASS:
            return DARK if self._brightness.max() > 2 * _DARKEST_GLASS else BLANK
        if self._stained_pixels > _MOST_STAINED * self._lit_pixels:
            return NOT_A_SMEAR
        level = np.median(self._grey[::4, ::4])
        bright = np.count_nonzero((self._grey > level * (1 + _RIM)) & (self._brightness > glass))
        dark = np.count_nonzero(self._grey < level * (1 - _RIM))
        return UNSTAINED if bright > _MOST_BRIGHT_RIMS * max(float(dark), _FEW * self._grey.size) else ""

    def shows_sperm(self, heads: Sequence[OutlinedHead], cells: Sequence[FoundCell]) -> bool:
        """Whether these are the cells of a smear.

        Dots and letters can pass for heads, but have neither a tail nor a plain acrosome. Among the many shapes of an
        everyday photograph a few can pass for whole cells, but they hold next to none of its colour.
        """
        sperm = [cell for cell in cells if cell.excluded != Exclusion.DEBRIS]
        in_heads = sum(cell.measurements.get("area", 0) for cell in sperm) * self._zoom**2
        if self._stained_pixels > _BUSY * self._lit_pixels and in_heads < _LEAST_IN_HEADS * self._stained_pixels:
            return False
        plain_head = any(head.acrosome and head.confidence >= PLAIN_HEAD for head in heads)
        return bool(sperm) and (plain_head or any(geometry.TAIL in cell.outlines for cell in sperm))

    def reason_for_no_cells(self) -> str:
        """Why the networks found no sperm in a picture that has no plain `problem`."""
        if self._stained_pixels < _FEW / 4 * self._grey.size:
            return BLANK
        steepest = cv2.morphologyEx(self._grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)).max()
        return BLURRED if steepest < _SOFTEST_EDGE * (BARE_GLASS - int(self._grey.min())) else NOT_A_SMEAR


def is_blurred(heads: Sequence[OutlinedHead]) -> bool:
    sure = [head for head in heads if head.confidence >= SURE_HEAD] or heads
    return bool(sure) and float(np.median([head.blur for head in sure])) > _MOST_BLUR
