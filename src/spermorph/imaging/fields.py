"""Finding the cells in a photograph of a smear, at any magnification and with nothing to set."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from spermorph.imaging.decode import Image
from spermorph.imaging.heads import Head, background, find_head
from spermorph.imaging.light import Light, Plane, disc, measure_light
from spermorph.imaging.outlines import Outlined, cut_patch, outline_heads

BLANK = "blank: nothing in it is stained like a head"
BLURRED = "out of focus"
NOT_A_SMEAR = "not a picture of stained sperm"

MAX_CELLS = 2000

_LEAST_DEPTH = 0.18
_LEAST_RADIUS, _GREATEST_RADIUS = 5, 100
_MOST_BLUR = 0.31
_LEAST_TAIL = 0.03
_SIGNATURE_SIDE = 32


@dataclass(frozen=True)
class Found:
    """`excluded` is empty, `debris`, `edge`, `overlap` or `loose head`."""

    outlined: Outlined
    excluded: str = ""


@dataclass(frozen=True)
class Search:
    """With a `problem`, there are no cells. Two copies of one field have `signature`s whose product is near 1."""

    cells: list[Found] = field(default_factory=list)
    problem: str = ""
    signature: Plane | None = None


def find_cells(photograph: Image) -> Search:
    light = measure_light(photograph)
    channel = _dye_channel(light.absorbed)
    dye = cv2.GaussianBlur(cv2.extractChannel(light.absorbed, channel), (3, 3), 0)
    lit = np.count_nonzero(light.lit)
    if dye.max() < 255 * _LEAST_DEPTH:
        return Search(problem=BLANK)
    # A smear is mostly bare glass.
    if np.count_nonzero(dye > 64) > 0.35 * lit:
        return Search(problem=NOT_A_SMEAR)
    radius, depth = _usual_head(dye)
    if depth < 255 * _LEAST_DEPTH or radius * light.factor < _LEAST_RADIUS:
        return Search(problem=BLANK if np.count_nonzero(dye > 64) < 0.005 * lit else NOT_A_SMEAR)
    stained = (dye > 0.45 * depth).view(np.uint8)
    blobs = cv2.findContours(_opened(stained, 0.4 * radius), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if len(blobs) > MAX_CELLS or radius * light.factor > _GREATEST_RADIUS:
        return Search(problem=NOT_A_SMEAR)
    heads = [head for blob in blobs for head in _heads_of(photograph, light, blob, radius, channel)]
    if not heads:
        return Search(problem=BLANK)
    cells = _sorted_out(heads, light, radius * light.factor, depth / 255)
    if problem := _problem(cells, int(np.count_nonzero(stained)) * light.factor**2):
        return Search(problem=problem)
    return Search(sorted(cells, key=lambda cell: (cell.outlined.head.y, cell.outlined.head.x)), "", _signature(dye))


def outline_at(image: Image, head: Head) -> Outlined | None:
    """The outline of a head whose place and rough size are known."""
    reach = round(2 * head.length)
    x, y = round(head.x), round(head.y)
    around = image[max(0, y - reach) : y + reach, max(0, x - reach) : x + reach]
    ground, half = background(around), head.length / 2
    channel = int(np.argmin(image[max(0, y - 2) : y + 3, max(0, x - 2) : x + 3].mean((0, 1)) / np.maximum(ground, 1)))
    patch = cut_patch(image, (x - half, y - half, x + half, y + half), max(head.width / 2, 2), ground, channel)
    at = Head(head.x - patch.left, head.y - patch.top, head.length, head.width, head.angle).scaled(patch.zoom)
    ellipse = (at.x, at.y), (at.length, at.width), float(np.degrees(at.angle))
    within = cv2.ellipse(np.zeros(patch.dye.shape, np.uint8), ellipse, (1,), cv2.FILLED)
    if patch.dye[within > 0].max(initial=0) < _LEAST_DEPTH / 2:
        return None
    found = outline_heads(patch, within)
    return min(found, key=lambda one: np.hypot(one.head.x - head.x, one.head.y - head.y), default=None)


def head_near(photograph: Image, x: float, y: float, length: float) -> Head | None:
    """What the crop's head finder sees in a window three heads wide, if that lies at the given place."""
    reach = max(8, round(1.5 * length))
    left, top = max(0, round(x) - reach), max(0, round(y) - reach)
    head = find_head(photograph[top : round(y) + reach, left : round(x) + reach])
    if head is None or np.hypot(head.x + left - x, head.y + top - y) > 0.5 * length:
        return None
    return Head(head.x + left, head.y + top, head.length, head.width, head.angle)


