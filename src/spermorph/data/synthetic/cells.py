"""The geometry of a synthetic cell. It is both what gets painted and the exact truth about the picture."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from spermorph.data.synthetic.traits import Traits, traits_of
from spermorph.imaging import geometry
from spermorph.imaging.geometry import Outlines, Points, Ribbon, as_polygon, split_outline

_STEP = 0.08
"""The distance between the points of a centre line, in head lengths."""


@dataclass(frozen=True)
class DrawnHead:
    """`axis` runs from the tip to the base, and is as long as the head.

    The acrosome ends `border` head lengths behind `centre`. That border bulges forwards at the sides by `bow`.
    """

    outline: Points
    centre: complex
    axis: complex
    border: float
    bow: float
    vacuoles: tuple[Points, ...]

    def moved(self, turn: complex, shift: complex) -> "DrawnHead":
        vacuoles = tuple(vacuole * turn + shift for vacuole in self.vacuoles)
        outline, centre = self.outline * turn + shift, self.centre * turn + shift
        return DrawnHead(outline, centre, self.axis * turn, self.border, self.bow, vacuoles)

    def behind_acrosome(self, points: Points) -> Any:
        """How far each point lies behind the acrosome's border, in head lengths. It is negative in the acrosome."""
        local = (points - self.centre) / self.axis
        return local.real - self.border + self.bow * local.imag**2

    def parts(self) -> dict[str, list[Points]]:
        behind = self.behind_acrosome(self.outline)
        acrosome, nucleus = split_outline(self.outline, -behind), split_outline(self.outline, behind)
        return {geometry.ACROSOME: [acrosome], geometry.NUCLEUS: [nucleus], geometry.VACUOLE: list(self.vacuoles)}


@dataclass(frozen=True)
class Cell:
    """A pinhead has no heads. A loose head has no midpiece and no tails."""

    heads: tuple[DrawnHead, ...]
    midpiece: Ribbon | None = None
    tails: tuple[Ribbon, ...] = ()
    cytoplasm: Points | None = None

    def moved(self, turn: complex, shift: complex) -> "Cell":
        """The cell turned and scaled by `turn` about 0, and then shifted."""
        return Cell(
            tuple(head.moved(turn, shift) for head in self.heads),
            self.midpiece and self.midpiece.moved(turn, shift),
            tuple(tail.moved(turn, shift) for tail in self.tails),
            None if self.cytoplasm is None else self.cytoplasm * turn + shift,
        )

    @property
    def ribbons(self) -> tuple[Ribbon, ...]:
        return (self.midpiece, *self.tails) if self.midpiece else ()

    @property
    def points(self) -> Points:
        return np.concatenate([head.outline for head in self.heads] + [ribbon.line for ribbon in self.ribbons])

    def outlines(self) -> Outlines:
        parts: dict[str, list[Points]] = {
            geometry.MIDPIECE: self.midpiece.outlines() if self.midpiece else [],
            geometry.TAIL: [outline for tail in self.tails for outline in tail.outlines()],
            geometry.CYTOPLASM: [] if self.cytoplasm is None else [self.cytoplasm],
        }
        for head in self.heads:
            for part, outlines in head.parts().items():
                parts.setdefault(part, []).extend(outline for outline in outlines if len(outline) > 2)
        return {part: list(map(as_polygon, outlines)) for part, outlines in parts.items() if outlines}


def any_direction(rng: np.random.Generator) -> complex:
    return complex(np.exp(2j * np.pi * rng.random()))


def blob(rng: np.random.Generator, lumps: float) -> Points:
    """A lumpy circle of diameter 1 about 0."""
    angles = np.linspace(0, 2 * np.pi, 72, endpoint=False)
    orders = np.arange(2, 9)[:, None]
    strengths = rng.random(orders.shape) * np.minimum(4 / orders, orders / 3) ** 2
    waves = (strengths * np.cos(orders * angles + rng.uniform(0, 2 * np.pi, orders.shape))).sum(axis=0)
    return np.asarray(0.5 * np.exp(lumps * waves + 1j * angles))


def oval(rng: np.random.Generator, lumps: float, longest: float) -> Points:
    """A blob that is stretched to at most `longest` times its width, and keeps its area."""
    circle, stretch = blob(rng, lumps), np.sqrt(rng.uniform(1, longest))
    return np.asarray((circle.real * stretch + 1j * circle.imag / stretch) * any_direction(rng))


