"""Proposing where a photograph lies on earlier ones from its heads alone, by geometric hashing.

Two heads make a constellation: their distance, and how each is turned against the line between them. It looks the
same in any photograph of those cells. Points are complex numbers, as in `alignment`.
"""

import itertools
import math
from array import array
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spermorph.imaging.alignment import Alignment
from spermorph.imaging.heads import Head

MOST_TURN = math.radians(15)
"""How far a camera may turn between two photographs."""

RECENT_FIELDS = 32
"""One head is too common a thing to look up among thousands, so it is only compared with this many last fields."""

_AXIS_TOLERANCE = math.radians(15)
"""How far two measurements of a head's long axis may differ."""

_SIZE_TOLERANCE = 0.15
"""The share by which two measurements of a head's length, or of its width, may differ."""

_DISTANCE_TOLERANCE, _DISTANCE_FLOOR = 0.03, 200
"""A distance may differ by this share of itself plus this many pixels: 3% for zoom, and so 6 pixels for jitter."""

_PLACE_TOLERANCE = 0.3
"""Head lengths. A head this near to where a placement expects one supports the placement."""

_NEIGHBOURS = 5
"""Each head makes a constellation with this many of its nearest neighbours."""

_MOST_LOOKED_UP = 80
"""A crowded field shares many constellations with any that it overlaps, so only about this many are looked up."""

_MOST_WEIGHED = 200
"""Only this many of the closest-fitting placements are checked against all the heads of both fields."""

# A placement's score is a rough log of its odds. These are what each kind of evidence adds or takes away.
_PER_SHARED_HEAD, _PER_UNMATCHED_HEAD, _PER_MISFIT = 4.0, 2.5, 4.0

_HEAD = np.dtype([("centre", "c8"), ("length", "f4"), ("width", "f4"), ("angle", "f4"), ("field", "i4")])
_FRAME = np.dtype([("first", "i4"), ("count", "i4"), ("size", "c8"), ("reach", "f4")])
"""`first` and `count` give a field's heads. `reach` is how far they lie from its middle: an eyepiece shows no more."""

_GUESS = np.dtype([("field", "i4"), ("turn", "c16"), ("shift", "c16"), ("misfit", "f4")])

# A constellation's features, in cells of the hash table: distance, direction and the two axes. Each cell is twice the
# tolerance wide, so that a match lies in one of two cells along each feature. The angles wrap after so many cells.
_CELL_WIDTHS = 2 * np.array([_DISTANCE_TOLERANCE, MOST_TURN, _AXIS_TOLERANCE, _AXIS_TOLERANCE])
_CELL_COUNTS = np.rint(np.array([math.log(1e6), 2 * math.pi, math.pi, math.pi]) / _CELL_WIDTHS).astype(int)
_CORNERS = np.array(list(itertools.product((-0.5, 0.5), repeat=4)))


@dataclass(frozen=True)
class Placement:
    """How the new photograph may lie on the stored field with the number `field`."""

    field: int
    alignment: Alignment


