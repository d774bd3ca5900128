"""A head's edge on the photograph itself, at full resolution, so that its shape owes little to the network."""

from typing import Any

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from spermorph.imaging.decode import Image
from spermorph.imaging.geometry import Points, sample

_REACH = 0.09
"""How far to each side of an outline the photograph is read, in head lengths."""
_FURTHEST_MOVE = 0.03
_FADED_RIM = 0.025
"""An acrosome fades towards its rim, so the palest edge lies up to this far outside the halfway level."""
_LEAST_CONTRAST = 0.08
"""Where head and surroundings differ by less than this share of the light, the network's outline mostly stays."""
_SMOOTHING = 1.5
"""In corners of the outline."""


def refine_edge(photograph: Image, outline: Points, length: float, glass: Any) -> tuple[Points, float]:
    """Move each corner of an outline to where the brightness is halfway between the head's and its surroundings'.

    `outline` runs clockwise on the screen, and `glass` is the background's colour. Also gives the width of the
    edge, in head lengths, which says how blurred the head is.
    """
    steps = np.roll(outline, -1) - np.roll(outline, 1)
    outwards = -1j * steps / np.maximum(np.abs(steps), 1e-9)
    offsets = np.linspace(-_REACH, _REACH, 19)
    brightness = _brightness(photograph, outline[:, None] + outwards[:, None] * offsets * length, length, glass)
    brightness = gaussian_filter1d(brightness, 1, axis=0, mode="wrap")
    inside, outside = brightness[:, :3].mean(axis=1), brightness[:, -3:].mean(axis=1)
    contrast = np.maximum(outside - inside, 1e-3)
    # The share of a profile that is dark says where a sharp step of the same two levels would lie.
    darkness = np.clip((outside[:, None] - brightness) / contrast[:, None], 0, 1)
    paleness = 1 - contrast / contrast.max()
    moves = np.clip((darkness.mean(axis=1) - 0.5) * 2 * _REACH + _FADED_RIM * paleness, -_FURTHEST_MOVE, _FURTHEST_MOVE)
    # Against a midpiece, another head or debris there is no edge to glass, and the network knows better.
    trust = np.clip(contrast / _LEAST_CONTRAST - 0.5, 0, 1) * np.clip(1 - 3 * (1 - outside) / contrast, 0, 1)
    moves = gaussian_filter1d(moves * trust, _SMOOTHING, mode="wrap")
    steepest = np.maximum(np.diff(brightness, axis=1).max(axis=1), 1e-3) / (offsets[1] - offsets[0])
    clearest = contrast >= np.median(contrast)
    rise = np.maximum(1 - brightness.min(), 1e-3) / np.median(steepest[clearest])
    return outline + outwards * moves * length, float(rise)


def _brightness(photograph: Image, points: Points, length: float, glass: Any) -> Any:
    """The share of the light that passes at each point, averaged over the colours and over the sensor's noise."""
    left, top = (
        max(0, min(int(along.min()) - 2, side - 1))
        for along, side in zip((points.real, points.imag), photograph.shape[1::-1], strict=True)
    )
    window = photograph[top : max(top, int(points.imag.max())) + 4, left : max(left, int(points.real.max())) + 4]
    grey = cv2.transform(window.astype(np.float32), 1 / (3 * np.maximum(glass, 1.0))[None])
    return sample(cv2.GaussianBlur(grey, (0, 0), length / 100), points - complex(left, top))
