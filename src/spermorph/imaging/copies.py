"""Recognising a photograph that is only a resized or recompressed copy of an earlier one."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from spermorph.imaging.alignment import Alignment
from spermorph.imaging.decode import Image
from spermorph.imaging.heads import Head
from spermorph.imaging.overlap import agreement_around
from spermorph.imaging.surroundings import Scene

_SAME_PLACE = 0.1
"""In head lengths. Resizing moves the centre that is found for a head by less than this."""
_UNMOVED = 1.0
"""In pixels. Between two photographs of one size, heads that have moved by more than this were photographed again."""
_SAME_SHAPE = 0.01
"""A copy's height for its width differs from the original's by no more than rounding."""
_LEAST_SHARED = 0.5
"""The share of its heads that a copy has in the original's places. At another size a few are found otherwise."""
_SAME_DIRECTION = 0.15
"""In radians."""
_HEADS_LOOKED_UP = 4


@dataclass(frozen=True)
class _Layout:
    """A photograph's size, and its heads' centres as x + iy and their usual length, in widths of the photograph."""

    size: tuple[int, int]
    centres: NDArray[np.complex128]
    angles: NDArray[np.float64]
    head_length: float

    @classmethod
    def of(cls, size: tuple[int, int], heads: Sequence[Head]) -> "_Layout":
        centres = np.array([complex(head.x + 0.5, head.y + 0.5) for head in heads]) / size[0]
        length = float(np.median([head.length for head in heads])) / size[0]
        return cls(size, centres, np.array([head.angle for head in heads]), length)

    def scene(self, picture: Image) -> Scene:
        return Scene.of(picture, self.size, self.head_length * self.size[0])


class CopyIndex:
    """The heads of a sample's fields. `load_picture` gives a field's picture, at any size, for its key."""

    def __init__(self, load_picture: Callable[[int], Image]) -> None:
        self._load_picture = load_picture
        self._layouts: dict[int, _Layout] = {}
        self._centres, self._keys = bytearray(), bytearray()

    def add(self, key: int, size: tuple[int, int], heads: Sequence[Head]) -> None:
        if heads:
            layout = self._layouts[key] = _Layout.of(size, heads)
            self._centres += layout.centres.tobytes()
            self._keys += np.full(len(heads), key, np.int64).tobytes()

    def original_of(self, size: tuple[int, int], heads: Sequence[Head], picture: Image) -> int | None:
        """The key of the field whose heads lie in the same places, and whose picture is the same, if there is one."""
        if not heads or not self._layouts:
            return None
        new, centres = _Layout.of(size, heads), np.frombuffer(self._centres, np.complex128)
        tried = new.centres[:: max(1, len(heads) // _HEADS_LOOKED_UP)]
        is_near = (np.abs(centres - tried[:, None]) < _SAME_PLACE * new.head_length).any(axis=0)
        for key in np.unique(np.frombuffer(self._keys, np.int64)[is_near]).tolist():
            old = self._layouts[key]
            shared = [head for head, is_shared in zip(heads, _in_the_same_places(new, old), strict=True) if is_shared]
            if len(shared) < _LEAST_SHARED * len(heads):
                continue
            # Two fields of one cell each, centred by the photographer, differ only in their pictures.
            zoom = old.size[0] / size[0]
            resizing = Alignment(zoom, (zoom - 1) * (0.5 + 0.5j))
            if agreement_around(new.scene(picture), old.scene(self._load_picture(key)), resizing, shared):
                return int(key)
        return None


def _in_the_same_places(new: _Layout, old: _Layout) -> NDArray[np.bool_]:
    """Per new head, whether the old photograph has one in its place that points the same way."""
    gaps = np.abs(new.centres[:, None] - old.centres)
    nearest, gap = gaps.argmin(axis=1), gaps.min(axis=1)
    has_other_shape = not math.isclose(new.size[1] / new.size[0], old.size[1] / old.size[0], rel_tol=_SAME_SHAPE)
    if has_other_shape or (new.size == old.size and np.median(gap) * new.size[0] > _UNMOVED):
        return np.zeros(len(gap), bool)
    turn = np.abs(np.angle(np.exp(1j * (new.angles - old.angles[nearest]))))
    return np.asarray((gap < _SAME_PLACE * new.head_length) & (turn < _SAME_DIRECTION))
