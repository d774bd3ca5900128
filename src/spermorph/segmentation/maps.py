"""What the finder's two networks see and give. Training and finding both take it from here.

Each network takes flattened 8-bit RGB pictures, and gives 8-bit maps of the same size, in which 255 stands for 1.
"""

from enum import IntEnum
from typing import Any

import cv2
import numpy as np

from spermorph.imaging.decode import Image

HEAD_LENGTH = 32
"""The working scale: a field is resized until its usual head is this many pixels long."""

FIELD_STRIDE = 32
"""The sides of the field network's input are multiples of this."""

CLOSE_UP_SIDE = 96
CLOSE_UP_HEAD_LENGTH = 50

BARE_GLASS = 200
"""The level of the background in a flattened picture. It leaves room for what is brighter."""

_SIZE_OCTAVES = 4


class FieldMap(IntEnum):
    """The maps of the field network."""

    CENTRE = 0
    """A peak at the centre of each head."""
    FLAGELLUM = 1
    """Midpieces and tails."""
    MIDPIECE = 2
    CYTOPLASM = 3
    RIDGE = 4
    """A ridge along the centre line of each flagellum."""
    TIP = 5
    """A peak at the free end of each tail."""
    BARE_NECK = 6
    """A peak at the start of each flagellum that has no head."""
    SIZE = 7
    """At a head's centre, its length. See `encode_size`."""
    COSINE = 8
    """On a ridge, the cosine of twice its direction, with -1 to 1 stored as 0 to 1."""
    SINE = 9


class CloseUpMap(IntEnum):
    """The maps of the close-up network. All concern the head in the middle of the picture, and none its neighbours."""

    HEAD = 0
    ACROSOME = 1
    VACUOLE = 2
    NECK = 3
    """A peak where the head's own midpiece starts."""
    MIDPIECE = 4
    TWIN = 5
    """A second head on the same midpiece."""


def encode_size(length: float) -> float:
    """A head's length at the working scale as a value from 0 to 1, on a logarithmic scale."""
    return float(np.clip(0.5 + np.log2(length / HEAD_LENGTH) / _SIZE_OCTAVES, 0, 1))


def decode_size(value: float) -> float:
    return float(HEAD_LENGTH * 2 ** ((value - 0.5) * _SIZE_OCTAVES))


def resized(image: Image, zoom: float) -> Image:
    """A picture resized by exactly `zoom` on both axes, with no thin tail lost between samples."""
    pixels: Any = image
    while zoom <= 0.5 and min(pixels.shape[:2]) > 1:
        # OpenCV halves a picture many times faster than it averages at any other ratio.
        pixels, zoom = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), 2 * zoom
    if min(pixels.shape[:2]) * zoom < 1:
        return np.asarray(pixels[:1, :1])
    return np.asarray(cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_LINEAR))
