"""The named measurements of a cell, and their units."""

from collections.abc import Mapping
from typing import NamedTuple


class Measurement(NamedTuple):
    """`dimension` is 1 for a length, 2 for an area, and 0 for what does not depend on the scale."""

    title: str
    dimension: int


MEASUREMENTS = {
    "length": Measurement("Length", 1),
    "width": Measurement("Width", 1),
    "area": Measurement("Area", 2),
    "ratio": Measurement("Length ÷ width", 0),
    "ellipticity": Measurement("Ellipticity", 0),
    "acrosome_share": Measurement("Acrosome share", 0),
}


def scaled(in_pixels: Mapping[str, float], um_per_pixel: float | None) -> dict[str, float]:
    """Round measurements for showing. Sizes are in µm with a scale, and otherwise in pixels."""
    return {
        name: round(in_pixels[name] * (um_per_pixel or 1) ** measurement.dimension, 2)
        for name, measurement in MEASUREMENTS.items()
        if name in in_pixels
    }


def unit_of(name: str, length_unit: str) -> str:
    return ("", length_unit, f"{length_unit}²")[MEASUREMENTS[name].dimension]
