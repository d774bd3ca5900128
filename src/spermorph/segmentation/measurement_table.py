"""The name, title and dimension of each measurement. docs/methods/finder.md gives the formulas."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

Dimension = Literal["length", "area", "angle", "none"]


@dataclass(frozen=True)
class Measurement:
    """Lengths and areas are in pixels until a caller scales them. Angles are in degrees."""

    name: str
    title: str
    dimension: Dimension


MEASUREMENTS = (
    Measurement("length", "Head length", "length"),
    Measurement("width", "Head width", "length"),
    Measurement("area", "Head area", "area"),
    Measurement("ratio", "Length to width", "none"),
    Measurement("ellipticity", "Ellipticity", "none"),
    Measurement("acrosome_share", "Acrosome share", "none"),
    Measurement("perimeter", "Head perimeter", "length"),
    Measurement("elongation", "Elongation", "none"),
    Measurement("regularity", "Regularity", "none"),
    Measurement("symmetry", "Symmetry", "none"),
    Measurement("taper", "Taper", "none"),
    Measurement("heads", "Heads", "none"),
    Measurement("vacuoles", "Vacuoles", "none"),
    Measurement("vacuole_share", "Vacuole share", "none"),
    Measurement("nuclear_vacuoles", "Vacuoles behind the acrosome", "none"),
    Measurement("midpiece_length", "Midpiece length", "length"),
    Measurement("midpiece_width", "Midpiece width", "length"),
    Measurement("midpiece_angle", "Midpiece angle", "angle"),
    Measurement("midpiece_insertion", "Midpiece insertion", "none"),
    Measurement("cytoplasm_area", "Excess cytoplasm", "area"),
    Measurement("tails", "Tails", "none"),
    Measurement("tail_length", "Tail length", "length"),
    Measurement("tail_length_seen", "Tail length in the picture", "length"),
    Measurement("tail_width", "Tail width", "length"),
    Measurement("tail_bend", "Sharpest bend of the tail", "angle"),
    Measurement("tail_turn", "Total turn of the tail", "angle"),
)

_POWERS = {measurement.name: {"length": 1, "area": 2}.get(measurement.dimension, 0) for measurement in MEASUREMENTS}


def in_micrometres(measurements: Mapping[str, float], um_per_pixel: float) -> dict[str, float]:
    return {name: value * um_per_pixel ** _POWERS[name] for name, value in measurements.items()}
