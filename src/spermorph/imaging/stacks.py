"""Which of a file's pictures are fields, and which only show another one again: smaller, or at another focus.

The file's own word is not enough. Thumbnails are often unmarked, and ImageJ calls any pile of pictures a z-stack.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from spermorph.imaging.tiff import Picture

_SKETCH_SIDE = 32
"""At this size a picture looks the same at any focus and any resolution."""

_SAME_SCENE = 0.7
"""The least correlation between two sketches of one field. Different real fields stay under 0.5."""

_STRONGEST_DETAIL = 80
"""The percentile of contrast at which a sketch is clipped, so that a shared scale bar cannot make fields alike."""

_LARGEST_REDUCTION = 0.75
"""A thumbnail or a pyramid's level is at most this share of its original's width."""

_SURE_THUMBNAIL = 0.125
"""A picture that is at most this share of another's width is a thumbnail, even if too coarse to look like it."""

_FOCUS_BLUR = 1.5
"""Pixels. Focus is measured after this blur, which keeps noise from passing for detail."""


@dataclass(frozen=True)
class _Look:
    """The product of two `sketch`es is their correlation."""

    picture: Picture
    sketch: NDArray[Any]
    sharpness: float

    def shows_same_as(self, other: "_Look") -> bool:
        return float(self.sketch @ other.sketch) > _SAME_SCENE


def fields_among(pictures: Sequence[Picture], pixels: Callable[[Picture], NDArray[np.uint8]]) -> list[Picture]:
    """Leave out reduced copies, and of each run of a stack's pictures that show one field keep the sharpest.

    Pictures are read one at a time, and not at all if they are of one size and in no stack.
    """
    widths = [picture.width for picture in pictures]
    if min(widths) > _LARGEST_REDUCTION * max(widths) and all(picture.stack is None for picture in pictures):
        return list(pictures)
    looks = [_look_at(picture, pixels(picture)) for picture in pictures]
    runs: list[list[_Look]] = []
    for look in looks:
        if any(_is_reduced_copy(look, other) for other in looks):
            continue
        if runs and _continues(runs[-1][-1], look):
            runs[-1].append(look)
        else:
            runs.append([look])
    return [max(run, key=lambda look: look.sharpness).picture for run in runs]


def _is_reduced_copy(look: _Look, original: _Look) -> bool:
    share = look.picture.width / original.picture.width
    return share <= _SURE_THUMBNAIL or (share <= _LARGEST_REDUCTION and look.shows_same_as(original))


def _continues(previous: _Look, look: _Look) -> bool:
    stack = look.picture.stack
    return stack is not None and stack == previous.picture.stack and look.shows_same_as(previous)


def _look_at(picture: Picture, pixels: NDArray[np.uint8]) -> _Look:
    grey = np.ascontiguousarray(pixels[..., 0]) if pixels.shape[2] == 1 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    small = cv2.resize(grey, (4 * _SKETCH_SIDE,) * 2, interpolation=cv2.INTER_AREA).astype(np.float32)
    # The black-hat keeps small dark things. It drops uneven light and an eyepiece's rim, which all fields share.
    objects = cv2.morphologyEx(small, cv2.MORPH_BLACKHAT, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (15, 15)))
    detail = (cv2.GaussianBlur(objects, (0, 0), 2) - cv2.GaussianBlur(objects, (0, 0), 4))[2::4, 2::4].ravel()
    limit = np.percentile(np.abs(detail), _STRONGEST_DETAIL)
    sketch = np.clip(detail, -limit, limit)
    sketch -= sketch.mean()
    edges = cv2.Laplacian(cv2.GaussianBlur(grey, (0, 0), _FOCUS_BLUR), cv2.CV_16S, ksize=5)
    sharpness = cv2.norm(edges) / max(cv2.norm(grey), 1)
    return _Look(picture, sketch / max(float(np.linalg.norm(sketch)), 1e-6), sharpness)
