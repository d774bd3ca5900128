"""Second photographs of a slide, made from one picture, so that it is known which cells they share."""

import cmath
import math
from dataclasses import dataclass

import cv2
import numpy as np

from spermorph.imaging.decode import decode, encode
from spermorph.imaging.heads import Head
from spermorph.imaging.overlap import OverlapIndex


@dataclass
class Shot:
    """The point `p` of `image` lies at `turn * p + shift` on the slide."""

    image: np.ndarray
    heads: list
    turn: complex = 1
    shift: complex = 0

    @property
    def size(self):
        return self.image.shape[1::-1]

    @property
    def places(self):
        return np.array([self.turn * complex(head.x, head.y) + self.shift for head in self.heads], complex)


def photograph(slide, middle, size, rng, degrees=0, zoom=1, exposure=1, quality=90, blur=0):
    """A part of a slide's picture, with fresh noise. Its heads are still to be filled in."""
    turn = cmath.rect(1 / zoom, math.radians(degrees))
    shift = middle - turn * complex(*size) / 2
    to_slide = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
    glass = np.median(slide[::16, ::16], axis=(0, 1)).tolist()
    image = cv2.warpAffine(slide, to_slide, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderValue=glass)
    image = cv2.GaussianBlur(image, (0, 0), blur) if blur else image
    noisy = image * np.float32(exposure) + 2 * rng.standard_normal((*image.shape[:2], 1), np.float32)
    return Shot(decode(encode(np.clip(noisy, 0, 255).astype(np.uint8), quality=quality)), [], turn, shift)


def measured_again(heads, shot, rng):
    """The shot with those of a slide's heads that lie in it, as a finder would give them: each a little off."""
    for head in heads:
        centre = (complex(head.x, head.y) - shot.shift) / shot.turn + complex(*rng.normal(0, 1, 2))
        length, width = np.array([head.length, head.width]) / abs(shot.turn) * rng.normal(1, 0.02, 2)
        angle = head.angle - cmath.phase(shot.turn) + rng.normal(0, 0.03)
        if 0 <= centre.real < shot.size[0] and 0 <= centre.imag < shot.size[1]:
            shot.heads.append(Head(centre.real, centre.imag, length, width, angle))
    return shot


def true_pairs(new, old, within):
    return {tuple(pair) for pair in np.argwhere(np.abs(new.places[:, None] - old.places) < within).tolist()}


def indexed(*shots):
    """An index in which each shot's key is its position."""
    index = OverlapIndex(lambda key: shots[key].image)
    for key, shot in enumerate(shots):
        index.add(key, shot.size, shot.heads)
    return index


def overlaps(index, shot):
    return index.find(shot.size, shot.heads, shot.image)
