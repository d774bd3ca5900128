"""How each part of a cell takes up dye."""

import cv2
import numpy as np

from spermorph.data.synthetic.cells import Cell, DrawnHead, oval
from spermorph.data.synthetic.looks import Look, tinted
from spermorph.data.synthetic.slide import Slide, Window, blurred, smooth_noise
from spermorph.imaging.light import Plane


def stain_cell(slide: Slide, cell: Cell, look: Look) -> None:
    rng, variation = slide.rng, look.variation
    uptake, defocus = rng.lognormal(0, 0.25 * variation), rng.exponential(0.012 * variation)
    for tail in cell.tails:
        fading = np.linspace(1, 1 - rng.uniform(0.1, 0.7) * variation, 24) * rng.lognormal(0, 0.13 * variation, 24)
        slide.stain_ribbon(tail, look.tail * uptake, fading, defocus)
    if cell.midpiece:
        dye = tinted(look.midpiece, 0.06 * variation, rng) * uptake * rng.lognormal(0, 0.15 * variation)
        strengths = rng.lognormal(0, 0.18 * variation, 8) * np.linspace(1 + rng.uniform(0, 0.7) * variation, 0.9, 8)
        slide.stain_ribbon(cell.midpiece, dye, strengths, defocus)
        if not cell.heads or rng.random() < 0.3 * variation:
            # The connecting piece shows as a dark knob, which is all that a pinhead has for a head.
            knob = oval(rng, 0.06, 1.5) * slide.head * rng.uniform(0.12, 0.28) + cell.midpiece.line[0]
            slide.stain_blob(knob, dye * rng.uniform(0.8, 2.5), 0.02)
    if cell.cytoplasm is not None:
        dye = tinted(look.midpiece, 0.15 * variation, rng) * rng.uniform(0.6, 1.8)
        slide.stain_blob(cell.cytoplasm, dye, rng.uniform(0.01, 0.04), rng.uniform(0, 0.35))
    for head in cell.heads:
        _stain_head(slide, head, look)


def _stain_head(slide: Slide, head: DrawnHead, look: Look) -> None:
    rng, variation, length = slide.rng, look.variation, abs(head.axis)
    if not (window := Window(head.outline, 0.15 * length, slide.shape)):
        return
    covered, behind = window.covered_by(head.outline), head.behind_acrosome(window.positions())
    depth = cv2.distanceTransform((covered > 0.5).view(np.uint8), cv2.DIST_L2, 3) / length
    # A head is thinner at its rim, and the acrosome grows paler towards the tip.
    rim = np.exp(-depth / rng.uniform(0.01, 0.02 + 0.08 * variation))
    body = covered * (1 - rng.uniform(0, 0.85) * variation * rim) * rng.lognormal(0, 0.22 * variation)
    body *= 1 + rng.uniform(0, 0.07) * smooth_noise(window.shape, length * rng.uniform(0.08, 0.3), rng)
    body *= _left_by_vacuoles(head, window, rng)
    nuclear = 0.5 + 0.5 * np.tanh((behind - 0.02) / rng.uniform(0.03, 0.05 + 0.13 * variation))
    paling = np.exp(np.minimum(behind, 0) * rng.uniform(0, 4) * variation)
    acrosome = body * (1 - nuclear) * np.maximum(paling, 0.25) * rng.lognormal(0, 0.2 * variation)
    nucleus = body * nuclear * np.clip(1 + rng.normal(0.3, 0.5) * variation * np.minimum(behind, 0.6), 0.6, None)
    # What lies under a head is mostly pushed aside.
    slide.density[:, window.rows, window.columns] *= 1 - rng.uniform(0.2, 0.8) * covered
    softness = rng.uniform(0, 0.018) * variation * length
    slide.stain(window, blurred(acrosome, softness), tinted(look.acrosome, 0.05 * variation, rng))
    slide.stain(window, blurred(nucleus * (1 - rim), softness), look.nucleus)
    slide.stain(window, blurred(nucleus * rim, softness), tinted(look.nucleus, 0.3 * variation, rng))
    if rng.random() < 0.3 * variation:
        # A head that shrank as it dried leaves a clear halo, and one in a sleeve of cytoplasm has a stained one.
        halo = np.minimum(2 * blurred(covered, 0.05 * length), 1) * (1 - covered)
        slide.stain(window, halo, look.tail * rng.uniform(-0.6, 0.6))


def _left_by_vacuoles(head: DrawnHead, window: Window, rng: np.random.Generator) -> Plane:
    """The share of the dye that remains at each pixel."""
    left = np.ones(window.shape, np.float32)
    for vacuole in head.vacuoles:
        left *= 1 - rng.uniform(0.2, 0.75) * blurred(
            window.covered_by(vacuole), rng.uniform(0.008, 0.03) * abs(head.axis)
        )
    return left
