"""The proportions of a synthetic cell: those of a normal one, and how each defect changes them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from spermorph import taxonomy


@dataclass(frozen=True)
class Traits:
    """The defaults are a normal cell's. Lengths are in normal head lengths, and angles in radians."""

    length: float = 1.0
    width: float = 0.65
    pear: float = 0.05
    """How much narrower the head's base is than its front."""
    waist: float = 0.0
    """How deeply the head is pinched near its base."""
    lumps: float = 0.005
    acrosome: float = 0.52
    """The share of the head's length that the acrosome covers."""
    vacuole: float = 0.0
    """The diameter of a large vacuole."""
    small_vacuoles: int = 0
    heads: int = 1
    neck_length: float = 1.0
    neck_width: float = 0.14
    neck_swelling: float = 0.0
    neck_bend: float = 0.0
    neck_offset: float = 0.0
    cytoplasm: float = 0.0
    """The diameter of a drop of excess residual cytoplasm."""
    tail_length: float = 8.6
    """With 0 the cell is a loose head, which has no midpiece either."""
    tail_width: float = 0.095
    tail_waves: float = 0.13
    """The usual curvature of the tail, per head length."""
    tail_kink: float = 0.0
    tail_coil: float = 0.0
    tail_fork: float = 0.0


EXCESS_CYTOPLASM, LOOSE_HEAD = "ExcessCytoplasm", "LooseHead"

DEFECTS: dict[str, dict[str, float]] = {
    taxonomy.NORMAL: {},
    "AmorphousHead": {"lumps": 0.13},
    "TaperedHead": {"length": 1.35, "width": 0.48},
    "RoundHead": {"length": 0.8, "width": 0.8, "acrosome": 0.2},
    "PyriformHead": {"pear": 0.55, "waist": 0.2, "length": 1.15},
    "VacuolatedHead": {"vacuole": 0.34},
    "DoubleHead": {"heads": 2},
    "NarrowAcrosome": {"acrosome": 0.15},
    taxonomy.PINHEAD: {"heads": 0},
    "TwistedNeck": {"neck_bend": 1.4},
    "ThickNeck": {"neck_width": 0.36},
    "ThinNeck": {"neck_width": 0.05},
    "AsymmetricNeck": {"neck_offset": 0.24},
    "LongTail": {"tail_length": 13.0},
    "TwistedTail": {"tail_kink": 2.2},
    "CurlyTail": {"tail_coil": 2.0},
    "DoubleTail": {"tail_fork": 0.5},
    "ShortTail": {"tail_length": 2.6},
    EXCESS_CYTOPLASM: {"cytoplasm": 0.75},
    LOOSE_HEAD: {"tail_length": 0},
}
"""The traits that each defect changes, and their values at a severity of 1."""

_ALL_OR_NOTHING = ("DoubleHead", taxonomy.PINHEAD, LOOSE_HEAD)
_SPREADS = {
    "length": 0.05,
    "width": 0.06,
    "acrosome": 0.12,
    "neck_length": 0.08,
    "neck_width": 0.12,
    "tail_length": 0.06,
}
"""The standard deviation of each trait's logarithm among cells of one class."""

_CHANCES = dict.fromkeys(DEFECTS, 0.08) | {
    "AmorphousHead": 0.22,
    "PyriformHead": 0.16,
    "NarrowAcrosome": 0.25,
    "TwistedNeck": 0.15,
    "ThickNeck": 0.12,
    "DoubleHead": 0.025,
    "DoubleTail": 0.02,
    "LongTail": 0.02,
    taxonomy.PINHEAD: 0.04,
    LOOSE_HEAD: 0.06,
}
"""How often a cell of `random_traits` has each defect."""


def traits_with(severities: Mapping[str, float], rng: np.random.Generator) -> Traits:
    """A cell with these defects. A severity of 1 is a plain case, and 0.35 leaves the cell looking nearly normal."""
    normal, changes = Traits(), {}
    for defect, severity in severities.items():
        for trait, value in DEFECTS[defect].items():
            usual = getattr(normal, trait)
            changes[trait] = value if defect in _ALL_OR_NOTHING else usual + severity * (value - usual)
    for trait, spread in _SPREADS.items():
        changes[trait] = changes.get(trait, getattr(normal, trait)) * rng.lognormal(0, spread)
    return replace(normal, **changes)  # type: ignore[arg-type]


def traits_of(label: str, rng: np.random.Generator) -> Traits:
    """A cell of one class. Real cells often have a second, milder defect and only one label, and so do these."""
    severities = {}
    if label not in (taxonomy.NORMAL, taxonomy.PINHEAD) and rng.random() < 0.25:
        severities[str(rng.choice(["AmorphousHead", "TaperedHead", "ThickNeck", "NarrowAcrosome"]))] = 0.45
    return traits_with(severities | {label: rng.uniform(0.35, 1.15)}, rng)


def random_traits(rng: np.random.Generator) -> Traits:
    """A cell with any mixture of defects, and more varied in size and shape than the cells of one class are."""
    traits = traits_with({name: rng.uniform(0.2, 1.2) for name, odds in _CHANCES.items() if rng.random() < odds}, rng)
    size = np.exp(rng.uniform(-0.65, 0.65)) if rng.random() < 0.15 else rng.lognormal(0, 0.07)
    return replace(
        traits,
        length=traits.length * size,
        width=traits.width * size * rng.lognormal(-0.05, 0.08),
        pear=traits.pear + rng.normal(0.02, 0.08),
        waist=traits.waist * rng.uniform(0, 2),
        lumps=traits.lumps + rng.exponential(0.008),
        acrosome=0 if rng.random() < 0.08 else min(traits.acrosome * rng.uniform(0.7, 1.15), 0.78),
        vacuole=traits.vacuole * size,
        small_vacuoles=int(rng.poisson(1.1)),
        neck_length=traits.neck_length * rng.lognormal(0, 0.1),
        neck_width=traits.neck_width * rng.uniform(0.65, 1.1),
        neck_swelling=rng.exponential(0.3),
        neck_bend=traits.neck_bend * rng.uniform(0.5, 1.4),
        tail_width=traits.tail_width * rng.lognormal(0, 0.08),
        tail_waves=rng.choice([0.12, 0.25, 0.5, 0.9], p=[0.3, 0.35, 0.25, 0.1]),
        tail_coil=traits.tail_coil * rng.uniform(0.5, 2),
    )
