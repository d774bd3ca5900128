"""The light, stain, focus and grain of a view, in thirteen numbers."""

import cv2
import numpy as np
from numpy.typing import NDArray

from spermorph.imaging.decode import Image, shrunk
from spermorph.parallel import product

_SIDE = 96
# Brightness, and two differences between colours, which a camera's noise and compression each mark in their own way.
_PLANES = np.array([[1 / 3, 1 / 3, 1 / 3], [1, 0, -1], [-1 / 3, 2 / 3, -1 / 3]], np.float32)


def appearance(views: Image) -> NDArray[np.float32]:
    """(cells, size, size, 3) to (cells, 13) logarithms."""
    if views.shape[1] > _SIDE:
        views = np.stack([shrunk(view, _SIDE) for view in views])
    return np.hstack([_colours(views), _texture(views)]).astype(np.float32)


def _colours(views: Image) -> NDArray[np.float64]:
    """The background's colour, and the share of it that the darkest stain lets through."""
    cells = len(views)
    colours = views[:, ::2, ::2].reshape(cells, -1, 3)
    order = np.argsort(cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY), axis=1, kind="stable")
    count, each = order.shape[1], np.arange(cells)[:, None]
    ink = colours[each, order[:, : count // 32 + 1]].mean(axis=1)
    ground = colours[each, order[:, count * 6 // 10 : count * 7 // 10]].mean(axis=1)
    return np.asarray(np.log(np.c_[ground + 16, (ink + 16) / (ground + 16)]))


def _texture(views: Image) -> NDArray[np.float64]:
    """The edges' sharpness, then each plane's grain and contrast."""
    columns = np.ascontiguousarray(views[:, :, ::2].transpose(3, 0, 1, 2), np.float32)
    planes = product(_PLANES, columns.reshape(3, -1)).reshape(columns.shape)
    slope = planes[0, :, 2:] - planes[0, :, :-2]
    bend = planes[:, :, 2:] - 2 * planes[:, :, 1:-1] + planes[:, :, :-2]
    sharpness = (np.square(bend[0]).mean(axis=(1, 2)) + 0.1) / (np.square(slope).mean(axis=(1, 2)) + 0.1)
    # A mean of logarithms, so that the few pixels on an edge do not drown the grain of the rest.
    grain = np.log(np.abs(bend) + 0.3).mean(axis=(2, 3))
    return np.asarray(np.c_[np.log(sharpness), grain.T, np.log(planes.std(axis=(2, 3)) + 0.1).T])
