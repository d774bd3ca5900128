"""Heads without a stain, which may be darker or brighter than the background, or both at once."""

import cv2
import numpy as np

from spermorph.imaging.decode import Image, shrunk
from spermorph.imaging.heads import Head

_SEARCH_SIDE = 64
_SMOOTHING = 1.5
_STRONG_EDGE_CENTILE = 97
_EDGE_SHARE = 0.27
"""A slope counts as an edge from this share of the strong edges' slope. The tip of a head is that faint."""
_MOST_HUE = 2
"""The channels of a grey picture differ by no more than this, which allows for compression."""


def is_grey(crop: Image) -> bool:
    return bool(np.ptp(crop, axis=2).mean() <= _MOST_HUE)


def find_head_by_edges(crop: Image) -> Head | None:
    """The ellipse of the largest patch of edges, or None in a flat picture. Its angle may point either way."""
    small = shrunk(crop, _SEARCH_SIDE)
    smooth = cv2.GaussianBlur(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY).astype(np.float32), (0, 0), _SMOOTHING)
    slope = np.hypot(*np.gradient(smooth))
    edges = (slope > _EDGE_SHARE * np.percentile(slope, _STRONG_EDGE_CENTILE)).astype(np.uint8)
    # The opening removes grain, and the closing joins the two sides of the head.
    opened = cv2.morphologyEx(edges, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    patches = cv2.morphologyEx(opened, cv2.MORPH_CLOSE, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7)))
    outlines, _ = cv2.findContours(patches, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    if not outlines or cv2.contourArea(largest := max(outlines, key=cv2.contourArea)) < 1:
        return None
    head = Head.of_outline(cv2.convexHull(largest))
    return head.scaled(max(crop.shape[:2]) / max(small.shape[:2]))
