"""What lies on a smear and is no sperm: specks, clumps, bacteria, round cells and dried seminal plasma."""

from collections.abc import Callable, Sequence

import numpy as np

from spermorph.data.synthetic.cells import any_direction, oval
from spermorph.data.synthetic.looks import Dye, Look, log_uniform, tinted
from spermorph.data.synthetic.slide import Slide, Window, smooth_noise


def _any_dye(look: Look, depth: float, rng: np.random.Generator) -> Dye:
    """One of the smear's dyes, or a hue near it, at the given greatest density."""
    dye = tinted((look.nucleus, look.acrosome, look.tail)[rng.integers(3)], rng.choice([0.05, 0.3]), rng)
    return np.asarray(dye / dye.max() * depth)


def speck(slide: Slide, at: complex, look: Look) -> None:
    rng = slide.rng
    outline = oval(rng, rng.uniform(0, 0.2), 2) * slide.head * log_uniform(0.05, 0.4, rng) + at
    depth = look.tail.max() * log_uniform(0.4, 1 + 6 * look.variation, rng)
    slide.stain_blob(outline, _any_dye(look, depth, rng), rng.uniform(0.01, 0.05))


def smudge(slide: Slide, at: complex, look: Look) -> None:
    """A pale patch, such as a shed droplet or dust that is out of focus."""
    rng = slide.rng
    outline = oval(rng, rng.uniform(0.02, 0.25), 2.5) * slide.head * log_uniform(0.3, 2, rng) + at
    dye = _any_dye(look, look.tail.max() * log_uniform(0.3, 1 + 2 * look.variation, rng), rng)
    slide.stain_blob(outline, dye, log_uniform(0.02, 0.15, rng), rng.uniform(0, 0.6))


def clump(slide: Slide, at: complex, look: Look) -> None:
    """A ragged, grainy precipitate."""
    rng = slide.rng
    outline = oval(rng, rng.uniform(0.1, 0.35), 2.5) * slide.head * log_uniform(0.5, 2.5, rng) + at
    dye = _any_dye(look, min(look.nucleus.max(), 2) * rng.uniform(0.2, 0.9), rng)
    slide.stain_blob(outline, dye, rng.uniform(0.02, 0.12), rng.uniform(0.4, 1.1))


def dark_body(slide: Slide, at: complex, look: Look) -> None:
    """As dark as a nucleus and about as large, with no acrosome: dirt, or a fragment of another cell."""
    rng = slide.rng
    outline = oval(rng, rng.choice([0.02, 0.1, 0.2]), 1.35) * slide.head * rng.uniform(0.25, 0.9) + at
    dye = np.full(3, rng.uniform(0.5, 4)) if rng.random() < 0.3 else _any_dye(look, look.nucleus.max(), rng)
    slide.stain_blob(outline, dye * rng.uniform(0.5, 1.4), rng.uniform(0.01, 0.05), rng.uniform(0, 0.25))


def round_cell(slide: Slide, at: complex, look: Look) -> None:
    """A leukocyte or an immature germ cell, with up to three lobes of nucleus."""
    rng = slide.rng
    diameter, lobes = slide.head * rng.uniform(1.1, 3.2), rng.integers(4)
    depth = look.tail.max() * rng.uniform(0.5, 3) if lobes else look.nucleus.max() * rng.uniform(0.3, 1.5)
    slide.stain_blob(oval(rng, 0.02, 1.25) * diameter + at, _any_dye(look, depth, rng), 0.02, rng.uniform(0, 0.3))
    for _ in range(lobes):
        lobe = oval(rng, 0.05, 1.4) * rng.uniform(0.5, 0.75) / lobes**0.5 + 0.2 * rng.random() * any_direction(rng)
        slide.stain_blob(lobe * diameter + at, look.nucleus * rng.uniform(0.4, 1.1), 0.03, rng.uniform(0, 0.3))


def bacteria(slide: Slide, at: complex, look: Look) -> None:
    """A chain of cocci."""
    rng = slide.rng
    size, heading = slide.head * rng.uniform(0.1, 0.2), any_direction(rng)
    dye = _any_dye(look, look.nucleus.max() * rng.uniform(0.3, 1), rng)
    for _ in range(rng.integers(2, 9)):
        slide.stain_blob(oval(rng, 0.02, 1.4) * size + at, dye, 0.015)
        heading *= np.exp(1j * rng.normal(0, 0.3))
        at += heading * size * rng.uniform(0.8, 1.4)


Debris = Callable[[Slide, complex, Look], None]

HEAD_SIZED: tuple[Debris, ...] = (smudge, clump, dark_body, round_cell)
"""The kinds that could be taken for a head."""

_FREQUENCIES: dict[Debris, float] = {speck: 18, smudge: 5, clump: 1.2, dark_body: 1.2, round_cell: 0.6, bacteria: 0.6}
"""How many of each kind a dirty smear has on a hundred square head lengths."""
_DARK = (clump, dark_body, round_cell, bacteria)
_CLEAN = 0.15
"""A smear with no more clutter than this has only pale debris."""


def scatter_debris(slide: Slide, look: Look, heads: Sequence[complex]) -> None:
    """Strew a slide with debris. What is dark enough to hide a head keeps clear of the centres in `heads`."""
    area = slide.shape[0] * slide.shape[1] / slide.head**2 / 100
    for kind, frequency in _FREQUENCIES.items():
        if kind in _DARK and look.clutter <= _CLEAN:
            continue
        clearance = slide.head * (1.7 if kind is round_cell else 0.7) * (kind in _DARK)
        for _ in range(slide.rng.poisson(frequency * area * look.clutter)):
            at = slide.anywhere()
            if all(abs(at - head) >= clearance for head in heads):
                kind(slide, at, look)


def spread_film(slide: Slide, look: Look) -> None:
    """Seminal plasma dries to a grainy film, which takes a little dye."""
    rng = slide.rng
    whole = Window(np.array([0, complex(*slide.shape[::-1])]), 0, slide.shape)
    grains = smooth_noise(slide.shape, slide.head * log_uniform(0.07, 0.3, rng), rng)
    grains += rng.uniform(0, 1) * smooth_noise(slide.shape, slide.head * rng.uniform(0.3, 1.5), rng)
    amount = np.clip(grains - rng.uniform(0, 2.2), 0, 1.5) * rng.uniform(0.3, 1) + rng.uniform(0, 0.1) * grains
    slide.stain(whole, amount, _any_dye(look, look.film * look.tail.max(), rng))
