"""Whether two photographs show the same things around their heads: tails, neighbours and the dirt on the glass."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from spermorph.imaging.alignment import Alignment
from spermorph.imaging.decode import Image, shrunk
from spermorph.imaging.heads import Head

_HEAD_PIXELS = 16
"""Pictures are compared at the size at which a head is this long. Tails still show, and noise hardly does."""

_LONGEST_SIDE = 1600
"""Pixels. This bounds a scene's memory when a photograph is more than 100 heads wide."""

_NEAR, _FAR = 3, 10
"""Head lengths. The first takes in the start of a tail, and the second all of it."""

_OWN_RADIUS = 0.9
"""Head lengths. A head and its neck are left out of every comparison, because they were picked for being alike."""

_TAIL_SPREAD = math.radians(25)
"""A tail mostly lies within this angle of its head's axis."""

_LEAST_COMPARED = _HEAD_PIXELS**2
"""A correlation over fewer pixels than this says nothing."""

_DARKEST_GLASS = 0.4
"""Anything wide, and darker than this share of the picture's bright level, lies outside an eyepiece's circle."""

_DARKEST_STAIN = 0.08
"""What is darker than this share of that level is a scale bar or a caption, which every field has in one place."""

_STRONGEST_DETAIL = 0.03
"""Contrast is capped softly at this share of the light, so that faint dirt weighs about as much as a tail."""

_WORTH_ALIGNING = 0.1
"""Patches that correlate less than this as they lie are not worth the time that aligning them takes."""

_ALIGNING_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.003)


@dataclass(frozen=True)
class Scene:
    """A photograph's fine `detail`, whatever its exposure. `lit` is 1 on the slide."""

    detail: NDArray[Any]
    lit: NDArray[Any]
    from_photograph: Alignment
    head_length: float

    @classmethod
    def of(cls, picture: Image, size: tuple[int, int], head_length: float) -> "Scene":
        """`picture` is a photograph of that `size`, or a smaller copy. `head_length` is in the photograph's pixels."""
        longest = min(round(max(size) * _HEAD_PIXELS / head_length), _LONGEST_SIDE)
        grey = shrunk(np.asarray(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), np.uint8), longest)
        glass = cv2.morphologyEx(grey, cv2.MORPH_CLOSE, np.ones((_HEAD_PIXELS + 1,) * 2, np.uint8))
        light_level = np.percentile(glass[::8, ::8], 90)
        is_bright = (glass > _DARKEST_GLASS * light_level) & (grey > _DARKEST_STAIN * light_level)
        lit = cv2.erode(is_bright.view(np.uint8), np.ones((7, 7), np.uint8))
        light = np.log1p(grey, dtype=np.float32)
        detail = cv2.GaussianBlur(light, (0, 0), 1) - cv2.GaussianBlur(light, (0, 0), 2)
        zoom = max(grey.shape) / max(size)
        return cls(np.tanh(detail / _STRONGEST_DETAIL), lit, Alignment(zoom, (zoom - 1) * (0.5 + 0.5j)), head_length)

    def patch(self, to_photograph: Alignment, side: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """The detail in a square of the photograph, and where that is lit."""
        to_scene = to_photograph.then(self.from_photograph)
        return to_scene.sample(self.detail, (side, side)), to_scene.sample(self.lit, (side, side))


@dataclass(frozen=True)
class Likeness:
    """A `correlation` from -1 to 1, and the `alignment` of the first photograph to the second that gave it."""

    correlation: float
    alignment: Alignment


def compare_near(first: Scene, second: Scene, guess: Alignment, head: Head) -> Likeness:
    """How alike two photographs are just around a head of the first."""
    patches = _aligned_patches(first, second, guess, head, _NEAR)
    return Likeness(patches.correlation(patches.beyond_heads([head])), patches.alignment)


def compare_far(first: Scene, second: Scene, guess: Alignment, heads: Sequence[Head]) -> Likeness:
    """How alike two photographs are far around `heads[0]`. `heads` are those that they seem to share.

    Among thousands of cells two have much the same tail. So the tail's side of the picture and all the rest are
    compared apart, and the lower correlation counts.
    """
    patches = _aligned_patches(first, second, guess, heads[0], _FAR)
    around = patches.beyond_heads(heads)
    bearing = np.angle(patches.offsets_from(heads[0])) - heads[0].angle
    along_axis = np.abs(np.sin(bearing)) < math.sin(_TAIL_SPREAD)
    correlation = patches.correlation(around & ~along_axis)
    # In a narrow overlap the tail's side may lie outside one of the photographs.
    if patches.shows_enough(around & along_axis):
        correlation = min(correlation, patches.correlation(around & along_axis))
    return Likeness(correlation, patches.alignment)


@dataclass(frozen=True)
class _Patches:
    """The same square of two scenes. `shown` is where both are lit, and `window` leads to the first photograph."""

    ours: NDArray[Any]
    theirs: NDArray[Any]
    shown: NDArray[Any]
    window: Alignment
    alignment: Alignment

    def offsets_from(self, head: Head) -> NDArray[Any]:
        """Where each pixel lies from a head's centre, in the photograph's pixels."""
        steps = np.arange(len(self.ours), dtype=np.float32)
        return np.asarray(self.window.apply(steps + 1j * steps[:, None]) - complex(head.x, head.y))

    def beyond_heads(self, heads: Sequence[Head]) -> NDArray[Any]:
        beyond_each = [np.abs(self.offsets_from(head)) > _OWN_RADIUS * head.length for head in heads]
        return np.asarray(np.all(beyond_each, axis=0))

    def shows_enough(self, within: NDArray[Any]) -> bool:
        return bool(np.count_nonzero(within & self.shown) >= _LEAST_COMPARED)

    def correlation(self, within: NDArray[Any]) -> float:
        if not self.shows_enough(within):
            return 0
        ours, theirs = self.ours[within & self.shown], self.theirs[within & self.shown]
        return float(np.sum(ours * theirs) / max(math.sqrt(np.sum(ours**2) * np.sum(theirs**2)), 1e-6))


def _aligned_patches(first: Scene, second: Scene, guess: Alignment, head: Head, head_lengths: int) -> _Patches:
    """Patches around a head, aligned by maximising their enhanced correlation coefficient (ECC)."""
    radius, step = head_lengths * _HEAD_PIXELS, first.head_length / _HEAD_PIXELS
    window, side = Alignment(step, complex(head.x, head.y) - step * complex(radius, radius)), 2 * radius + 1
    ours, our_lit = first.patch(window, side)

    def patches_at(alignment: Alignment) -> _Patches:
        theirs, their_lit = second.patch(window.then(alignment), side)
        # A scene's outermost pixels are blurred with what is not there.
        shown = cv2.erode(our_lit & their_lit, np.ones((3, 3), np.uint8))
        return _Patches(ours, theirs, shown.view(bool), window, alignment)

    guessed = patches_at(guess)
    if guessed.correlation(guessed.beyond_heads([head])) < _WORTH_ALIGNING:
        return guessed
    try:
        start, mask = np.eye(2, 3, dtype=np.float32), guessed.shown.view(np.uint8)
        _, matrix = cv2.findTransformECC(ours, guessed.theirs, start, cv2.MOTION_EUCLIDEAN, _ALIGNING_STOP, mask, 3)
    except cv2.error:
        # This is how OpenCV says that moving the patches makes them no more alike.
        return guessed
    return patches_at(window.inverse().then(Alignment.from_matrix(matrix)).then(window).then(guess))