def _head(traits: Traits, rng: np.random.Generator) -> DrawnHead:
    """A head about 0 whose base points along x."""
    circle = blob(rng, traits.lumps)
    along = circle.real
    girth = (1 - traits.pear * 2 * along) * (1 - traits.waist * np.exp(-(((along - 0.25) / 0.13) ** 2)))
    # The base, where the midpiece is set in, is often a little flat.
    along = np.minimum(along, rng.uniform(0.45, 0.56))
    outline = traits.length * along + 1j * traits.width * circle.imag * girth
    border = traits.acrosome - 0.5 if traits.acrosome else -1.0
    diameters = [traits.vacuole] if traits.vacuole else []
    diameters += list(traits.length * rng.lognormal(np.log(0.11), 0.27, traits.small_vacuoles))
    vacuoles = []
    for diameter in diameters:
        place = rng.uniform(-0.38, -0.02 if rng.random() < 0.85 else 0.3)
        room = max(0.42 * traits.width * np.sqrt(1 - 4 * place**2) - diameter / 2, 0)
        place = np.clip(place * traits.length, 0.6 * diameter - traits.length / 2, None)
        vacuoles.append(diameter * oval(rng, 0.03, 1.6) + complex(place, rng.uniform(-room, room)))
    return DrawnHead(outline, 0j, complex(traits.length), border, rng.normal(0, 0.3), tuple(vacuoles))


def _line(start: complex, headings: Any, length: float) -> Points:
    return np.asarray(start + np.cumsum(np.r_[0, np.exp(1j * headings[:-1])]) * length / (len(headings) - 1))


def _midpiece(traits: Traits, start: complex, heading: float, rng: np.random.Generator) -> Ribbon:
    along = np.linspace(0, 1, max(4, round(traits.neck_length / _STEP)))
    # A bent neck turns at the head or a little way behind it.
    bend = traits.neck_bend * (along >= rng.choice([0, rng.uniform(0, 0.4)]))
    line = _line(start, heading + bend + rng.normal(0, 1.2 * traits.tail_waves) * along, traits.neck_length)
    swelling = 1 + traits.neck_swelling * np.exp(-(((along - rng.uniform(-0.1, 0.6)) / rng.uniform(0.15, 0.4)) ** 2))
    narrowing = np.interp(along, [0, rng.uniform(0.3, 0.9), 1], [1, 1, 0.3])
    widths = traits.tail_width + (traits.neck_width * swelling - traits.tail_width) * narrowing
    return Ribbon(line, np.minimum(widths, 0.5))


def _tail(traits: Traits, start: complex, heading: float, rng: np.random.Generator) -> Ribbon:
    along = np.linspace(0, traits.tail_length, max(4, round(traits.tail_length / _STEP)))
    knots = np.arange(0, traits.tail_length + 2, rng.uniform(0.5, 1.5))
    # The thin end of a tail bends more readily than its root.
    curvature = np.interp(along, knots, rng.normal(0, traits.tail_waves, len(knots))) * (0.7 + along / 8)
    curvature += rng.choice([-1, 1]) * traits.tail_coil * (along > traits.tail_length * rng.uniform(0, 0.45))
    kink_at = traits.tail_length * rng.uniform(0, 0.65)
    kink = rng.choice([-1, 1]) * traits.tail_kink * np.clip((along - kink_at) / rng.uniform(0.05, 0.4), 0, 1)
    line = _line(start, heading + np.cumsum(curvature) * along[1] + kink, traits.tail_length)
    return Ribbon(line, traits.tail_width * np.interp(along / along[-1], [0, 0.5, 0.92, 1], [1.05, 1, 0.8, 0.5]))


def build_cell(traits: Traits, rng: np.random.Generator) -> Cell:
    """A cell whose head lies about 0, with its base along x. Lengths are in normal head lengths."""
    side = rng.choice([-1, 1])
    heads = [_head(traits, rng) for _ in range(max(traits.heads, 1))]
    rear = heads[0].outline[heads[0].outline.real > 0.2 * traits.length]
    neck = complex(rear[np.abs(rear.imag - side * traits.neck_offset - rng.normal(0, 0.015)).argmin()])
    if traits.heads == 2:
        turns = np.exp(np.array([1j, -1j]) * rng.uniform(0.5, 0.8))
        heads = [head.moved(turn, neck * (1 - turn)) for head, turn in zip(heads, turns, strict=True)]
    if not traits.tail_length:
        return Cell(tuple(heads))
    midpiece = _midpiece(traits, neck, rng.normal(0, 0.08), rng)
    if side < 0:
        midpiece = Ribbon((midpiece.line - neck).conj() + neck, midpiece.widths)
    joint, heading = complex(midpiece.line[-1]), float(np.angle(midpiece.line[-1] - midpiece.line[-2]))
    forks = [-traits.tail_fork / 2, traits.tail_fork / 2] if traits.tail_fork else [0]
    tails = tuple(_tail(traits, joint, heading + fork, rng) for fork in forks)
    drop = None
    if traits.cytoplasm:
        seat = np.interp(
            0.45 * traits.cytoplasm + rng.uniform(0, 0.15), geometry.arc_lengths(midpiece.line), midpiece.line
        )
        drop = traits.cytoplasm * (oval(rng, 0.05, 1.5) + complex(*rng.normal(0, 0.08, 2))) + seat
    return Cell(tuple(heads[: traits.heads]), midpiece, tails, drop).moved(1, 0 if traits.heads else -neck)


def draw_cell(label: str, rng: np.random.Generator) -> Cell:
    """A cell of one class that lies in any direction. Its head, or a pinhead's neck, is at 0."""
    return build_cell(traits_of(label, rng), rng).moved(any_direction(rng), 0)
