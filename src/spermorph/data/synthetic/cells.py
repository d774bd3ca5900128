"""The geometry of a synthetic cell of each class. Lengths are in normal head lengths."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spermorph import taxonomy

Points = NDArray[np.complex128]
"""Positions as complex numbers, so that a turn is a product."""


@dataclass(frozen=True)
class Traits:
    """A normal cell's. A defect moves some of them, by a severity that may leave the cell looking nearly normal."""

    length: float = 1.0
    width: float = 0.65
    pear: float = 0.05
    lumps: float = 0.01
    acrosome: float = 0.52
    vacuole: float = 0.0
    heads: float = 1.0
    neck_width: float = 0.15
    neck_bend: float = 0.0
    neck_offset: float = 0.0
    tail_length: float = 5.5
    tail_kink: float = 0.0
    tail_coil: float = 0.0
    tail_fork: float = 0.0


DEFECTS: dict[str, dict[str, float]] = {
    taxonomy.NORMAL: {},
    "AmorphousHead": {"lumps": 0.15},
    "TaperedHead": {"length": 1.35, "width": 0.48},
    "RoundHead": {"length": 0.8, "width": 0.8, "acrosome": 0.2},
    "PyriformHead": {"pear": 0.6, "length": 1.15},
    "VacuolatedHead": {"vacuole": 0.17},
    "DoubleHead": {"heads": 2},
    "NarrowAcrosome": {"acrosome": 0.15},
    taxonomy.PINHEAD: {"length": 0.25, "width": 0.2},
    "TwistedNeck": {"neck_bend": 1.4},
    "ThickNeck": {"neck_width": 0.38},
    "ThinNeck": {"neck_width": 0.05},
    "AsymmetricNeck": {"neck_offset": 0.24},
    "LongTail": {"tail_length": 9.0},
    "TwistedTail": {"tail_kink": 2.2},
    "CurlyTail": {"tail_coil": 3.2},
    "DoubleTail": {"tail_fork": 0.5},
    "ShortTail": {"tail_length": 2.2},
}


@dataclass
class Cell:
    """Filled shapes and lines, each with its density of dye, in drawing order. The head's centre is at 0."""

    shapes: list[tuple[Points, float]] = field(default_factory=list)
    lines: list[tuple[Points, float, float]] = field(default_factory=list)

    def moved(self, turn: complex, shift: complex) -> "Cell":
        """`turn` also scales."""
        return Cell(
            [(points * turn + shift, density) for points, density in self.shapes],
            [(points * turn + shift, width * abs(turn), density) for points, width, density in self.lines],
        )

    @property
    def points(self) -> Points:
        return np.concatenate([part[0] for part in (*self.shapes, *self.lines)])


def _traits(label: str, rng: np.random.Generator) -> Traits:
    normal = Traits()
    defects = [(label, rng.uniform(0.35, 1.15))]
    if label not in (taxonomy.NORMAL, taxonomy.PINHEAD) and rng.random() < 0.25:
        # Real cells often have a second, milder defect, and only one label.
        defects.insert(0, (str(rng.choice(["AmorphousHead", "TaperedHead", "ThickNeck", "NarrowAcrosome"])), 0.45))
    traits = normal
    for name, severity in defects:
        severity = 1.0 if name in (taxonomy.PINHEAD, "DoubleHead") else severity
        moved = {
            key: getattr(normal, key) + severity * (to - getattr(normal, key)) for key, to in DEFECTS[name].items()
        }
        traits = replace(traits, **moved)
    spreads = {"length": 0.05, "width": 0.06, "acrosome": 0.12, "neck_width": 0.15, "tail_length": 0.1}
    return replace(traits, **{key: getattr(traits, key) * rng.lognormal(0, spread) for key, spread in spreads.items()})


def blob(rng: np.random.Generator, lumps: float) -> Points:
    """A lumpy circle of diameter 1."""
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    waves: Any = sum(np.cos(k * angles + rng.uniform(0, 6.3)) * rng.uniform(0.4, 1) for k in (3, 4, 5))
    return np.asarray(0.5 * (1 + lumps * waves) * np.exp(1j * angles))


def _head(traits: Traits, rng: np.random.Generator) -> list[tuple[Points, float]]:
    circle = blob(rng, traits.lumps)
    outline: Any = traits.length * circle.real + 1j * traits.width * circle.imag * (1 - traits.pear * 2 * circle.real)
    nucleus = outline[outline.real >= traits.length * (traits.acrosome - 0.5)]
    shapes = [(outline, rng.uniform(0.55, 0.75)), (nucleus, rng.uniform(1.1, 1.4))]
    if traits.vacuole:
        shapes += [(2 * traits.vacuole * blob(rng, 0.05) + complex(*rng.uniform(-0.14, 0.1, 2)), 0.15)]
    return shapes


def _tail(traits: Traits, start: complex, heading: float, rng: np.random.Generator) -> Points:
    along = np.linspace(0, traits.tail_length, 80)
    angle = heading + rng.uniform(0.1, 0.35) * np.sin(along * rng.uniform(0.6, 1.4)) * rng.choice([-1, 1])
    angle += traits.tail_kink * (along > traits.tail_length * rng.uniform(0.3, 0.65))
    angle += traits.tail_coil * np.maximum(along - traits.tail_length * rng.uniform(0.2, 0.45), 0)
    return np.asarray(start + np.cumsum(np.exp(1j * angle)) * along[1])


def draw_cell(label: str, rng: np.random.Generator) -> Cell:
    traits = _traits(label, rng)
    base = complex(0.42 * traits.length, traits.neck_offset + rng.normal(0, 0.02))
    heading = traits.neck_bend + rng.normal(0, 0.1)
    joint = base + np.exp(1j * heading)
    headings = [heading - traits.tail_fork / 2, heading + traits.tail_fork / 2] if traits.tail_fork else [heading]
    lines = [(_tail(traits, joint, towards, rng), 0.08, 0.35) for towards in headings]
    turns = np.exp([0.62j, -0.62j]) if traits.heads > 1 else [1]
    shapes = [((points - base) * turn + base, density) for turn in turns for points, density in _head(traits, rng)]
    cell = Cell(shapes, [*lines, (np.array([base, joint]), traits.neck_width, 0.45)])
    if rng.random() < 0.5:
        cell = Cell([(p.conj(), d) for p, d in cell.shapes], [(p.conj(), w, d) for p, w, d in cell.lines])
    return cell.moved(np.exp(1j * rng.uniform(0, 2 * np.pi)), 0)
