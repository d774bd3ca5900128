"""Following a tail from its head."""

import cmath

import cv2
import numpy as np

from spermorph.imaging.decode import Image
from spermorph.imaging.light import Plane, disc

MARGIN = 0.7
"""The usual room around a cell in a crop, in head lengths."""

_HEAD = 24
"""A head's length in the picture in which its tail is followed."""
_LONGEST_TAIL = 13


def trace_tail(field: Image, centre: complex, length: float, angle: float) -> tuple[Plane, bool]:
    """From a head, the points along its tail as x + iy, and whether it runs out of the field.

    Each step goes where the most thin stain lies ahead. It prefers to go straight, and so crosses other tails.
    """
    reach, zoom = round(_LONGEST_TAIL * length), _HEAD / length
    x, y = centre.real, centre.imag
    left, top = max(0, round(x) - reach), max(0, round(y) - reach)
    window = cv2.cvtColor(field[top : round(y) + reach, left : round(x) + reach], cv2.COLOR_RGB2GRAY)
    grey = cv2.resize(window, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA).astype(np.float32)
    thin = cv2.morphologyEx(cv2.GaussianBlur(grey, (0, 0), 1), cv2.MORPH_BLACKHAT, disc(5))
    plain, noisy = np.percentile(thin[::3, ::3], [50, 80])
    faintest = max(noisy + 1.5 * (noisy - plain), 1.5)
    heading = cmath.exp(1j * angle)
    at = (centre - complex(left, top)) * zoom + 0.45 * _HEAD * heading
    path, lost = [at], 0
    for step in range(4 * _LONGEST_TAIL):
        turns = np.linspace(-1, 1, 25) * (1.5 if step < 2 else 0.9)
        rays = at + heading * np.exp(1j * turns)[:, None] * np.linspace(2, 0.55 * _HEAD, 8)
        ahead = cv2.remap(thin, rays.real.astype(np.float32), rays.imag.astype(np.float32), cv2.INTER_LINEAR)
        strength = np.sqrt(ahead).mean(axis=1) ** 2
        best = int(np.argmax(strength * (1 - 0.3 * (turns / turns[-1]) ** 2)))
        lost = lost + 1 if strength[best] < faintest else 0
        if lost > 2:
            break
        heading *= cmath.exp(1j * turns[best])
        at += heading * _HEAD / 4
        path.append(at)
    end = at / zoom + complex(left, top)
    leaves = min(end.real, end.imag, field.shape[1] - end.real, field.shape[0] - end.imag) < 0.5 * length
    return np.array(path) / zoom + complex(left, top), bool(leaves)
