"""Following every flagellum of a field from its neck to its end. Lengths and costs are at the working scale.

A flagellum ends at a tip or leaves the picture. All the necks are matched with all the ends at once, so that two
tails that cross or run together do not both take the same way out. Each tail that then shares its way with another
is routed once more, with a toll on what is taken.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree

from spermorph.imaging.geometry import Points, arc_lengths, as_polygon, resampled, sample
from spermorph.imaging.light import Plane
from spermorph.segmentation.flatten import FlatField
from spermorph.segmentation.maps import HEAD_LENGTH, FieldMap
from spermorph.segmentation.networks import peaks
from spermorph.segmentation.ridges import RidgeGraph, Routes, directions_at

_LENGTH_REWARD = 0.25
"""What a pixel of path earns, up to `_USUAL_LENGTH`. Beyond that it costs `_EXCESS_COST`."""
_USUAL_LENGTH = 11.5 * HEAD_LENGTH
_EXCESS_COST = 0.15
_TIP_REWARD = 50.0
"""For ending at a tip of which the network is sure."""
_SHORT_TAIL = 10 * HEAD_LENGTH
"""A tip that is reached sooner is likely to be another cell's, and earns less in proportion."""
_EXIT_REWARD = 40.0
_FAINTEST_TIP = 0.1
_SURE_PEAK = 0.5
_SURE_BARE_NECK = 0.65
_END_RADIUS = 7.0
"""A path that stops this near to a tip, or to the picture's edge, ends there."""
_CROSSING_NODES = 8
"""Two tails that only cross share no more nodes than this."""
_SHORTEST_LONE_TAIL = 2 * HEAD_LENGTH
"""A doubtful flagellum, or a cell's second tail, must run apart from every other for this long."""
_LEAST_LONE_SHARE = 0.7
_DEAREST_DOUBTFUL = 35.0
"""Its path may cost no more than this, which allows no leap and no sharp turn."""
_FORKS = (0.5 * HEAD_LENGTH, 2.5 * HEAD_LENGTH)
"""A second tail parts from the first between these distances from the neck."""
_SAME_LINE = 3.0


@dataclass(frozen=True)
class Start:
    """A start that is not `sure` gets only what the others leave, and only if that is plainly a flagellum."""

    neck: complex
    heading: complex
    sure: bool = True


@dataclass(frozen=True)
class Trace:
    """A flagellum's centre line from its neck. `cut` is set where it leaves the picture."""

    line: Points
    cut: bool
    second_line: Points | None = None


@dataclass(frozen=True)
class _Option:
    """One way for a flagellum to go. `end` numbers its tip or exit, and is None where the path just stops."""

    routes: Routes
    node: int
    end: int | None
    worth: float

    @property
    def line(self) -> Points:
        return self.routes.path_to(self.node)

    @property
    def cost(self) -> float:
        return float(self.routes.costs[self.node])


def trace_flagella(maps: Plane, flat: FlatField, starts: Sequence[Start]) -> tuple[list[Trace | None], list[Trace]]:
    """The flagellum of each start, if it has one, and then the flagella that have no head."""
    everyone = [*starts, *_bare_necks(maps, flat, starts)]
    traces = _Tracer(maps, flat, everyone).trace() if everyone else []
    return traces[: len(starts)], [
        trace for trace in traces[len(starts) :] if trace and arc_lengths(trace.line)[-1] > _SHORTEST_LONE_TAIL
    ]


