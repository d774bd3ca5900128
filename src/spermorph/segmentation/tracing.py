"""Following every flagellum of a field from its neck to its end. Lengths and costs are at the working scale.

A flagellum ends at a tip or leaves the picture. All the necks are matched with all the ends at once, so that two
tails that cross or run together do not both take the same way out.
"""

from collections.abc import Sequence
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

_LENGTH_REWARD = 0.6
"""What a pixel of path earns, up to the usual length. Beyond that it costs `_EXCESS_COST`."""
_USUAL_LENGTH = 11 * HEAD_LENGTH
_EXCESS_COST = 0.15
_TIP_REWARD = 50.0
_EXIT_REWARD = 25.0
_FAINTEST_TIP = 0.1
_END_RADIUS = 7.0
"""A path that stops this near to a tip, or to the picture's edge, ends there."""
_SURE_PEAK = 0.5
_SHORTEST_LONE_TAIL = 2 * HEAD_LENGTH
"""A pinhead, or a cell's second tail, must run apart from every other flagellum for this long."""
_LATEST_FORK = 2.5 * HEAD_LENGTH
_SAME_LINE = 3.0


@dataclass(frozen=True)
class Start:
    neck: complex
    heading: complex


@dataclass(frozen=True)
class Trace:
    """A flagellum's centre line from its neck. `cut` is set where it leaves the picture."""

    line: Points
    cut: bool
    second_line: Points | None = None


@dataclass(frozen=True)
class _Ending:
    """One way in which a flagellum may end: the node where its path stops, and what that path is worth."""

    node: int
    worth: float


@dataclass(frozen=True)
class _Ends:
    """The tips and the exits of a field, and the reward for ending at each."""

    points: Points
    rewards: Any


def trace_flagella(maps: Plane, flat: FlatField, starts: Sequence[Start]) -> tuple[list[Trace], list[Trace]]:
    """The flagellum of each start, and then those that have no head."""
    everyone = [*starts, *_bare_necks(maps, starts)]
    if not everyone:
        return [], []
    graph = RidgeGraph(maps, np.array([one.neck for one in everyone]), np.array([one.heading for one in everyone]))
    ends = _find_ends(maps, flat, graph)
    routes = [graph.routes_from(index) for index in range(len(everyone))]
    endings = [_endings(each, ends) for each in routes]
    chosen = _match(endings, len(ends.points))
    traces = [_trace(each, options[end].node, flat) for each, options, end in zip(routes, endings, chosen, strict=True)]
    headed, lines = traces[: len(starts)], [trace.line for trace in traces]
    for index, trace in enumerate(headed):
        spare = [
            end for end in endings[index] if end not in (None, *chosen) and ends.rewards[end] > _SURE_PEAK * _TIP_REWARD
        ]
        forks = (routes[index].path_to(endings[index][end].node) for end in spare)
        if (fork := next((line for line in forks if _is_second_tail(line, trace.line, lines)), None)) is not None:
            headed[index] = Trace(trace.line, trace.cut, fork)
    headless = [
        trace
        for index, trace in enumerate(traces[len(starts) :], len(starts))
        if _apart(trace.line, lines[:index]).sum() > max(_SHORTEST_LONE_TAIL, 0.6 * arc_lengths(trace.line)[-1])
    ]
    return headed, headless


def _bare_necks(maps: Plane, starts: Sequence[Start]) -> list[Start]:
    found = []
    for neck, _ in peaks(maps[FieldMap.BARE_NECK], _SURE_PEAK, HEAD_LENGTH // 4):
        if all(abs(neck - start.neck) > HEAD_LENGTH / 2 for start in starts):
            either = np.exp(1j * np.angle(directions_at(maps, np.array([neck])))) * np.array([1, -1])
            ahead = sample(maps[FieldMap.FLAGELLUM], neck + either[:, None] * np.arange(3, HEAD_LENGTH // 2))
            found.append(Start(neck, either[ahead.sum(axis=1).argmax()]))
    return found


def _find_ends(maps: Plane, flat: FlatField, graph: RidgeGraph) -> _Ends:
    ends = {at: _TIP_REWARD * height for at, height in peaks(maps[FieldMap.TIP], _FAINTEST_TIP, int(_END_RADIUS))}
    leaving = graph.points[~flat.shows(graph.points + _END_RADIUS * graph.directions)]
    exits: list[complex] = []
    for point in leaving[np.argsort(flat.shows(leaving, 2), kind="stable")]:
        if not exits or np.abs(np.array(exits) - point).min() > _END_RADIUS:
            exits.append(point)
    ends |= dict.fromkeys(exits, _EXIT_REWARD)
    return _Ends(np.array(list(ends), complex), np.array(list(ends.values())))


def _endings(routes: Routes, ends: _Ends) -> dict[int | None, _Ending]:
    """The best path to each end that can be reached. Under None is the best path of all, wherever it stops."""
    excess = np.maximum(routes.lengths - _USUAL_LENGTH, 0)
    worth = _LENGTH_REWARD * (routes.lengths - excess) - _EXCESS_COST * excess - routes.costs
    endings: dict[int | None, _Ending] = {None: _Ending(int(worth.argmax()), float(worth.max()))}
    for end, nodes in enumerate(
        KDTree(as_polygon(routes.points)).query_ball_point(as_polygon(ends.points), _END_RADIUS)
    ):
        if nodes:
            node = nodes[worth[nodes].argmax()]
            endings[end] = _Ending(node, float(worth[node] + ends.rewards[end]))
    return endings


def _match(endings: Sequence[dict[int | None, _Ending]], ends: int) -> list[int | None]:
    """The end of each flagellum, by the Hungarian method. No two share an end, and any may do without one."""
    worth = np.full((len(endings), ends + len(endings)), -np.inf)
    for start, options in enumerate(endings):
        for end, ending in options.items():
            worth[start, ends + start if end is None else end] = ending.worth
    return [int(end) if end < ends else None for end in linear_sum_assignment(worth, maximize=True)[1]]


def _trace(routes: Routes, node: int, flat: FlatField) -> Trace:
    line = routes.path_to(node)
    ahead = line[-1] + routes.directions[node] * np.arange(1, 1.5 * _END_RADIUS)
    shown = flat.shows(ahead)
    if shown.all():
        return Trace(line, cut=False)
    return Trace(np.r_[line, ahead[shown.argmin()]], cut=True)


def _apart(line: Points, others: Sequence[Points]) -> Any:
    """For each pixel along a line, whether it is clear of all the other lines."""
    points = resampled(line, 1)
    if not others:
        return np.ones(len(points), bool)
    taken = np.concatenate([resampled(other, 2) for other in others])
    return KDTree(as_polygon(taken)).query(as_polygon(points))[0] > _SAME_LINE


def _is_second_tail(line: Points, first: Points, every_line: Sequence[Points]) -> bool:
    """A second tail parts from the first soon after the midpiece, and is no other cell's."""
    parted = _apart(line, [first])
    if not parted[: int(_LATEST_FORK)].any():
        return False
    return bool(_apart(line, every_line).sum() > max(_SHORTEST_LONE_TAIL, 0.8 * parted.sum()))
