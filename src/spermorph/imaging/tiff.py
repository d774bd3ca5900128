"""The pictures in a TIFF file, as microscopes, OME and ImageJ write them."""

import io
import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image as Pillow
from tifffile import COMPRESSION, PHOTOMETRIC, PLANARCONFIG

from spermorph.errors import ImageError
from spermorph.imaging import tiff_metadata
from spermorph.imaging.levels import to_8_bits

MAX_PAGES = 10_000

_MOST_SAMPLES = 4
"""Red, green, blue and alpha."""

_STACK_AXES = "ZT"
"""Along these axes, focus and time, the pictures may all show one field."""

# For each value of the orientation tag: whether to swap rows with columns, and then the steps down and across.
_ORIENTATIONS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}

# Failures are reported through ImageError, so tifffile's own messages would only repeat them.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Plane:
    """Where one page's worth of pixels is. Some programs write a single header, and `position` counts from it."""

    page: int
    position: int = 0


@dataclass(frozen=True)
class Picture:
    """One plane, or the red, green and blue planes of a composite. Pictures of one stack share a `stack` number."""

    planes: tuple[Plane, ...]
    width: int
    height: int
    um_per_pixel: float | None = None
    stack: int | None = None


class Tiff:
    """Opening reads headers only. `pictures` are in the file's order, without those that it marks as previews."""

    def __init__(self, content: bytes, max_pixels: int) -> None:
        self._content, self._max_pixels = content, max_pixels
        self._file = tifffile.TiffFile(io.BytesIO(content))
        _require_few(len(self._file.pages))
        described = list(self._described_pictures())
        taken = {plane.page for picture in described for plane in picture.planes}
        others = [self._picture([Plane(page)]) for page in range(len(self._file.pages)) if page not in taken]
        pictures = sorted(described + others, key=lambda picture: picture.planes[0].page)
        if not pictures:
            raise ImageError("damaged or truncated: the TIFF holds no picture")
        self.pictures = [picture for picture in pictures if not self._is_preview(picture)] or pictures[:1]

    @property
    def is_cut_short(self) -> bool:
        """Whether the last page that can be read points on to another."""
        pointer = self._file.pages.next_page_offset
        return pointer is not None and any(self._content[pointer : pointer + self._file.tiff.offsetsize])

    def pixels(self, picture: Picture) -> NDArray[np.uint8]:
        """Upright pixels of the shape (height, width, 1, 3 or 4)."""
        page = self._header(picture.planes[0])
        if len(picture.planes) == 1 and _needs_colour_conversion(page):
            self._pillow.seek(page.index)
            return np.asarray(self._pillow.convert("RGBA"))
        if len(picture.planes) == 1:
            samples = _colour_samples(page, self._samples(picture.planes[0]))
        else:
            samples = np.concatenate([self._samples(plane) for plane in picture.planes], axis=2)
        pixels = to_8_bits(samples)
        if page.photometric == PHOTOMETRIC.MINISWHITE:
            pixels = 255 - pixels
        swap, down, across = _ORIENTATIONS.get(page.tags.valueof("Orientation"), (False, 1, 1))
        return (pixels.swapaxes(0, 1) if swap else pixels)[::down, ::across]

    @cached_property
    def _pillow(self) -> Pillow.Image:
        return Pillow.open(io.BytesIO(self._content), formats=["TIFF"])

    def _header(self, plane: Plane) -> tifffile.TiffPage:
        return self._file.pages.get(plane.page).aspage()

    def _is_preview(self, picture: Picture) -> bool:
        page = self._header(picture.planes[0])
        return page.is_reduced or page.is_mask

    def _picture(self, planes: Sequence[Plane]) -> Picture:
        page = self._header(planes[0])
        return Picture(tuple(planes), page.imagewidth, page.imagelength)

    def _described_pictures(self) -> Iterator[Picture]:
        """The pictures of tifffile's series, which say what each page is: a channel, a focus or a moment."""
        descriptions = tiff_metadata.describe_series(self._file)
        for number, (series, description) in enumerate(zip(self._file.series, descriptions, strict=True)):
            if series.keyframe.is_subifd:
                continue
            planes = _planes_of(series)
            axes, shape = _axes_across_planes(series, len(planes))
            places = np.arange(len(planes)).reshape(shape)
            if "C" in axes and series.keyframe.samplesperpixel == 1:
                order = description.rgb_order(shape[axes.index("C")])
                groups = np.moveaxis(places, axes.index("C"), -1)[..., order].reshape(-1, len(order))
            else:
                groups = places.reshape(-1, 1)
            stack = number if set(axes) & set(_STACK_AXES) else None
            for group in groups:
                present = [plane for place in group if (plane := planes[place])]
                if len(present) == len(group):
                    yield replace(self._picture(present), um_per_pixel=description.um_per_pixel, stack=stack)
                elif present:
                    raise ImageError("some of its colour channels are in other files; export it as one RGB TIFF")

    def _samples(self, plane: Plane) -> NDArray[Any]:
        """The stored values, of the shape (height, width, samples)."""
        page = self._header(plane)
        if page.imagedepth > 1 or page.samplesperpixel > _MOST_SAMPLES:
            raise ImageError("a volume, or more than four channels; export it as an RGB TIFF")
        if max(page.size, math.prod(page.chunks)) > _MOST_SAMPLES * self._max_pixels:
            raise ImageError("damaged: its pages or tiles are larger than the picture can be")
        # Uncompressed pixels in one piece are read whatever their stated length, which some cameras get wrong.
        if not page.is_contiguous:
            _require_all_pixels(page, len(self._content))
        if plane.position:
            stored = np.dtype(page.dtype).newbyteorder(self._file.byteorder)
            values = np.frombuffer(self._content, stored, page.size, page.dataoffsets[0] + plane.position * page.nbytes)
        else:
            values = page.asarray(maxworkers=1)
        separate, _, height, width, interleaved = page.shaped
        values = values.reshape(separate, height, width, interleaved).transpose(1, 2, 0, 3).reshape(height, width, -1)
        # Packed pixels of 10, 12 or 14 bits state their range, so they are made to fill 16 bits.
        return values << (16 - page.bitspersample) if page.bitspersample in (10, 12, 14) else values


