"""Finding the cells that a photograph shares with earlier ones: a retake, or a neighbouring field.

The heads propose where the photograph lies (`constellations`), and the pictures must confirm it (`surroundings`).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from statistics import median
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spermorph.imaging.alignment import Alignment
from spermorph.imaging.constellations import RECENT_FIELDS, Constellations, Placement
from spermorph.imaging.decode import Image
from spermorph.imaging.heads import Head
from spermorph.imaging.surroundings import Likeness, Scene, compare_far, compare_near

_SAME_PLACE = 0.5
"""Head lengths. The centre of what the edge leaves of a head lies within this of the whole head's centre."""

_WHOLE_IN_BOTH = 0.2
"""Head lengths. Two centres this near are of a head that neither photograph cuts, and are fit to align by."""

_LEAST_NEAR_LIKENESS, _LEAST_FAR_LIKENESS = 0.55, 0.6
"""The correlations at which two pictures agree just around a head, and far around it."""

_CONCLUSIVE_CELLS = 3
"""Pictures that agree around this many cells overlap. With fewer, they must agree far around them too."""

_MOST_CELLS_COMPARED = 5

_MOST_REFUTED = 4
"""The search ends once the pictures have refuted this many placements, since the rest are less likely still."""

_MOST_OVERLAPS = 12
"""A field has eight neighbours. Among more retakes than this, the likeliest lead on to the others."""


@dataclass(frozen=True)
class Overlap:
    """What a new photograph shares with the stored field that has the key `field`.

    Each of `pairs` is one cell: its index among the new heads, and its index among the stored field's heads.
    `likeness` is the correlation, up to 1, of what the two pictures show around those cells.
    """

    field: int
    pairs: tuple[tuple[int, int], ...]
    likeness: float


class OverlapIndex:
    """The heads of a sample's fields. Add them in the order in which they were photographed, from one thread.

    `load_picture` is given a field's key and returns its picture. A smaller copy will do, if its heads are at least 16
    pixels long. It is called only by `find`, and only for a few fields. A size is a photograph's width and height.
    """

    def __init__(self, load_picture: Callable[[int], Image]) -> None:
        self._load_picture = load_picture
        self._keys: list[int] = []
        self._constellations = Constellations()
        self._scenes: dict[int, Scene] = {}

    def add(self, key: int, size: tuple[int, int], heads: Sequence[Head]) -> None:
        """Remember a field. Give cut heads too, but no debris, since dust and scale bars are in every field."""
        self._constellations.add(size, heads)
        self._keys.append(key)

    def find(self, size: tuple[int, int], heads: Sequence[Head], picture: Image) -> list[Overlap]:
        """The stored fields with which a new photograph shares cells, the surest first. It is not added."""
        return self._find(size, heads, cache(lambda: Scene.of(picture, size, _usual_length(heads))))

    def find_and_add(self, key: int, size: tuple[int, int], heads: Sequence[Head], picture: Image) -> list[Overlap]:
        """Do both. The next photographs are compared with this one, and its picture then need not be loaded."""
        scene = Scene.of(picture, size, _usual_length(heads))
        found = self._find(size, heads, lambda: scene)
        self._keep_scene(len(self._keys), scene)
        self.add(key, size, heads)
        return found

    def _find(self, size: tuple[int, int], heads: Sequence[Head], scene: Callable[[], Scene]) -> list[Overlap]:
        found: dict[int, Overlap] = {}
        refuted = 0
        for placement in self._constellations.placements(size, heads):
            if placement.field in found:
                continue
            if overlap := self._confirmed(placement, heads, scene()):
                found[placement.field] = overlap
            else:
                refuted += 1
            if refuted == _MOST_REFUTED or len(found) == _MOST_OVERLAPS:
                break
        return list(found.values())

    def _scene(self, field: int) -> Scene:
        scene = self._scenes.pop(field, None)
        if scene is None:
            size, heads = self._constellations.size_of(field), self._constellations.heads_of(field)
            scene = Scene.of(self._load_picture(self._keys[field]), size, _usual_length(heads))
        self._keep_scene(field, scene)
        return scene

    def _keep_scene(self, field: int, scene: Scene) -> None:
        """Keep the scenes that were used last, and drop the one that was used longest ago."""
        self._scenes[field] = scene
        if len(self._scenes) > RECENT_FIELDS:
            del self._scenes[next(iter(self._scenes))]

    def _confirmed(self, placement: Placement, heads: Sequence[Head], scene: Scene) -> Overlap | None:
        ours, theirs = _centres(heads), _centres(self._constellations.heads_of(placement.field))
        guess = _refitted(placement.alignment, ours, theirs, scene.head_length)
        shared = [heads[new] for new, _ in _pair_up(guess.apply(ours), theirs, _SAME_PLACE * scene.head_length)]
        agreement = agreement_around(scene, self._scene(placement.field), guess, shared)
        if agreement is None:
            return None
        alignment = _refitted(agreement.alignment, ours, theirs, scene.head_length)
        pairs = _pair_up(alignment.apply(ours), theirs, _SAME_PLACE * scene.head_length)
        return Overlap(self._keys[placement.field], tuple(sorted(pairs)), agreement.correlation) if pairs else None


def agreement_around(first: Scene, second: Scene, guess: Alignment, shared: Sequence[Head]) -> Likeness | None:
    """How well two pictures agree around the heads that they seem to share, or None if they are different places."""
    agreeing: list[tuple[Likeness, Head]] = []
    for head in shared[:_MOST_CELLS_COMPARED]:
        near = compare_near(first, second, guess, head)
        if near.correlation >= _LEAST_NEAR_LIKENESS:
            agreeing.append((near, head))
        if len(agreeing) == _CONCLUSIVE_CELLS:
            return Likeness(min(likeness.correlation for likeness, _ in agreeing), guess)
    if not agreeing:
        return None
    best, head = max(agreeing, key=lambda pair: pair[0].correlation)
    far = compare_far(first, second, best.alignment, [head, *shared[:_MOST_CELLS_COMPARED]])
    return far if far.correlation >= _LEAST_FAR_LIKENESS else None


def _refitted(alignment: Alignment, ours: NDArray[Any], theirs: NDArray[Any], head_length: float) -> Alignment:
    """An alignment by one or two heads is a little off in the far corners, so it is fitted again to all that meet."""
    # The first fit brings further heads together, and the second uses those too.
    for _ in range(2):
        pairs = _pair_up(alignment.apply(ours), theirs, _WHOLE_IN_BOTH * head_length)
        if len(pairs) >= _CONCLUSIVE_CELLS:
            new, old = np.transpose(pairs)
            alignment = Alignment.fitted(ours[new], theirs[old])
    return alignment


def _centres(heads: Sequence[Head]) -> NDArray[Any]:
    return np.array([complex(head.x, head.y) for head in heads])


def _usual_length(heads: Sequence[Head]) -> float:
    return median(head.length for head in heads)


def _pair_up(placed: NDArray[Any], stored: NDArray[Any], within: float) -> list[tuple[int, int]]:
    """The indices of heads that are each other's nearest and lie within a distance, the closest pair first."""
    distances = np.abs(placed[:, None] - stored)
    nearest_new = distances.argmin(axis=0)
    pairs = [(new, old) for new, old in enumerate(distances.argmin(axis=1).tolist()) if nearest_new[old] == new]
    return sorted((pair for pair in pairs if distances[pair] < within), key=distances.__getitem__)
