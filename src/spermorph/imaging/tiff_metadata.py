"""What OME and ImageJ record about a picture: the size of its pixels, and the colours of its channels."""

import math
from dataclasses import dataclass
from xml.etree import ElementTree

import numpy as np
import tifffile

from spermorph.errors import ImageError

# ImageJ writes the micro sign as an escape sequence.
_MICROMETRES_IN = {
    **dict.fromkeys(("um", "\u00b5m", "\u03bcm", "\\u00b5m", "micron", "microns", "micrometer"), 1.0),
    "nm": 1e-3,
    "mm": 1e3,
    "cm": 1e4,
    "m": 1e6,
    "inch": 25_400.0,
    "in": 25_400.0,
}

_FINEST_PIXEL, _COARSEST_PIXEL = 0.002, 1.0
"""Micrometres. At 1, which programs write when they know no better, a head is 4 pixels long. 300 dpi is 85."""

_SQUARE_WITHIN = 0.01
"""Pixels whose sides differ by more than this share have no single size."""

Colour = tuple[int, ...]
"""Red, green and blue."""


@dataclass(frozen=True)
class Description:
    """`colours` are those in which the channels are shown, if the file gives them."""

    um_per_pixel: float | None = None
    colours: tuple[Colour, ...] = ()

    def rgb_order(self, channels: int) -> list[int]:
        """Which channels are red, green and blue. Where the colours do not tell, they are taken in that order."""
        if channels == 1:
            return [0]
        if channels != 3:
            raise ImageError(f"{channels} channels, where a colour photograph has red, green and blue")
        primaries = [int(np.argmax(colour)) for colour in self.colours]
        return [primaries.index(primary) for primary in range(3)] if sorted(primaries) == [0, 1, 2] else [0, 1, 2]


def describe_series(file: tifffile.TiffFile) -> list[Description]:
    """One description for each of the file's series."""
    count = len(file.series)
    if count and file.series[0].kind == "ome":
        images = [
            _from_ome(pixels) for pixels in ElementTree.fromstring(file.ome_metadata or "").iterfind(".//{*}Pixels")
        ]
        if len(images) == count:
            return images
        # The data set has images in other files too, so only what holds for all of them is known to hold here.
        return [images[0] if len(set(images)) == 1 else Description()] * count
    return [_from_imagej(file) if file.is_imagej else Description()] * count


def _from_ome(pixels: ElementTree.Element) -> Description:
    across, down = (
        _micrometres(float(pixels.get(f"PhysicalSize{axis}", 0)), pixels.get(f"PhysicalSize{axis}Unit", "um"))
        for axis in "XY"
    )
    # A colour is red, green, blue and alpha in one signed 32-bit number. The default is white.
    packed = [int(channel.get("Color", -1)) % 2**32 for channel in pixels.iterfind("{*}Channel")]
    return Description(_pixel_size(across, down or across), tuple(tuple(colour.to_bytes(4)[:3]) for colour in packed))


def _from_imagej(file: tifffile.TiffFile) -> Description:
    metadata = file.imagej_metadata or {}
    unit = str(metadata.get("unit"))
    across, down = (_micrometres(1 / pixels, unit) if pixels else 0 for pixels in file.pages.first.resolution)
    tables = np.reshape(metadata.get("LUTs", []), (-1, 3, 256))
    return Description(_pixel_size(across, down), tuple(tuple(table[:, -1].tolist()) for table in tables))


def _micrometres(length: float, unit: str) -> float:
    """0 for a unit that is no length, such as `pixel`."""
    return length * _MICROMETRES_IN.get(unit.lower(), 0)


def _pixel_size(across: float, down: float) -> float | None:
    is_square = math.isclose(across, down, rel_tol=_SQUARE_WITHIN)
    return across if is_square and _FINEST_PIXEL <= across < _COARSEST_PIXEL else None
