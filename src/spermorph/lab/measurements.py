"""Which of a cell's measurements people are shown, and in what units."""

from collections.abc import Mapping

from spermorph.segmentation.measurement_table import MEASUREMENTS, in_micrometres

BY_NAME = {measurement.name: measurement for measurement in MEASUREMENTS}
SHOWN = (
    *("length", "width", "area", "ratio", "ellipticity", "acrosome_share", "vacuole_share"),
    *("midpiece_length", "midpiece_width", "midpiece_angle", "tail_length"),
)
"""The measurements on the review page and in report.html. cells.csv and report.json have them all."""


def scaled(in_pixels: Mapping[str, float], um_per_pixel: float | None, digits: int) -> dict[str, float]:
    """Round measurements for showing. Sizes are in µm with a scale, and otherwise in pixels."""
    return {name: round(value, digits) for name, value in in_micrometres(in_pixels, um_per_pixel or 1).items()}


def unit_of(name: str, length_unit: str) -> str:
    return {"length": length_unit, "area": f"{length_unit}²", "angle": "°", "none": ""}[BY_NAME[name].dimension]
