"""Working out how long a usual head is in a photograph, with nothing to go by but the photograph.

The field network knows heads from about half to twice its working scale, and says how long each is. So a few
guesses cover every magnification. The right one shows the most heads that have a midpiece.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from spermorph.imaging.decode import Image
from spermorph.imaging.geometry import rescaled, sample
from spermorph.imaging.light import disc
from spermorph.segmentation.flatten import flatten
from spermorph.segmentation.heads import find_candidates
from spermorph.segmentation.maps import HEAD_LENGTH, FieldMap, resized
from spermorph.segmentation.networks import Networks
from spermorph.segmentation.scale import differ

_GUESSES = (180, 90, 45, 24)
"""Head lengths in pixels. The largest comes first, because it makes the smallest picture and costs the least."""
_WINDOW = 512
"""A guess is tried on at most this square of the resized photograph."""
_AGREEMENT = 1.25
"""A guess is confirmed if the heads that it shows are within this factor of it."""
_ENOUGH = 2.5
"""The evidence that ends the search: about three sure heads with midpieces."""
_LEAST = 0.12
_TAILLESS_WEIGHT = 0.2


@dataclass(frozen=True)
class Estimate:
    """A usual head's length in pixels. `evidence` is roughly the number of sure cells behind it."""

    length: float
    evidence: float


def estimate_head_length(networks: Networks, photograph: Image, hint: float | None = None) -> Estimate | None:
    """None where no guess shows a head. A `hint` is tried first, which saves time if it is right."""
    best = None
    for guess in [hint, *_GUESSES] if hint else _GUESSES:
        found = _try(networks, photograph, guess)
        if found and differ(found.length, guess, _AGREEMENT):
            guess, found = found.length, _try(networks, photograph, found.length)
        if found and not differ(found.length, guess, _AGREEMENT) and found.evidence > (best.evidence if best else 0):
            best = found
        if best and best.evidence >= _ENOUGH:
            break
    return best


def _try(networks: Networks, photograph: Image, guess: float) -> Estimate | None:
    zoom = HEAD_LENGTH / guess
    flat = flatten(_busiest_window(photograph, zoom), zoom)
    maps = networks.field_maps(flat.pixels)
    lengths, weights = [], []
    for head in find_candidates(maps, zoom):
        centre, length = rescaled(head.centre, zoom), head.length * zoom
        if flat.shows(np.array([centre]), 0.3 * length)[0]:
            ring = centre + 0.8 * length * np.exp(2j * np.pi * np.arange(96) / 96)
            midpiece = sample(maps[FieldMap.MIDPIECE], ring).max() / 255
            lengths.append(head.length)
            weights.append(head.confidence**2 * max(midpiece, _TAILLESS_WEIGHT))
    if sum(weights) < _LEAST:
        return None
    return Estimate(weighted_median(lengths, weights), float(sum(weights)))


def weighted_median(values: Sequence[float], weights: Sequence[float]) -> float:
    order = np.argsort(values)
    ranked = np.array(weights)[order]
    return float(np.interp(ranked.sum() / 2, np.cumsum(ranked) - ranked / 2, np.array(values)[order]))


def _busiest_window(photograph: Image, zoom: float) -> Image:
    """The square, `_WINDOW` wide when resized by `zoom`, that has the most dark spots of a head's size."""
    side = round(_WINDOW / zoom)
    if photograph.shape[0] * photograph.shape[1] <= side**2:
        return photograph
    pixels_per_head = 4
    coarse_zoom = zoom * pixels_per_head / HEAD_LENGTH
    grey = cv2.cvtColor(resized(photograph, coarse_zoom), cv2.COLOR_RGB2GRAY)
    spots = cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, disc(pixels_per_head)).astype(np.float32) ** 2
    box = round(side * coarse_zoom)
    x, y = cv2.minMaxLoc(cv2.blur(spots, (box, box), borderType=cv2.BORDER_CONSTANT))[3]
    top, left = (
        max(0, min(round(middle / coarse_zoom - side / 2), extent - side))
        for middle, extent in zip((y, x), photograph.shape, strict=False)
    )
    return photograph[top : top + side, left : left + side]