def _dye_channel(absorbed: Image) -> int:
    """The colour that the stain absorbs most: green for purple and pink stains, red for green ones."""
    sparse = absorbed[::2, ::2].reshape(-1, 3)
    total = sparse[:, 0].astype(np.int16) + sparse[:, 1] + sparse[:, 2]
    return int(sparse[total >= total.max() // 2].sum(axis=0).argmax())


def _opened(mask: Plane, radius: float) -> Plane:
    return cv2.morphologyEx(mask, cv2.MORPH_OPEN, disc(max(radius, 1)))


def _usual_head(dye: Plane) -> tuple[float, float]:
    """The half width and the depth of stain of the field's heads.

    Each is a median over the dark blobs. Dark and thick ones weigh more, so that specks do not decide it, but not by
    their area, so that one round cell does not.
    """
    darkest = float(cv2.erode(dye, disc(1)).max())
    mask = (dye > 0.45 * darkest).view(np.uint8)
    outlines = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    blobs = []
    for outline in sorted(outlines, key=cv2.contourArea)[-200:]:
        left, top, across, down = cv2.boundingRect(outline)
        solid = cv2.drawContours(
            np.zeros((down + 2, across + 2), np.uint8), [outline - (left - 1, top - 1)], 0, (1,), -1
        )
        levels = dye[top : top + down, left : left + across][solid[1:-1, 1:-1] > 0]
        blobs.append((cv2.distanceTransform(solid, cv2.DIST_L2, 5).max(), np.percentile(levels, 85)))
    if not blobs:
        return 0, 0
    radii, depths = np.transpose(blobs)
    weights = np.minimum(radii, 0.6 * radii.max()) ** 2 * depths**2 + 1e-9
    radius, depth = (float(np.quantile(of, 0.5, weights=weights, method="inverted_cdf")) for of in (radii, depths))
    return radius, depth


def _heads_of(photograph: Image, light: Light, blob: Plane, radius: float, channel: int) -> list[Outlined]:
    left, top, across, down = cv2.boundingRect(blob)
    box = tuple(light.factor * side for side in (left, top, left + across, top + down))
    ground = light.ground[top + down // 2, left + across // 2]
    patch = cut_patch(photograph, box, radius * light.factor, ground, channel)
    corners = np.rint(((blob + 0.5) * light.factor - (patch.left, patch.top)) * patch.zoom - 0.5).astype(np.int32)
    within = cv2.drawContours(np.zeros(patch.dye.shape, np.uint8), [corners], 0, (1,), cv2.FILLED)
    if not light.lit.all():
        to_light = (
            np.array([[1, 0, patch.left * patch.zoom], [0, 1, patch.top * patch.zoom]]) / patch.zoom / light.factor
        )
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        unlit = (
            cv2.warpAffine(light.lit, to_light, within.shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE) == 0
        )
        patch.dye[unlit] = patch.grey[unlit] = 0
    return outline_heads(patch, within)


def _sorted_out(heads: list[Outlined], light: Light, radius: float, depth: float) -> list[Found]:
    """Only what cannot be a head is set aside: an odd head is an abnormal cell, and leaving it out would flatter."""
    sized = [one for one in heads if 0.75 < one.head.width / (2 * radius) < 1.3] or heads
    area, tail, grain = np.median([(one.shape.area, one.tail, one.grain) for one in sized], axis=0)

    def reason(one: Outlined) -> str:
        size, dark, tailed = one.shape.area / area, one.depth / depth, one.tail / max(tail, 1e-3)
        if _reaches_edge(one.outline, light):
            return "edge"
        slight = size < 0.3 or (size < 0.55 and tailed < 1) or dark < 0.77
        if slight or one.grain > max(2.4 * grain, 0.033) or one.shape.length > 4.5 * one.shape.width:
            return "debris"
        if size > 1.9 and one.shape.ellipticity < 0.8:
            return "overlap"
        if size > 3 or (tailed < 0.15 and size > 1.8):
            return "debris"
        return "loose head" if tailed < 0.15 else ""

    return [Found(one, reason(one)) for one in heads]


def _reaches_edge(outline: Plane, light: Light) -> bool:
    height, width = light.lit.shape
    x, y = np.rint((outline.T + 0.5) / light.factor - 0.5).astype(int)
    if min(x.min(), y.min()) < 1 or x.max() > width - 2 or y.max() > height - 2:
        return True
    return not all(light.lit[y + down, x + across].all() for down in (-1, 1) for across in (-1, 1))


def _problem(cells: list[Found], stained_area: float) -> str:
    counted = [cell.outlined for cell in cells if cell.excluded in ("", "loose head")]
    if not counted:
        return ""
    blur, tail, ellipticity = np.median([(one.blur, one.tail, one.shape.ellipticity) for one in counted], axis=0)
    in_heads = sum(cell.outlined.shape.area for cell in cells) / stained_area
    if blur > _MOST_BLUR:
        return BLURRED
    return NOT_A_SMEAR if in_heads < 0.4 or ellipticity < 0.8 or tail < _LEAST_TAIL else ""


def _signature(dye: Plane) -> Plane:
    small = cv2.resize(dye, (_SIGNATURE_SIDE,) * 2, interpolation=cv2.INTER_AREA).astype(np.float32).ravel()
    small -= small.mean()
    return small / max(float(np.linalg.norm(small)), 1e-6)
