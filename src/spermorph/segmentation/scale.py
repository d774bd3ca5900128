"""A scale in µm a pixel: reading it as people type it, and checking it against the heads."""

import math
import re
import statistics
import unicodedata
from collections.abc import Sequence

from spermorph.errors import ScaleError

SCALES = (0.005, 2.0)
"""The least and the greatest scale that is taken. Beyond them a head is under 3 or over 800 pixels long."""
PLAUSIBLE_HEAD_LENGTHS = (1.5, 15.0)
"""The median head must be this long, in µm. A normal one is 4.1, so only a wrong scale gives a length outside."""

OTHER_MAGNIFICATION = 1.4
"""Objectives differ by a factor of 1.5 or more, and the usual heads of two fields of one smear by much less."""

_MICROMETRES_IN = {"": 1.0, "μ": 1.0, "μm": 1.0, "um": 1.0, "micron": 1.0, "microns": 1.0, "nm": 0.001}
_TYPED = re.compile(r"([0-9]*[.,]?[0-9]+(?:e-?[0-9]+)?) ?([a-zμ]*?) ?(?:(?:/|per|a) ?(?:px|pix|pixel))?")


def parse_scale(given: float | str | None) -> float | None:
    """Read a scale such as 0.07, "0,07", "0.07 µm" or "70 nm/px". An empty text is no scale."""
    text = "" if given is None else " ".join(unicodedata.normalize("NFKC", str(given)).lower().split())
    if not text:
        return None
    typed = _TYPED.fullmatch(text)
    if typed and typed[2] in _MICROMETRES_IN:
        scale = round(float(typed[1].replace(",", ".")) * _MICROMETRES_IN[typed[2]], 12)
        if SCALES[0] <= scale <= SCALES[1]:
            return scale
    raise ScaleError(
        f"The scale is in µm a pixel, from {SCALES[0]} to {SCALES[1]:g}, not {given}. Leave it out if unknown."
    )


def is_plausible(um_per_pixel: float, head_lengths: Sequence[float]) -> bool:
    """Whether these heads, measured in pixels, could be real ones at this scale. With no heads, any scale could do."""
    least, most = PLAUSIBLE_HEAD_LENGTHS
    return not head_lengths or least <= statistics.median(head_lengths) * um_per_pixel <= most


def require_plausible(um_per_pixel: float, head_lengths: Sequence[float]) -> None:
    if not is_plausible(um_per_pixel, head_lengths):
        pixels = statistics.median(head_lengths)
        raise ScaleError(
            f"At a scale of {um_per_pixel:g} µm a pixel the median head, of {pixels:.0f} pixels, would be "
            f"{pixels * um_per_pixel:.2g} µm long, and a real one is about 4. Give these photographs' own scale."
        )


def differ(length: float, other: float, factor: float) -> bool:
    """Whether either of two lengths is more than `factor` times the other."""
    return abs(math.log(length / other)) > math.log(factor)