def _bare_necks(maps: Plane, flat: FlatField, starts: Sequence[Start]) -> list[Start]:
    """The starts of pinheads. Near the picture's edge, a neck's head may only be out of sight."""
    found = []
    for neck, height in peaks(maps[FieldMap.BARE_NECK], _SURE_PEAK, HEAD_LENGTH // 4):
        apart = all(abs(neck - start.neck) > HEAD_LENGTH / 2 for start in starts if start.sure)
        if apart and flat.shows(np.array([neck]), HEAD_LENGTH)[0]:
            either = np.exp(1j * np.angle(directions_at(maps, np.array([neck])))) * np.array([1, -1])
            ahead = sample(maps[FieldMap.FLAGELLUM], neck + either[:, None] * np.arange(3, HEAD_LENGTH // 2))
            found.append(Start(neck, either[ahead.sum(axis=1).argmax()], sure=height > _SURE_BARE_NECK))
    return found


class _Tracer:
    """The routing of one field. Starts are known by their index."""

    def __init__(self, maps: Plane, flat: FlatField, starts: Sequence[Start]) -> None:
        self._flat, self._starts = flat, starts
        self._graph = RidgeGraph(
            maps, np.array([one.neck for one in starts]), np.array([one.heading for one in starts])
        )
        tips = peaks(maps[FieldMap.TIP], _FAINTEST_TIP, int(_END_RADIUS))
        ends = {at: _TIP_REWARD * height for at, height in tips if flat.shows(np.array([at]), _END_RADIUS)[0]}
        self._tips = len(ends)
        ends |= dict.fromkeys(self._exits(), _EXIT_REWARD)
        self._ends, self._rewards = as_polygon(np.array(list(ends), complex)), list(ends.values())
        self._chosen: dict[int, _Option] = {}
        self._nodes: dict[int, Any] = {}
        self._users = np.zeros(len(self._graph.points), int)

    def trace(self) -> list[Trace | None]:
        options = {index: self._options(index) for index, start in enumerate(self._starts) if start.sure}
        for index, option in zip(options, self._match(list(options.values())), strict=True):
            self._take(index, option)
        for index in options:
            if np.count_nonzero(self._users[self._nodes[index]] > 1) > _CROSSING_NODES:
                del self._chosen[index]
                self._users[self._nodes[index]] -= 1
                self._take(index, self._best_free(self._options(index)))
        for index, start in enumerate(self._starts):
            if not start.sure and self._is_lone(option := self._best_free(self._options(index))):
                self._take(index, option)
        return [
            self._trace(index, options.get(index, [])) if index in self._chosen else None
            for index in range(len(self._starts))
        ]

    def _exits(self) -> list[complex]:
        """One point for each place where a ridge runs out of the picture."""
        points = self._graph.points
        leaving = points[~self._flat.shows(points + _END_RADIUS * self._graph.directions)]
        exits: list[complex] = []
        for point in leaving[np.argsort(self._flat.shows(leaving, 2), kind="stable")]:
            if not exits or np.abs(np.array(exits) - point).min() > _END_RADIUS:
                exits.append(point)
        return exits

    def _options(self, index: int) -> list[_Option]:
        """The best path of all, wherever it stops, and the best path to each end that can be reached."""
        routes = self._graph.routes_from(index, self._users > 0)
        excess = np.maximum(routes.lengths - _USUAL_LENGTH, 0)
        worth = _LENGTH_REWARD * (routes.lengths - excess) - _EXCESS_COST * excess - routes.costs
        options = [_Option(routes, int(worth.argmax()), None, float(worth.max()))]
        for end, nodes in enumerate(KDTree(as_polygon(routes.points)).query_ball_point(self._ends, _END_RADIUS)):
            if nodes:
                node = nodes[worth[nodes].argmax()]
                grown = min(routes.lengths[node] / _SHORT_TAIL, 1) if end < self._tips else 1
                options.append(_Option(routes, node, end, float(worth[node] + grown * self._rewards[end])))
        return options

    def _match(self, options: Sequence[Sequence[_Option]]) -> list[_Option]:
        """One option for each start, by the Hungarian method. No two share an end, and any may do without one."""
        ends = len(self._ends)
        by_column = [
            {ends + row if one.end is None else one.end: one for one in own} for row, own in enumerate(options)
        ]
        worth = np.full((len(options), ends + len(options)), -np.inf)
        for row, own in enumerate(by_column):
            worth[row, list(own)] = [one.worth for one in own.values()]
        return [
            by_column[row][column] for row, column in zip(*linear_sum_assignment(worth, maximize=True), strict=True)
        ]

    def _free(self, options: Iterable[_Option]) -> list[_Option]:
        taken = {option.end for option in self._chosen.values()} - {None}
        return [option for option in options if option.end not in taken]

    def _best_free(self, options: Iterable[_Option]) -> _Option:
        return max(self._free(options), key=lambda option: option.worth)

    def _take(self, index: int, option: _Option) -> None:
        self._chosen[index], self._nodes[index] = option, self._graph.nodes_along(option.line)
        self._users[self._nodes[index]] += 1

    def _is_lone(self, option: _Option) -> bool:
        """Whether a path is plainly a flagellum that nobody has yet."""
        if option.cost > _DEAREST_DOUBTFUL:
            return False
        apart = _apart(option.line, self._graph.points[self._users > 0])
        return bool(apart.sum() > max(_SHORTEST_LONE_TAIL, _LEAST_LONE_SHARE * len(apart)))

    def _second_tail(self, first: Points, options: Iterable[_Option]) -> Points | None:
        """A second tail parts from the first soon after the midpiece, is about as long, and ends in a clear tip."""
        for option in self._free(options):
            if (
                option.end is not None
                and option.end < self._tips
                and self._rewards[option.end] > _SURE_PEAK * _TIP_REWARD
                and self._is_lone(option)
            ):
                parted = _apart(option.line, resampled(first, 2))
                if _FORKS[0] < parted.argmax() < _FORKS[1] and 0.75 < arc_lengths(first)[-1] / len(parted) < 1.33:
                    return option.line
        return None

    def _trace(self, index: int, options: Iterable[_Option]) -> Trace:
        chosen = self._chosen[index]
        line = chosen.line
        ahead = line[-1] + chosen.routes.directions[chosen.node] * np.arange(1, 1.5 * _END_RADIUS)
        if (shown := self._flat.shows(ahead)).all():
            return Trace(line, False, self._second_tail(line, options))
        return Trace(np.r_[line, ahead[shown.argmin()]], True)


def _apart(line: Points, others: Points) -> Any:
    """For each pixel along a line, whether it is clear of all the other points."""
    return KDTree(as_polygon(others)).query(as_polygon(resampled(line, 1)))[0] > _SAME_LINE
