"""The only image decoder. Whatever the file was, the result is upright 8-bit RGB."""

import hashlib
import io
import warnings
from pathlib import Path
from typing import IO, Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image as Pillow
from PIL import ImageOps, UnidentifiedImageError

from spermorph.errors import ImageError

Image = NDArray[np.uint8]
"""(height, width, 3), RGB."""

SUFFIXES = frozenset({".bmp", ".png", ".jpg", ".jpeg", ".jfif", ".tif", ".tiff", ".webp", ".gif", ".heic", ".heif"})
MAX_PIXELS = 80_000_000
MAX_FILE_BYTES = 500_000_000
MIN_SIDE = 8

_FORMATS = ("BMP", "PNG", "JPEG", "TIFF", "WEBP", "GIF")
_TIFF_BITS, _PNG_BITS_AT = 258, 24
_TOO_LARGE = f"larger than the limit of {MAX_PIXELS // 10**6} megapixels"

# Failures are reported through ImageError, so the libraries' own messages would only repeat them.
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
warnings.filterwarnings("ignore", category=Pillow.DecompressionBombWarning)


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
    return decode(read_bytes(path))


def read_stream(stream: IO[bytes]) -> Image:
    require_size_within_limit(stream.seek(0, io.SEEK_END))
    stream.seek(0)
    return decode(stream.read())


def decode(content: bytes) -> Image:
    """Decode by content, never by suffix. The size is checked from the header, before any pixel is unpacked."""
    try:
        with Pillow.open(io.BytesIO(content), formats=_FORMATS) as picture:
            if picture.width * picture.height > MAX_PIXELS:
                raise ImageError(_TOO_LARGE)
            return from_array(_deep_pixels(content) if _is_deep(picture, content) else _pixels(picture))
    except Pillow.DecompressionBombError:
        raise ImageError(_TOO_LARGE) from None
    except UnidentifiedImageError:
        if content[4:8] == b"ftyp":
            raise ImageError("HEIC is not supported; export the photograph as JPEG") from None
        raise ImageError("not a BMP, PNG, JPEG, TIFF, WebP or GIF image, or its header is damaged") from None
    except (OSError, SyntaxError, ValueError, EOFError, TypeError, cv2.error) as error:
        raise ImageError(f"damaged or truncated: {error}") from None


def _is_deep(picture: Pillow.Image, content: bytes) -> bool:
    if picture.format == "TIFF":
        return bool(np.max(picture.getexif().get(_TIFF_BITS, 8)) > 8)
    return picture.format == "PNG" and content[_PNG_BITS_AT] > 8


def _pixels(picture: Pillow.Image) -> NDArray[Any]:
    ImageOps.exif_transpose(picture, in_place=True)
    mode = "RGBA" if picture.has_transparency_data else "RGB"
    return np.asarray(picture if picture.mode == mode else picture.convert(mode))


def _deep_pixels(content: bytes) -> NDArray[Any]:
    # Pillow clips 16-bit grey and keeps only the high byte of colour; OpenCV keeps the depth.
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR)
    if pixels is None:
        raise ImageError("damaged or truncated")
    return pixels[..., ::-1]


def from_array(array: NDArray[Any]) -> Image:
    """Accept grey, RGB or RGBA pixels: 8-bit, 10- to 16-bit, or floats from 0 to 1."""
    if array.ndim == 2:
        array = array[..., None]
    if array.ndim != 3 or array.shape[2] not in (1, 3, 4):
        raise ImageError(f"an image array is (height, width) or (height, width, 1, 3 or 4), not {array.shape}")
    if min(array.shape[:2]) < MIN_SIDE:
        raise ImageError(f"only {array.shape[1]} by {array.shape[0]} pixels; the least is {MIN_SIDE} a side")
    if array.shape[0] * array.shape[1] > MAX_PIXELS:
        raise ImageError(_TOO_LARGE)
    pixels = array if array.dtype == np.uint8 else _to_8_bits(array)
    if pixels.shape[2] == 1:
        pixels = np.repeat(pixels, 3, axis=2)
    return np.ascontiguousarray(_without_alpha(pixels) if pixels.shape[2] == 4 else pixels)


def _to_8_bits(array: NDArray[Any]) -> Image:
    low, high = array.min(), array.max()
    floating = array.dtype.kind == "f"
    if array.dtype.kind not in "uif" or not 0 <= low <= high <= (1 if floating else 65535):
        raise ImageError(f"pixel values run from {low} to {high}; expected integers up to 65535 or floats up to 1")
    # Cameras put 10, 12 or 14 bits in a 16-bit file without saying so. A bright field nearly fills the true range.
    white = 1 if floating else next(2**bits - 1 for bits in (8, 10, 12, 14, 16) if high < 2**bits)
    return np.asarray(np.rint(array * np.float32(255 / white)), np.uint8)


def _without_alpha(pixels: Image) -> Image:
    colour, alpha = pixels[..., :3], pixels[..., 3:]
    if alpha.min() == 255 or alpha.max() == 0:
        return colour
    # What lies under a transparent pixel is arbitrary, and black there would look like stain.
    ground = np.median(colour[alpha[..., 0] == alpha.max()], axis=0).astype(np.float32)
    opacity = alpha / np.float32(alpha.max())
    return np.rint(colour * opacity + ground * (1 - opacity)).astype(np.uint8)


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
