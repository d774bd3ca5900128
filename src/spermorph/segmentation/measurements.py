"""What is measured on a cell's outlines. docs/methods/finder.md gives each formula."""

import cmath
import math
from typing import Any

import cv2
import numpy as np

from spermorph.imaging.geometry import (
    Points,
    Ribbon,
    arc_lengths,
    area_of,
    as_polygon,
    centroid_of,
    resampled,
    split_outline,
)
from spermorph.imaging.heads import Head
from spermorph.segmentation.flagella import Flagellum
from spermorph.segmentation.heads import OutlinedHead

_ROUND = 1.15
"""A head with a lower ratio has no clear long axis, so its axis is taken through its neck."""
_BEND_ARM = 0.4
"""A bend is the angle between the chords of this many head lengths before and after a point."""


def _second_moments(outline: Points) -> tuple[float, float]:
    """The direction of an outline's long axis, and the ratio of the ellipse that has its second moments."""
    moments = cv2.moments(as_polygon(outline - outline.mean()).astype(np.float32))
    stretch = complex(moments["mu20"] - moments["mu02"], 2 * moments["mu11"])
    total = moments["mu20"] + moments["mu02"]
    return cmath.phase(stretch) / 2, math.sqrt((total + abs(stretch)) / max(total - abs(stretch), 1e-9))


def place_of(head: OutlinedHead) -> Head:
    """A head's centre, its extent along and across its long axis, and the direction from its tip to its base."""
    angle, _ = _second_moments(head.outline)
    turned = head.outline * cmath.exp(-1j * angle)
    length, width = sorted((float(np.ptp(turned.real)), float(np.ptp(turned.imag))), reverse=True)
    base = head.neck if head.neck is not None else centroid_of((head.nucleus or [head.outline])[0])
    if head.neck is not None and length < _ROUND * width:
        angle = cmath.phase(base - head.centre)
    elif ((base - head.centre) * cmath.exp(-1j * angle)).real < 0:
        angle += math.pi
    return Head(head.centre.real, head.centre.imag, length, width, angle)


def _overlap(radii: Any, others: Any) -> float:
    """The intersection over union of two shapes, given as radii in the same directions from one point."""
    return float((np.minimum(radii, others) ** 2).sum() / (np.maximum(radii, others) ** 2).sum())


def measure_head(head: OutlinedHead, place: Head) -> dict[str, float]:
    area, length, width = area_of(head.outline), place.length, place.width
    aligned = (head.outline - head.centre) * cmath.exp(-1j * place.angle)
    directions = np.linspace(-np.pi, np.pi, 181)
    radii = np.interp(directions, np.angle(aligned), np.abs(aligned), period=2 * np.pi)
    long_axis, stretch = _second_moments(aligned)
    turned = directions - long_axis
    ellipse = np.sqrt(area / np.pi / (np.cos(turned) ** 2 / stretch + np.sin(turned) ** 2 * stretch))
    tip, extent = aligned.real.min(), np.ptp(aligned.real)
    front = area_of(split_outline(aligned, tip + extent / 3 - aligned.real))
    rear = area_of(split_outline(aligned, aligned.real - tip - 2 * extent / 3))
    acrosomes = [as_polygon(outline).astype(np.float32) for outline in head.acrosome]
    centres = [centroid_of(vacuole) for vacuole in head.vacuoles]
    in_acrosome = [
        any(cv2.pointPolygonTest(one, (at.real, at.imag), False) >= 0 for one in acrosomes) for at in centres
    ]
    return {
        "length": length,
        "width": width,
        "area": area,
        "ratio": length / width,
        "ellipticity": _overlap(radii, ellipse),
        "acrosome_share": min(sum(map(area_of, head.acrosome)) / area, 1),
        "perimeter": float(arc_lengths(np.r_[aligned, aligned[0]])[-1]),
        "elongation": (length - width) / (length + width),
        "regularity": math.pi * length * width / (4 * area),
        "symmetry": _overlap(radii, radii[::-1]),
        "taper": (front - rear) / (front + rear),
        "vacuoles": len(head.vacuoles),
        "vacuole_share": sum(map(area_of, head.vacuoles)) / area,
        "nuclear_vacuoles": in_acrosome.count(False),
    }


def measure_attachment(flagellum: Flagellum, place: Head) -> dict[str, float]:
    """How the midpiece is set into the head."""
    line = (flagellum.midpiece.line - complex(place.x, place.y)) * cmath.exp(-1j * place.angle)
    return {
        "midpiece_angle": abs(math.degrees(cmath.phase(line[-1] - line[0]))),
        "midpiece_insertion": float(abs(line[0].imag)) / place.width,
    }


def measure_flagellum(flagellum: Flagellum, head_length: float) -> dict[str, float]:
    """`head_length` is the sample's usual one."""
    midpiece = flagellum.midpiece
    found = {
        "midpiece_width": float(midpiece.widths.mean()),
        "cytoplasm_area": float(sum(map(area_of, flagellum.cytoplasm))),
    }
    if flagellum.tails or not flagellum.cut:
        found |= {"midpiece_length": midpiece.length, "tails": len(flagellum.tails)}
    if flagellum.tails:
        tail = flagellum.tails[0]
        found |= {"tail_length_seen": tail.length, "tail_width": float(np.median(tail.widths))}
        found |= {} if flagellum.cut else {"tail_length": tail.length}
        found |= _bends(midpiece, tail, head_length)
    return found


def _bends(midpiece: Ribbon, tail: Ribbon, head_length: float) -> dict[str, float]:
    """The end of the midpiece is taken along, so that a bend at the joint counts."""
    points_per_arm = 4
    lead_in = midpiece.line[len(midpiece.line) // 2 : -1]
    line = resampled(np.r_[lead_in, tail.line], _BEND_ARM * head_length / points_per_arm)
    headings = np.degrees(np.unwrap(np.angle(line[points_per_arm:] - line[:-points_per_arm])))
    if len(headings) <= points_per_arm:
        return {}
    bends = np.abs(headings[points_per_arm:] - headings[:-points_per_arm])
    return {"tail_bend": float(min(bends.max(), 180)), "tail_turn": float(np.ptp(headings))}
