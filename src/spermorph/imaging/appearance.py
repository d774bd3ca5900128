"""The light, stain and focus of a view, in seven numbers."""

import cv2
import numpy as np
from numpy.typing import NDArray

from spermorph.imaging.decode import Image, shrunk

_SIDE = 96


def appearance(views: Image) -> NDArray[np.float32]:
    """(cells, size, size, 3) to the background's colour, the stain's colour and the edges' sharpness, as logarithms."""
    if views.shape[1] > _SIDE:
        views = np.stack([shrunk(view, _SIDE) for view in views])
    cells, size = views.shape[:2]
    # One tall picture, so that OpenCV is called once a batch.
    grey = cv2.cvtColor(views.reshape(-1, size, 3), cv2.COLOR_RGB2GRAY).reshape(cells, size, size)
    colours = views[:, ::2, ::2].reshape(cells, -1, 3)
    order = np.argsort(grey[:, ::2, ::2].reshape(cells, -1), axis=1, kind="stable")
    count, each = order.shape[1], np.arange(cells)[:, None]
    ink = colours[each, order[:, : count // 32 + 1]].mean(axis=1)
    ground = colours[each, order[:, count * 6 // 10 : count * 7 // 10]].mean(axis=1)
    levels = grey.astype(np.float32)
    slope = np.square(levels[:, 2:] - levels[:, :-2]).mean(axis=(1, 2))
    bend = np.square(levels[:, 2:] - 2 * levels[:, 1:-1] + levels[:, :-2]).mean(axis=(1, 2))
    return np.log(np.c_[ground + 16, (ink + 16) / (ground + 16), (bend + 0.1) / (slope + 0.1)]).astype(np.float32)
