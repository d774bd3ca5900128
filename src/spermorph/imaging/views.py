"""The square pictures that networks see. Training and prediction both cut them here."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from spermorph.imaging.decode import Image
from spermorph.imaging.heads import Head, background, find_head
from spermorph.imaging.unstained import find_head_by_edges

ViewKind = Literal["head", "whole", "level"]

_LEVEL_SHARE = 0.9
"""Of the crop's side. The level view leaves out a rim, most of which the turn would fill with background anyway."""


@dataclass(frozen=True, order=True)
class View:
    """A way to show a crop to a network.

    `whole` is the crop padded to a square. `head` is `window` head lengths wide, with the tail to the right. `level`
    keeps the crop's scale, and only centres the head and turns it level; it needs no stain.
    """

    kind: ViewKind
    size: int
    window: float = 2.0

    @property
    def name(self) -> str:
        return f"head-{self.size}-{self.window:g}" if self.kind == "head" else f"{self.kind}-{self.size}"


def placement(view: View, shape: tuple[int, ...], head: Head | None) -> NDArray[np.float64]:
    """The (2, 3) affine map from a view's pixels to the crop's. With no head, every view is the whole crop."""
    if view.kind == "whole" or head is None:
        x, y, side, angle = (shape[1] - 1) / 2, (shape[0] - 1) / 2, float(max(shape[:2])), 0.0
    elif view.kind == "level":
        x, y, side, angle = head.x, head.y, _LEVEL_SHARE * max(shape[:2]), head.angle
    else:
        # Set back a little, since the neck matters and the space before the tip does not.
        side, angle = view.window * head.length, head.angle
        x, y = head.x + 0.08 * side * math.cos(angle), head.y + 0.08 * side * math.sin(angle)
    cos, sin = math.cos(angle) * side / view.size, math.sin(angle) * side / view.size
    middle = (view.size - 1) / 2
    return np.array([[cos, -sin, x - middle * (cos - sin)], [sin, cos, y - middle * (sin + cos)]])


def cut(crop: Image, view: View, head: Head | None) -> Image:
    """One view of a crop, with the background's colour wherever it reaches beyond the crop."""
    to_crop = placement(view, crop.shape, head)
    # A warp only samples, and would drop thin tails. So it samples a finer grid, which is then averaged down.
    finer = min(8, max(1, round(math.hypot(to_crop[0, 0], to_crop[1, 0]) + 0.2)))
    to_crop[:, :2] /= finer
    to_crop[:, 2] -= to_crop[:, :2].sum(axis=1) * (finer - 1) / 2
    pixels: NDArray[Any] = cv2.warpAffine(
        crop,
        to_crop,
        (view.size * finer,) * 2,
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderValue=background(crop).tolist(),
    )
    if finer > 1:
        pixels = cv2.resize(pixels, (view.size,) * 2, interpolation=cv2.INTER_AREA)
    return pixels


def heads_of(crop: Image, views: Iterable[View], head: Head | None = None) -> dict[View, Head | None]:
    """The head that places each view. The stained head is searched for once, unless the caller knows where it is."""
    views = tuple(views)
    if head is None and any(view.kind == "head" for view in views):
        head = find_head(crop)
    return {view: find_head_by_edges(crop) if view.kind == "level" else head for view in views}


def cut_views(crop: Image, views: Iterable[View], head: Head | None = None) -> dict[View, Image]:
    """Each view of a crop."""
    return {view: cut(crop, view, placing) for view, placing in heads_of(crop, views, head).items()}