def _require_few(pages: int) -> None:
    if pages > MAX_PAGES:
        raise ImageError(f"more than the limit of {MAX_PAGES:,} pages")


def _require_all_pixels(page: tifffile.TiffPage, file_size: int) -> None:
    """Missing strips and tiles would otherwise be filled in with black, and a cut JPEG with grey."""
    pieces = list(zip(page.dataoffsets, page.databytecounts, strict=True))
    if len(pieces) < math.prod(page.chunked) or not all(0 < size <= file_size - start for start, size in pieces):
        raise ImageError("damaged or truncated: some of its pixels are missing")


def _planes_of(series: tifffile.TiffPageSeries) -> list[Plane | None]:
    """None stands for a plane that an OME data set keeps in another file."""
    count = series.size // series.keyframe.size
    _require_few(count)
    if series.is_truncated:
        return [Plane(series.keyframe.index, position) for position in range(count)]
    return [None if page is None else Plane(page.index) for page in series]


def _axes_across_planes(series: tifffile.TiffPageSeries, planes: int) -> tuple[str, tuple[int, ...]]:
    """The letters and lengths of the series' first axes, which run from plane to plane and not within one."""
    for count in range(series.ndim):
        if math.prod(series.shape[:count]) == planes:
            return series.axes[:count], series.shape[:count]
    return "I", (planes,)


def _needs_colour_conversion(page: tifffile.TiffPage) -> bool:
    """Pillow turns palettes, CMYK, YCbCr, Lab and alpha into RGB, where tifffile gives the stored values."""
    if np.max(page.bitspersample) > 8:
        return False
    plain = _photometric(page) in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB) and page.samplesperpixel in (1, 3)
    return not plain or page.bitspersample != 8 or page.compression == COMPRESSION.OJPEG


def _photometric(page: tifffile.TiffPage) -> int:
    """What the unpacked samples mean. The JPEG codec has already turned interleaved YCbCr into RGB."""
    is_converted = page.compression == COMPRESSION.JPEG and page.planarconfig == PLANARCONFIG.CONTIG
    return PHOTOMETRIC.RGB if is_converted and page.photometric == PHOTOMETRIC.YCBCR else page.photometric


def _colour_samples(page: tifffile.TiffPage, samples: NDArray[Any]) -> NDArray[Any]:
    """Grey, or red, green and blue. Cameras use a further deep sample as padding, so it is not taken for alpha."""
    if _photometric(page) not in (PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB):
        raise ImageError(f"{page.bitspersample}-bit pixels that are neither grey nor RGB; export it as an RGB TIFF")
    return samples[..., : 3 if samples.shape[2] >= 3 else 1]
