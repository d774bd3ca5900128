"""Pixels of any depth as 8 bits. Files seldom say which value is white, so it is read from the picture."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spermorph.errors import ImageError

_CAMERA_WHITES = tuple(2**bits - 1 for bits in (8, 10, 12, 14, 16))
"""Cameras put 8, 10, 12 or 14 bits in a 16-bit file without saying so. A bright field nearly fills the true range."""

_SIGNED_OFFSET = 2**15
"""What a program adds to signed pixels when it stores them as unsigned ones."""

_MOST_ABOVE_OFFSET = 2**12
"""Only 12 bits or fewer are taken to be offset, since a pale 16-bit picture can lie within 14 bits of the offset."""

_GLASS_PERCENTILE = 99.5
"""Bare glass is the brightest thing in a smear. The half percent above it allows for hot pixels and lettering."""

_LARGEST_MARK = 0.25
"""A scale bar or a caption's box covers less than this share of the picture."""

_BRIGHTEST_HALO = 1.5
"""No light is this many times as bright as bare glass. A pixel that is must be faulty, or was drawn."""

_OVERSHOOT = 0.25
"""Resampling and flat-field correction leave values beyond black and white, by up to this share of the range."""

_DIMMEST_FLOAT = 16
"""Floats that pass 1 but stay below this fit neither the range of 0 to 1 nor that of 0 to 255."""

_SAMPLED_SIDE = 256
_BANDS = 16


def to_8_bits(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    """Scale (height, width, channels) of integers or floats to 0 to 255. A fourth channel is alpha."""
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype.kind not in "uif":
        raise ImageError(f"pixel values are of the type {pixels.dtype}; expected integers or floats")
    black, white = _black_and_white(pixels[..., :3])
    scale = np.float32(255 / (white - black))
    result = np.empty(pixels.shape, np.uint8)
    # Band by band, because 50 megapixels as floats take 600 MB.
    for band, target in zip(np.array_split(pixels, _BANDS), np.array_split(result, _BANDS), strict=True):
        target[:] = np.rint(np.clip((band - np.float32(black)) * scale, 0, 255))
    return result


def _black_and_white(colour: NDArray[Any]) -> tuple[int, int]:
    darkest, brightest = float(colour.min()), float(colour.max())
    if not np.isfinite([darkest, brightest]).all():
        raise ImageError("some pixel values are infinite or not a number")
    glass = _glass_level(colour, brightest)
    if colour.dtype.kind == "f":
        black, white = 0, _float_white(glass)
    else:
        black = _offset(colour, glass)
        has_marks = brightest - black > _BRIGHTEST_HALO * (glass - black)
        top = glass if has_marks else brightest
        white = next((black + white for white in _CAMERA_WHITES if top <= black + white), None)
    if white is None or darkest < min(black, 0) - _OVERSHOOT * (white - black):
        raise ImageError(
            f"pixel values run from {darkest:g} to {brightest:g}; expected 0 to 1, 0 to 255, or up to 16 bits"
        )
    return black, white


def _glass_level(colour: NDArray[Any], brightest: float) -> float:
    """How bright the picture gets, apart from hot pixels and from marks that were drawn on it in pure white."""
    down, across = (max(1, side // _SAMPLED_SIDE) for side in colour.shape[:2])
    sample = colour[::down, ::across].ravel()
    unmarked = sample[sample < brightest]
    if len(unmarked) < (1 - _LARGEST_MARK) * len(sample):
        return brightest
    return float(np.percentile(unmarked, _GLASS_PERCENTILE, method="higher"))


def _float_white(glass: float) -> int | None:
    if 1 + _OVERSHOOT < glass < _DIMMEST_FLOAT:
        return None
    return next((white for white in (1, *_CAMERA_WHITES) if glass <= (1 + _OVERSHOOT) * white), None)


def _offset(colour: NDArray[Any], glass: float) -> int:
    """The value of black: 0, unless the pixels went from signed to unsigned or the other way."""
    if colour.dtype.kind == "i" and -_SIGNED_OFFSET <= glass < 0:
        return -_SIGNED_OFFSET
    if not _SIGNED_OFFSET < glass < _SIGNED_OFFSET + _MOST_ABOVE_OFFSET:
        return 0
    # Zeros are no part of the photograph: they are a black scale bar, or padding.
    return 0 if np.any((colour > 0) & (colour < _SIGNED_OFFSET)) else _SIGNED_OFFSET