class Constellations:
    """A hash table of the fields' constellations. Fields are numbered from 0 in the order in which they are added."""

    def __init__(self) -> None:
        self._heads = bytearray()
        self._frames = bytearray()
        self._pairs: defaultdict[int, array[int]] = defaultdict(lambda: array("i"))

    def add(self, size: tuple[int, int], heads: Sequence[Head]) -> None:
        first = len(self._heads) // _HEAD.itemsize
        table = _as_table(heads, len(self._frames) // _FRAME.itemsize)
        pairs = _neighbour_pairs(table)
        for key, pair in zip(_keys(_features(table, pairs)).tolist(), (pairs + first).tolist(), strict=True):
            self._pairs[key].extend(pair)
        self._heads += table.tobytes()
        self._frames += _frame_of(size, table, first).tobytes()

    def heads_of(self, field: int) -> list[Head]:
        frame = np.frombuffer(self._frames, _FRAME)[field]
        rows = np.frombuffer(self._heads, _HEAD)[frame["first"] :][: frame["count"]].tolist()
        return [Head(centre.real, centre.imag, length, width, angle) for centre, length, width, angle, _ in rows]

    def size_of(self, field: int) -> tuple[int, int]:
        size = np.frombuffer(self._frames, _FRAME)[field]["size"]
        return int(size.real), int(size.imag)

    def placements(self, size: tuple[int, int], heads: Sequence[Head]) -> list[Placement]:
        """Where the photograph may lie on stored fields, the likeliest first. Most of these are wrong."""
        if not heads or not self._heads:
            return []
        new, stored, frames = _as_table(heads), np.frombuffer(self._heads, _HEAD), np.frombuffer(self._frames, _FRAME)
        guesses = np.concatenate([self._by_pairs(new, stored), _by_single_heads(new, stored, frames)])
        shared, unmatched = _count_support(guesses, new, _frame_of(size, new), stored, frames)
        # Neighbouring fields are mostly photographed one after another.
        age = len(frames) - guesses["field"]
        scores = _PER_SHARED_HEAD * shared - _PER_UNMATCHED_HEAD * unmatched - _PER_MISFIT * guesses["misfit"]
        scores -= np.log(age)
        ranked = [index for index in np.argsort(-scores, kind="stable") if unmatched[index] <= 2 * shared[index]]
        return [Placement(field, Alignment(turn, shift)) for field, turn, shift, _ in guesses[ranked].tolist()]

    def _by_pairs(self, new: NDArray[Any], stored: NDArray[Any]) -> NDArray[Any]:
        one_way = _neighbour_pairs(new)
        one_way = one_way[:: max(1, round(len(one_way) / _MOST_LOOKED_UP))]
        pairs = np.concatenate([one_way, one_way[:, ::-1]])
        features = _features(new, pairs)
        keys = _keys(features[:, None] + _CORNERS)
        buckets = [self._pairs.get(key, b"") for key in keys.ravel().tolist()]
        theirs = np.frombuffer(b"".join(buckets), np.intc).reshape(-1, 2)
        asked = np.repeat(np.arange(keys.size) // len(_CORNERS), [len(bucket) // 2 for bucket in buckets])
        # Sizes rule out most, and cost the least to compare.
        for end in (0, 1):
            alike = _size_misfit(new, pairs[asked, end], stored, theirs[:, end]) < 1
            asked, theirs = asked[alike], theirs[alike]
        gaps = 2 * np.abs(_wrapped(_features(stored, theirs) - features[asked], _CELL_COUNTS))
        near = gaps.max(axis=1, initial=0) < 1
        ours, theirs = pairs[asked[near]], theirs[near]
        misfit = gaps[near].mean(axis=1) + _size_misfit(new, ours, stored, theirs).mean(axis=1)
        here, there = new["centre"][ours], stored["centre"][theirs]
        turn = (there[:, 1] - there[:, 0]) / (here[:, 1] - here[:, 0])
        return _closest_guesses(stored["field"][theirs[:, 0]], turn, here.mean(axis=1), there.mean(axis=1), misfit)


def _as_table(heads: Sequence[Head], field: int = 0) -> NDArray[Any]:
    return np.array([(complex(head.x, head.y), head.length, head.width, head.angle, field) for head in heads], _HEAD)


def _frame_of(size: tuple[int, int], heads: NDArray[Any], first: int = 0) -> NDArray[Any]:
    reach = np.abs(heads["centre"] - complex(*size) / 2).max(initial=0)
    return np.array((first, len(heads), complex(*size), reach), _FRAME)


def _neighbour_pairs(heads: NDArray[Any]) -> NDArray[Any]:
    """Pairs of indices, each pair once."""
    distances = np.abs(heads["centre"][:, None] - heads["centre"])
    is_near = np.zeros(distances.shape, bool)
    np.put_along_axis(is_near, np.argsort(distances, axis=1)[:, : _NEIGHBOURS + 1], True, axis=1)
    return np.argwhere(np.triu(is_near | is_near.T) & (distances > 0))


def _features(heads: NDArray[Any], pairs: NDArray[Any]) -> NDArray[Any]:
    centres, angles = heads["centre"][pairs], heads["angle"][pairs]
    line = centres[:, 1] - centres[:, 0]
    direction = np.angle(line)
    features = np.log(np.abs(line) + _DISTANCE_FLOOR), direction, angles[:, 0] - direction, angles[:, 1] - direction
    return np.asarray(np.stack(features, axis=-1) / _CELL_WIDTHS)


def _keys(features: NDArray[Any]) -> NDArray[Any]:
    cells = np.moveaxis(np.floor(features).astype(int), -1, 0)
    return np.asarray(np.ravel_multi_index(tuple(cells), tuple(_CELL_COUNTS), mode="wrap"))


def _wrapped(difference: NDArray[Any], period: float | NDArray[Any]) -> NDArray[Any]:
    """The shortest way round. An axis has the period pi, since a finder may take a head's tip for its base."""
    return np.asarray((difference + period / 2) % period - period / 2)


def _size_misfit(new: NDArray[Any], ours: NDArray[Any], stored: NDArray[Any], theirs: NDArray[Any]) -> NDArray[Any]:
    """0 for heads of the same length and width, and 1 at the tolerance."""
    length, width = (np.abs(np.log(new[side][ours] / stored[side][theirs])) for side in ("length", "width"))
    return np.asarray(np.maximum(length, width) / _SIZE_TOLERANCE)


def _by_single_heads(new: NDArray[Any], stored: NDArray[Any], frames: NDArray[Any]) -> NDArray[Any]:
    recent = np.arange(frames["first"][-RECENT_FIELDS:][0], len(stored))
    turns = _wrapped(stored["angle"][recent] - new["angle"][:, None], math.pi)
    ours, column = np.nonzero(np.abs(turns) < MOST_TURN)
    theirs, turn = recent[column], turns[ours, column]
    size_misfit = _size_misfit(new, ours, stored, theirs)
    alike = size_misfit < 1
    ours, theirs, turn, misfit = (
        ours[alike],
        theirs[alike],
        turn[alike],
        (size_misfit + np.abs(turn) / MOST_TURN)[alike],
    )
    return _closest_guesses(
        stored["field"][theirs], np.exp(1j * turn), new["centre"][ours], stored["centre"][theirs], misfit
    )


def _closest_guesses(
    field: NDArray[Any], turn: NDArray[Any], here: NDArray[Any], there: NDArray[Any], misfit: NDArray[Any]
) -> NDArray[Any]:
    """A table of the placements that take the points `here` to the points `there`."""
    guesses = np.rec.fromarrays([field, turn, there - turn * here, misfit], _GUESS)
    return np.asarray(guesses[np.argsort(misfit, kind="stable")[:_MOST_WEIGHED]])


def _count_support(
    guesses: NDArray[Any], new: NDArray[Any], frame: NDArray[Any], stored: NDArray[Any], frames: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """For each guess, the heads that both fields have, and those that one lacks though it shows their place."""
    length = float(np.median(new["length"]))
    turn, shift, their_frames = guesses["turn"][:, None], guesses["shift"][:, None], frames[guesses["field"], None]
    # A row for each guess, padded to the fullest field.
    places = np.arange(their_frames["count"].max(initial=1))
    is_head = places < their_frames["count"]
    theirs = (stored["centre"][np.where(is_head, their_frames["first"] + places, 0)] - shift) / turn
    ours = new["centre"]
    meets = (np.abs(theirs.astype("c8")[:, :, None] - ours) < _PLACE_TOLERANCE * length) & is_head[:, :, None]
    we_lack = is_head & ~meets.any(axis=2) & _is_well_inside(theirs, frame, length)
    they_lack = ~meets.any(axis=1) & _is_well_inside(turn * ours + shift, their_frames, length)
    return meets.any(axis=1).sum(axis=1), we_lack.sum(axis=1) + they_lack.sum(axis=1)


def _is_well_inside(points: NDArray[Any], frame: NDArray[Any], length: float) -> NDArray[Any]:
    """Whether a head at each point would be whole in the picture, so that it should have been found."""
    middle = frame["size"] / 2
    away = points - middle
    in_frame = (np.abs(away.real) < middle.real - length / 2) & (np.abs(away.imag) < middle.imag - length / 2)
    return np.asarray(in_frame & (np.abs(away) < frame["reach"]))
