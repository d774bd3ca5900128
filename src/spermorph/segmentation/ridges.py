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

from spermorph.imaging.geometry import Points, as_points, as_polygon, sample
from spermorph.imaging.light import Plane
from spermorph.segmentation.maps import HEAD_LENGTH, FieldMap

LONGEST_FLAGELLUM = 17 * HEAD_LENGTH

_FAINTEST_RIDGE = 0.2
_LEAST_COHERENCE = 0.3
"""Where tails cross, their directions cancel. Such points are left out, and paths step over them."""
_SPACING = 4
_LONGEST_STEP = 0.9 * HEAD_LENGTH
_GAP_COST = 1.5
"""The cost of a pixel of path that has no ridge under it."""
_BENDING_COST = 120.0
"""Multiplies the squared curvature along a path, as in Euler's elastica."""
_DEAREST_STEP = 60.0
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
        first, second = KDTree(as_polygon(points)).query_pairs(_LONGEST_STEP, output_type="ndarray").T
        chords = points[second] - points[first]
        # Each end of a step takes that one of its two directions which goes along with the step.
        leaves, arrives = (2 * end + ((directions[end] * chords.conj()).real < 0) for end in (first, second))
        distances = np.abs(chords)
        before, after = np.angle(chords / self.directions[leaves]), np.angle(chords / self.directions[arrives])
        costs = 2 * _BENDING_COST * (before**2 + before * after + after**2) / np.maximum(distances, 2 * _SPACING)
        kept = (costs < _DEAREST_STEP) & (distances > 1)
        leaves, arrives, chords, costs = leaves[kept], arrives[kept], chords[kept], costs[kept]
        heights = sample(maps[FieldMap.RIDGE], self.points[leaves] + chords * np.linspace(0.08, 0.92, 7)[:, None])
        costs += _GAP_COST * np.abs(chords) * ((1 - heights / 255) ** 2).mean(axis=0) + 1e-3
        ends = np.r_[leaves, arrives ^ 1], np.r_[arrives, leaves ^ 1]
        self._steps = csr_array((np.r_[costs, costs], ends), shape=(len(self.points),) * 2)

    def routes_from(self, start: int) -> Routes:
        """Dijkstra's shortest paths from one of the starts."""
        near = np.flatnonzero(np.abs(self.points - self.points[2 * start]) < LONGEST_FLAGELLUM)
        source = int(np.searchsorted(near, 2 * start))
        costs, previous = dijkstra(
            self._steps[near][:, near], indices=source, return_predecessors=True, limit=_DEAREST_PATH
        )
        previous[source] = source
        reached = np.flatnonzero(np.isfinite(costs))
        previous, points = np.searchsorted(reached, previous[reached]), self.points[near[reached]]
        # Pointer jumping: each round doubles the number of steps that every node has summed.
        lengths, ancestor = np.abs(points - points[previous]), previous
        while (ancestor != ancestor[ancestor]).any():
            lengths, ancestor = lengths + lengths[ancestor], ancestor[ancestor]
        return Routes(points, self.directions[near[reached]], costs[reached], lengths, previous)
