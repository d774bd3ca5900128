"""How a laboratory's smears look: its dyes, its microscope and its camera."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Dye = NDArray[Any]
"""The optical density, as a natural logarithm, that a stained part has in red, green and blue."""

STAINS = {
    "Beslab": ((214, 208, 204), (0.95, 1.5, 0.35)),
    "Histoplus": ((240, 190, 208), (0.65, 1.25, 0.8)),
    "GBL": ((208, 222, 216), (1.45, 0.8, 0.85)),
}
"""Each named stain's background colour, and how strongly its dye absorbs red, green and blue."""


@dataclass(frozen=True)
class Look:
    """Lengths are in head lengths, and the defaults are those of a careful laboratory."""

    light: NDArray[Any]
    nucleus: Dye
    acrosome: Dye
    midpiece: Dye
    tail: Dye
    variation: float = 0.3
    """How much cells differ in their staining, from 0 to 1."""
    tail_width: float = 1.0
    """Stains swell or shrink a tail by this factor."""
    clutter: float = 0.1
    """The amount of debris. 1 is a dirty smear."""
    film: float = 0.0
    """The density of the stained seminal plasma between the cells, as a multiple of a tail's."""
    blur: float = 0.03
    fringe: float = 0.0
    """How far the red picture lies from the blue one (lateral chromatic aberration)."""
    sharpening: float = 0.0
    saturation: float = 1.0
    shading: float = 0.015
    """How uneven the light is, as a share of it."""
    noise: float = 2.0
    """The sensor's noise, in grey levels."""
    jpeg_quality: int | None = None


def tinted(dye: Dye, spread: float, rng: np.random.Generator) -> Dye:
    """A dye of another hue and the same greatest density."""
    other = np.clip(dye / dye.max() + rng.normal(0, spread, 3), 0.04, None)
    return np.asarray(other / other.max() * dye.max())


def log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def look_of(stain: str, rng: np.random.Generator) -> Look:
    """One photograph's look under a stain of `STAINS`."""
    background, absorption = STAINS[stain]
    dye = absorption * rng.lognormal(0, 0.1, 3)
    light = background * rng.normal(1, 0.015, 3) * rng.uniform(0.92, 1.04)
    return Look(light, 1.3 * dye, 0.7 * dye, 0.38 * dye, 0.33 * dye, blur=rng.uniform(0.03, 0.045))


def random_look(rng: np.random.Generator) -> Look:
    """The look of any laboratory: pale or dark, clean or dirty, sharp or soft, and of any colour."""
    purple = np.array([0.65, 1, 0.4])
    hue = tinted(purple, rng.choice([0.2, 0.6, 0], p=[0.6, 0.37, 0.03]), rng) if rng.random() < 0.95 else np.ones(3)
    depth = log_uniform(0.4, 5, rng)
    tail = tinted(hue, rng.choice([0.1, 0.4]), rng) * log_uniform(0.09, 0.6, rng) * min(depth, 1)
    return Look(
        light=np.minimum(rng.uniform(140, 250) * rng.lognormal(0, rng.choice([0.03, 0.15]), 3), 262),
        nucleus=hue * depth,
        acrosome=tinted(hue, 0.18, rng) * depth * rng.uniform(0.3, 0.7) / max(depth, 1) ** 0.3,
        midpiece=tinted(tail, 0.1, rng) * rng.uniform(1, 2.1),
        tail=tail,
        variation=rng.uniform(0.5, 1),
        tail_width=rng.uniform(0.7, 1.25),
        clutter=rng.choice([0.15, 0.6, 2.0], p=[0.4, 0.4, 0.2]),
        film=rng.uniform(0, 1.2) * (rng.random() < 0.6),
        blur=log_uniform(0.01, 0.05, rng) if rng.random() < 0.92 else rng.uniform(0.05, 0.12),
        fringe=rng.exponential(0.012),
        sharpening=rng.uniform(0, 1) * (rng.random() < 0.5),
        saturation=rng.uniform(1, 1.5) if rng.random() < 0.4 else 1,
        shading=rng.uniform(0, 0.04),
        noise=log_uniform(0.4, 4, rng),
        jpeg_quality=int(rng.integers(50, 98)) if rng.random() < 0.6 else None,
    )
