"""The flagella of a field as a graph, in which a cheap path is one that stays on a ridge and bends little.

A node is a point on a ridge with one of the ridge's two directions. So a path cannot turn at a crossing for free.
Lengths and costs are in pixels at the working scale.
"""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from spermorph.imaging.geometry import Points, as_points, as_polygon, resampled, sample
from spermorph.imaging.light import Plane
from spermorph.segmentation.maps import HEAD_LENGTH, FieldMap

LONGEST_FLAGELLUM = 17 * HEAD_LENGTH

_FAINTEST_RIDGE = 0.2
_LEAST_COHERENCE = 0.3
"""Where tails cross, their directions cancel. Such points are left out, and paths step over them."""
_ON_A_LINE = 1.6
_SPACING = 4
_LONGEST_STEP = 0.7 * HEAD_LENGTH
_GAP_COST = 1.0
"""The cost of a pixel of path that has no ridge under it."""
_BENDING_COST = 160.0
"""Multiplies the squared curvature along a path, as in Euler's elastica."""
_TURNING_COST = 8.0
"""The cost of a radian of turning, beyond the `_FREE_TURN` that noise gives any step."""
_FREE_TURN = 0.1
_FIRST_STEP_SHARE = 0.5
"""A neck may be sharply bent, so a turn there costs only this share."""
_SHARING_COST = 0.1
"""The cost of a pixel of path that another flagellum has taken."""
_MIDPIECE_COST = 0.5
"""The cost of a pixel of path along another cell's midpiece."""
_DEAREST_STEP = 100.0
_DEAREST_PATH = 250.0


def directions_at(maps: Plane, points: Points) -> Points:
    """One of the ridge's two directions at each point. Its magnitude says how clear the direction is."""
    cosine, sine = (sample(maps[name], points) / 127.5 - 1 for name in (FieldMap.COSINE, FieldMap.SINE))
    return np.asarray(np.hypot(cosine, sine) * np.exp(0.5j * np.arctan2(sine, cosine)))


def _crest_points(maps: Plane) -> tuple[Points, Points]:
    """Points along the crests of the ridge map, a few pixels apart, and the direction at each."""
    ridge = maps[FieldMap.RIDGE]
    raised = cv2.findNonZero((ridge > 255 * _FAINTEST_RIDGE).view(np.uint8))
    points = as_points(np.empty((0, 2)) if raised is None else raised.reshape(-1, 2))
    directions = directions_at(maps, points)
    clear = np.abs(directions) > _LEAST_COHERENCE
    points, directions = points[clear], directions[clear] / np.abs(directions[clear])
    left, middle, right = sample(ridge, points + 1j * directions * np.array([[-1], [0], [1]]))
    # The top of the parabola through three heights across the ridge.
    points = points + 1j * directions * np.clip((right - left) / np.maximum(4 * middle - 2 * (left + right), 1), -1, 1)
    crest = np.flatnonzero((middle >= left) & (middle >= right))
    crest = crest[np.argsort(-middle[crest], kind="stable")]
    squares = points.real[crest] // _SPACING + 1j * (points.imag[crest] // _SPACING)
    highest = crest[np.unique(squares, return_index=True)[1]]
    return points[highest], directions[highest]


@dataclass(frozen=True)
class Routes:
    """The cheapest path from one start to each node that it reaches. `previous` indexes these same arrays."""

    points: Points
    directions: Points
    costs: NDArray[Any]
    lengths: NDArray[Any]
    previous: NDArray[Any]

    def path_to(self, node: int) -> Points:
        nodes = [node]
        while self.previous[nodes[-1]] != nodes[-1]:
            nodes.append(self.previous[nodes[-1]])
        return np.asarray(self.points[nodes[::-1]])


class RidgeGraph:
    """Node `2 * i` is point `i` in its direction, and the next node is the same point in the opposite one.

    The first points are the `starts`, in the directions `headings`.
    """

    def __init__(self, maps: Plane, starts: Points, headings: Points) -> None:
        points, directions = _crest_points(maps)
        points, directions = np.r_[starts, points], np.r_[headings, directions]
        self.points, self.directions = np.repeat(points, 2), np.stack([directions, -directions], axis=1).ravel()
        self._tree = KDTree(as_polygon(points))
        first, second = self._tree.query_pairs(_LONGEST_STEP, output_type="ndarray").T
        chords = points[second] - points[first]
        # Each end of a step takes that one of its two directions which goes along with the step.
        leaves, arrives = (2 * end + ((directions[end] * chords.conj()).real < 0) for end in (first, second))
        distances = np.abs(chords)
        before, after = np.angle(chords / self.directions[leaves]), np.angle(chords / self.directions[arrives])
        costs = 2 * _BENDING_COST * (before**2 + before * after + after**2) / np.maximum(distances, 2 * _SPACING)
        costs += _TURNING_COST * np.maximum(np.abs(before) + np.abs(after) - _FREE_TURN, 0)
        costs[first < len(starts)] *= _FIRST_STEP_SHARE
        kept = (costs < _DEAREST_STEP) & (distances > 1)
        leaves, arrives, chords, costs = leaves[kept], arrives[kept], chords[kept], costs[kept]
        heights = sample(maps[FieldMap.RIDGE], self.points[leaves] + chords * np.linspace(0.08, 0.92, 7)[:, None])
        costs += _GAP_COST * np.abs(chords) * ((1 - heights / 255) ** 2).mean(axis=0) + 1e-3
        ends = np.r_[leaves, arrives ^ 1], np.r_[arrives, leaves ^ 1]
        self._steps = csr_array((np.r_[costs, costs], ends), shape=(len(self.points),) * 2)

        self._in_midpiece = sample(maps[FieldMap.MIDPIECE], self.points) / 255

    def routes_from(self, start: int, taken: NDArray[Any]) -> Routes:
        """Dijkstra's shortest paths from one of the starts. `taken` marks the nodes that other flagella run along."""
        distances = np.abs(self.points - self.points[2 * start])
        near = np.flatnonzero(distances < LONGEST_FLAGELLUM)
        source, steps = int(np.searchsorted(near, 2 * start)), self._steps[near][:, near]
        # A midpiece that lies far from this neck is another cell's.
        tolls = (_SHARING_COST * taken + _MIDPIECE_COST * self._in_midpiece * (distances > 1.5 * HEAD_LENGTH))[near]
        leaves, arrives = np.repeat(np.arange(len(near)), np.diff(steps.indptr)), steps.indices
        steps.data += (
            (tolls[leaves] + tolls[arrives]) / 2 * np.abs(self.points[near[leaves]] - self.points[near[arrives]])
        )
        costs, previous = dijkstra(steps, indices=source, return_predecessors=True, limit=_DEAREST_PATH)
        previous[source] = source
        reached = np.flatnonzero(np.isfinite(costs))
        previous, points = np.searchsorted(reached, previous[reached]), self.points[near[reached]]
        # Pointer jumping: each round doubles the number of steps that every node has summed.
        lengths, ancestor = np.abs(points - points[previous]), previous
        while (ancestor != ancestor[ancestor]).any():
            lengths, ancestor = lengths + lengths[ancestor], ancestor[ancestor]
        return Routes(points, self.directions[near[reached]], costs[reached], lengths, previous)

    def nodes_along(self, line: Points) -> NDArray[np.intp]:
        """The nodes that lie on a line."""
        near = self._tree.query_ball_point(as_polygon(resampled(line, 2)), _ON_A_LINE)
        points = np.unique(np.concatenate(near)).astype(np.intp)
        return np.concatenate([2 * points, 2 * points + 1])
