"""A crop's measurements as a row of numbers, for a classifier."""

from collections.abc import Sequence

import numpy as np

from spermorph.imaging.decode import Image
from spermorph.labels import Floats
from spermorph.segmentation.finder import Finder
from spermorph.segmentation.measurement_table import MEASUREMENTS, in_micrometres

NAMES = tuple(measurement.name for measurement in MEASUREMENTS)

_NOT_MEASURED = -1.0
"""Lies below what can be measured, so that a tree can split it off."""


def measurement_features(finder: Finder, crop: Image, names: Sequence[str]) -> Floats:
    """The named measurements in pixels, the same in head lengths, and whether the tail is cut."""
    cells = finder.find_in_crop(crop).cells
    in_pixels = cells[0].measurements if cells else {}
    relative = in_micrometres(in_pixels, 1 / in_pixels["length"]) if in_pixels.get("length") else {}
    values = [found.get(name, _NOT_MEASURED) for found in (in_pixels, relative) for name in names]
    return np.array([*values, bool(cells) and cells[0].tail_cut], np.float32)
