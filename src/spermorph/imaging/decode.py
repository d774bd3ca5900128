"""The only image decoder. Whatever the file was, the result is upright 8-bit RGB."""

import hashlib
import io
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image as Pillow
from PIL import ImageOps, UnidentifiedImageError

from spermorph.errors import ImageError
from spermorph.imaging.levels import to_8_bits

Image = NDArray[np.uint8]
"""(height, width, 3), RGB."""

SUFFIXES = frozenset({".bmp", ".png", ".jpg", ".jpeg", ".jfif", ".tif", ".tiff", ".webp", ".gif", ".heic", ".heif"})
MAX_PIXELS = 80_000_000
MAX_FILE_BYTES = 500_000_000
MIN_SIDE = 8

_PILLOW_FORMATS = ("BMP", "PNG", "JPEG", "WEBP", "GIF")
_TIFF_SIGNATURES = (b"II", b"MM")
_PNG_BITS_AT = 24
_LARGE_PIXELS = 25_000_000
_UNPACKING_LARGE = threading.Lock()
"""Unpacking holds three copies of a picture for a moment, so threads take turns at the large ones."""
_TOO_LARGE = f"larger than the limit of {MAX_PIXELS // 10**6} megapixels"

# Failures are reported through ImageError, so the libraries' own messages would only repeat them.
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
warnings.filterwarnings("ignore", category=Pillow.DecompressionBombWarning)


@dataclass(frozen=True)
class Page:
    """One of the `count` fields in a file, numbered from 0. `um_per_pixel` is what OME or ImageJ recorded, if any."""

    index: int
    count: int
    image: Image
    um_per_pixel: float | None

    def name_in(self, file_name: str) -> str:
        """What this field is called in tables and reports."""
        return f"{file_name} page {self.index + 1}" if self.count > 1 else file_name


def require_size_within_limit(file_bytes: int) -> None:
    if file_bytes > MAX_FILE_BYTES:
        raise ImageError(f"larger than the limit of {MAX_FILE_BYTES // 10**6} MB for one image")


def read_bytes(path: Path) -> bytes:
    try:
        require_size_within_limit(path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise ImageError(f"cannot be read: {error.strerror}") from None


def read(path: Path) -> Image:
    """The one image in a file. A file of several fields is refused, since any one of them would be a guess."""
    return only_image(read_bytes(path))


def only_image(content: bytes) -> Image:
    """As `read`, for a file's content."""
    fields = _open(content)
    if fields.count > 1:
        raise ImageError(f"holds {fields.count} images where one is expected; save each as a file of its own")
    return fields.page(0).image


def on_white(content: bytes) -> Image:
    """A drawing, such as a logo, as it looks on paper: white wherever it is transparent."""
    fields = _open(content)
    with _failures_explained():
        return from_array(fields.pixels(0), ground=255)


def decode(content: bytes, page: int = 0) -> Image:
    """The image of the `Page` with that index."""
    fields = _open(content)
    if not 0 <= page < fields.count:
        raise ImageError(f"has no page with the index {page}; its pages are 0 to {fields.count - 1}")
    return fields.page(page).image


def pages(content: bytes) -> Iterator[Page]:
    """Every field in a file, decoded one at a time, by content and never by suffix.

    Sizes are checked from the headers, before any pixel is unpacked. A file that is damaged part of the way through
    gives the pages before the damage, and then raises ImageError. A stack is read through once before its first page.
    """
    fields = _open(content)
    yield from map(fields.page, range(fields.count))
    if fields.is_cut_short:
        raise ImageError(f"damaged or truncated: whatever followed page {fields.count} is lost")


@dataclass(frozen=True)
class _Fields:
    """An open file. `pixels` unpacks the field with a given index."""

    pixel_sizes: list[float | None]
    pixels: Callable[[int], NDArray[Any]]
    is_cut_short: bool = False

    @property
    def count(self) -> int:
        return len(self.pixel_sizes)

    def page(self, index: int) -> Page:
        with _failures_explained():
            return Page(index, self.count, from_array(self.pixels(index)), self.pixel_sizes[index])


def _open(content: bytes) -> _Fields:
    if content[4:8] == b"ftyp":
        raise ImageError("HEIC is not supported; export the photograph as JPEG")
    with _failures_explained():
        return _open_tiff(content) if content.startswith(_TIFF_SIGNATURES) else _open_with_pillow(content)


@contextmanager
def _failures_explained() -> Iterator[None]:
    try:
        yield
    except ImageError:
        raise
    except Pillow.DecompressionBombError:
        raise ImageError(_TOO_LARGE) from None
    except UnidentifiedImageError:
        raise ImageError("not a BMP, PNG, JPEG, TIFF, WebP or GIF image, or its header is damaged") from None
    except Exception as error:
        # A damaged header makes tifffile and its codecs fail with errors of nearly every type.
        raise ImageError(f"damaged or truncated: {error}") from None


def _open_tiff(content: bytes) -> _Fields:
    # Imported here, so that only those who open a TIFF wait for tifffile to load.
    from spermorph.imaging.stacks import fields_among
    from spermorph.imaging.tiff import Tiff

    tiff = Tiff(content, MAX_PIXELS)
    for picture in tiff.pictures:
        _require_few_pixels(picture.width, picture.height)
    fields = fields_among(tiff.pictures, tiff.pixels)
    return _Fields(
        [field.um_per_pixel for field in fields], lambda index: tiff.pixels(fields[index]), tiff.is_cut_short
    )


def _open_with_pillow(content: bytes) -> _Fields:
    picture = Pillow.open(io.BytesIO(content), formats=_PILLOW_FORMATS)
    _require_few_pixels(*picture.size)
    # The further frames in a phone's JPEG are previews and depth maps.
    frames = 1 if picture.format == "MPO" else getattr(picture, "n_frames", 1)
    if frames > 1:
        return _Fields([None] * frames, lambda index: _frame_pixels(picture, index))
    if picture.format == "PNG" and content[_PNG_BITS_AT] > 8:
        return _Fields([None], lambda _: _deep_pixels(content))
    return _Fields([None], lambda _: _pixels(picture))


def _require_few_pixels(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise ImageError(_TOO_LARGE)


def _frame_pixels(animation: Pillow.Image, index: int) -> NDArray[Any]:
    animation.seek(index)
    _require_few_pixels(*animation.size)
    return _pixels(animation.copy())


def _pixels(picture: Pillow.Image) -> NDArray[Any]:
    """Closes the picture, so that Pillow's copy of the pixels is not held while they are worked on."""
    is_large = picture.width * picture.height > _LARGE_PIXELS
    with closing(picture), _UNPACKING_LARGE if is_large else nullcontext():
        ImageOps.exif_transpose(picture, in_place=True)
        mode = "RGBA" if picture.has_transparency_data else "RGB"
        return np.asarray(picture if picture.mode == mode else picture.convert(mode))


def _deep_pixels(content: bytes) -> NDArray[Any]:
    # Pillow clips 16-bit grey and keeps only the high byte of colour; OpenCV keeps the depth.
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR)
    if pixels is None:
        raise ImageError("damaged or truncated")
    return pixels[..., ::-1]


def from_array(array: NDArray[Any], ground: int | None = None) -> Image:
    """Accept grey, RGB or RGBA pixels: 8-bit, 10- to 16-bit, or floats up to 1 or in one of those ranges.

    Transparent pixels take the grey level `ground` or, without one, the picture's usual colour.
    """
    if array.ndim == 2:
        array = array[..., None]
    if array.ndim != 3 or array.shape[2] not in (1, 3, 4):
        raise ImageError(f"an image array is (height, width) or (height, width, 1, 3 or 4), not {array.shape}")
    if min(array.shape[:2]) < MIN_SIDE:
        raise ImageError(f"only {array.shape[1]} by {array.shape[0]} pixels; the least is {MIN_SIDE} a side")
    _require_few_pixels(*array.shape[:2])
    pixels = to_8_bits(array)
    if pixels.shape[2] == 1:
        pixels = np.repeat(pixels, 3, axis=2)
    return np.ascontiguousarray(_without_alpha(pixels, ground) if pixels.shape[2] == 4 else pixels)


def from_pillow(picture: Pillow.Image) -> Image:
    """A caller's picture, as the file that it came from would be read. The picture itself is left as it is."""
    with _failures_explained():
        _require_few_pixels(*picture.size)
        is_deep = picture.mode.startswith(("I", "F"))
        return from_array(np.asarray(picture) if is_deep else _pixels(picture.copy()))


def _without_alpha(pixels: Image, ground: int | None) -> Image:
    colour, alpha = pixels[..., :3], pixels[..., 3:]
    if alpha.min() == 255 or alpha.max() == 0:
        return colour
    # What lies under a transparent pixel is arbitrary, and black there would look like stain.
    behind = np.median(colour[alpha[..., 0] == alpha.max()], axis=0).astype(np.float32) if ground is None else ground
    opacity = alpha / np.float32(alpha.max())
    return np.rint(colour * opacity + behind * (1 - opacity)).astype(np.uint8)


def pixel_hash(image: Image) -> str:
    """Equal for equal pixels, whatever the file's format or bytes."""
    digest = hashlib.sha256(str(image.shape).encode())
    digest.update(np.ascontiguousarray(image).data)
    return digest.hexdigest()[:24]


def shrunk(image: Image, longest: int) -> Image:
    """The image with its longer side at most `longest` pixels."""
    scale = longest / max(image.shape[:2])
    if scale >= 1:
        return image
    size = (max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale)))
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA), np.uint8)


def encode(image: Image, suffix: str = ".jpg", quality: int = 90) -> bytes:
    options = [cv2.IMWRITE_JPEG_QUALITY, quality] if suffix == ".jpg" else []
    return cv2.imencode(suffix, cv2.cvtColor(image, cv2.COLOR_RGB2BGR), options)[1].tobytes()
