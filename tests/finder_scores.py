"""A finder's cells against the publishers' outlines of real fields, as they are and changed."""

from collections import defaultdict

import cv2
import numpy as np
from real import DATA, axes, filled, head_mask, outlined_fields, resized
from scipy.spatial import KDTree

from spermorph.imaging import decode
from spermorph.imaging.geometry import as_points, resampled

PAINT_ORDER = ("Tail", "Midpiece", "Nucleus", "Acrosome", "Vacuole")
TAIL_TOLERANCE = 14
LONG_TAIL = 6 * 88
"""Six head lengths. Some shorter outlines stop where the tail meets another, and not at its tip."""


def counted(result):
    return [cell for cell in result.cells if not cell.excluded]


def scaled(outlines, zoom):
    return defaultdict(
        list, {part: [(one + 0.5) * zoom - 0.5 for one in polygons] for part, polygons in outlines.items()}
    )


def label_map(cells, shape):
    labels = np.zeros(shape[:2], np.uint8)
    for number, part in enumerate(PAINT_ORDER, 1):
        labels[filled([polygon for cell in cells for polygon in cell.get(part, [])], shape) > 0] = number
    return labels


def dice(ours, theirs):
    return 2 * np.count_nonzero(ours & theirs) / (np.count_nonzero(ours) + np.count_nonzero(theirs))


def pixels_of(mask):
    found = cv2.findNonZero(mask)
    return np.empty((0, 2)) if found is None else found.reshape(-1, 2)


def followed(ours, theirs):
    """Whether 90% of each tail's pixels lie within 14 px of the other's."""
    if not len(ours):
        return False
    return all(
        np.mean(KDTree(a).query(b[::3])[0] <= TAIL_TOLERANCE) >= 0.9 for a, b in ((ours, theirs), (theirs, ours))
    )


def ribbon_length(polygon):
    """The long side of the rectangle that has a thin polygon's area and perimeter."""
    half, area = cv2.arcLength(np.float32(polygon), True) / 2, cv2.contourArea(np.float32(polygon))
    return (half + np.sqrt(max(half**2 - 4 * area, 0))) / 2


def midpiece_angle(outline, midpiece):
    """Between the head's long axis and the line from the midpiece's nearest point to its furthest."""
    head, piece = resampled(as_points(outline), 1), as_points(midpiece)
    moments = cv2.moments(outline)
    axis = np.exp(0.5j * np.arctan2(2 * moments["mu11"], moments["mu20"] - moments["mu02"]))
    gaps = np.abs(piece[:, None] - head[::3]).min(axis=1)
    start = piece[gaps < gaps.min() + 3].mean()
    end = piece[np.abs(piece - start) > np.abs(piece - start).max() - 6].mean()
    axis *= np.sign(((start - head.mean()) / axis).real)
    return abs(np.degrees(np.angle((end - start) / axis)))


def compare_parts(found, theirs, shape, zoom):
    """One found cell against its outlined one. A part's Dice is given where the publishers outlined that part."""
    ours, scores = scaled(found.outlines, 1 / zoom), {}
    (head, outline), sizes = head_mask(theirs, shape), found.measurements
    scores["dice head"] = dice(head_mask(ours, shape)[0], head)
    masks = {part: [filled(cell[part], shape) for cell in (ours, theirs)] for part in PAINT_ORDER}
    for part, (mine, outlined) in masks.items():
        if theirs[part]:
            scores[f"dice {part.lower()}"] = dice(mine, outlined)
        elif part in ("Acrosome", "Vacuole"):
            scores[f"{part.lower()} where none is outlined"] = bool(ours[part])
    length, width = axes(outline)
    scores["error ratio"] = abs(sizes["ratio"] - length / width)
    scores["error acrosome share"] = abs(sizes["acrosome_share"] - masks["Acrosome"][1].sum() / head.sum())
    if theirs["Midpiece"] and "midpiece_angle" in sizes:
        scores["error midpiece angle"] = abs(
            sizes["midpiece_angle"] - midpiece_angle(outline, pixels_of(masks["Midpiece"][1]))
        )
    if theirs["Tail"]:
        mine, tail = map(pixels_of, masks["Tail"])
        scores["tails followed"] = followed(mine, tail)
        if len(theirs["Tail"]) == 1 and tail.min() > 10 and (tail.max(axis=0) < np.array(shape[1::-1]) - 10).all():
            long = ribbon_length(theirs["Tail"][0]) > LONG_TAIL
            scores["error tail length"] = abs(
                sizes.get("tail_length_seen", 0) / zoom / ribbon_length(theirs["Tail"][0]) - 1
            )
            scores |= {"error length of a long tail": scores["error tail length"]} if long else {}
    return scores


def parsing_scores(finder, change=resized(1), fields=None, parts=True):  # noqa: B008
    """On Sperm Parsing fields, each of which is taken alone, with no magnification given.

    A counted cell is right if its centre lies in an outlined head. Heads that the edge cuts count on neither side.
    Errors are medians, and the other scores of parts are means over the cells that were found.
    """
    right = wrong = missed = 0
    by_cell, confusion = defaultdict(list), np.zeros(36, int)
    for image, cells in fields or outlined_fields():
        changed, zoom, lit = change(image)
        lit = np.ones(image.shape[:2], np.uint8) if lit is None else lit
        inside = cv2.erode(lit, np.ones((9, 9), np.uint8), borderValue=0)
        result = finder.find(changed)
        left = counted(result)
        for cell in cells:
            mask, outline = head_mask(cell, image.shape)
            hit = next((one for one in left if mask[int(one.head.y / zoom), int(one.head.x / zoom)]), None)
            left = [one for one in left if one is not hit]
            if inside[outline[:, 1], outline[:, 0]].all():
                right, missed = right + bool(hit), missed + (not hit)
                for name, value in (compare_parts(hit, cell, image.shape, zoom) if hit and parts else {}).items():
                    by_cell[name].append(value)
        wrong += len(left)
        if parts:
            ours = [scaled(cell.outlines, 1 / zoom) for cell in result.cells if cell.excluded != "debris"]
            confusion += np.bincount(
                (6 * label_map(cells, image.shape) + label_map(ours, image.shape)).ravel(), minlength=36
            )
    scores = {"f1": 2 * right / (2 * right + wrong + missed), "right": right, "wrong": wrong, "missed": missed}
    scores |= {name: (np.median if "error" in name else np.mean)(values) for name, values in sorted(by_cell.items())}
    if parts:
        table = confusion.reshape(6, 6)
        shared, sizes = table.diagonal(), table.sum(axis=0) + table.sum(axis=1)
        scores |= {"mean IoU": np.mean(shared / (sizes - shared)), "pooled dice vacuole": 2 * shared[-1] / sizes[-1]}
    return scores


def masked_fields():
    """Each SCIAN field, with its experts' heads numbered from 1 in a map."""
    for path in sorted((DATA / "SCIAN" / "fields").glob("*.jpg")):
        mask = decode.read(DATA / "SCIAN" / "masks" / path.name)[..., 0] > 127
        heads = cv2.connectedComponents(cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3))))[1]
        yield decode.read(path), heads


def emptiest_place(image):
    dark = cv2.morphologyEx(image[..., 1], cv2.MORPH_BLACKHAT, np.ones((31, 31), np.uint8))
    x, y = cv2.minMaxLoc(cv2.blur(np.float32(dark) ** 2, (140, 100))[70:-70, 90:-90])[2]
    return x + 90, y + 70


def with_scale_bar(image):
    x, y = emptiest_place(image)
    marked = cv2.rectangle(image.copy(), (x - 60, y), (x + 60, y + 10), (0, 0, 0), cv2.FILLED)
    return cv2.putText(marked, "20 um", (x - 45, y - 8), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (0, 0, 0), 2)


def with_disc(radius, colour):
    return lambda image: cv2.circle(image.copy(), emptiest_place(image), radius, colour, cv2.FILLED, cv2.LINE_AA)


NUISANCES = {
    "as they are": lambda image: image,
    "with a scale bar": with_scale_bar,
    "with a round cell": with_disc(28, (60, 30, 90)),
    "with a speck": with_disc(7, (20, 20, 20)),
}


def scian_scores(finder, nuisance=NUISANCES["as they are"]):
    """The masks leave out about one real head in five, so a cell outside them need not be false."""
    masked = found = outside = tailless = 0
    for image, heads in masked_fields():
        cells = counted(finder.find(nuisance(image)))
        hits = [heads[round(cell.head.y), round(cell.head.x)] for cell in cells]
        masked, found, outside = masked + heads.max(), found + len(set(hits) - {0}), outside + hits.count(0)
        tailless += sum(not hit and "Tail" not in cell.outlines for hit, cell in zip(hits, cells, strict=True))
    return {"found": found / masked, "masked": masked, "outside the masks": outside, "of those, with no tail": tailless}


def whole_heads(cells, shape):
    """The mask and the outline of each outlined head that the picture's edge does not cut."""
    for mask, outline in (head_mask(cell, shape) for cell in cells):
        if outline.min() > 4 and (outline.max(axis=0) < np.array(shape[1::-1]) - 5).all():
            yield mask, outline


def is_kept(mask, cells):
    return any(mask[round(cell.head.y), round(cell.head.x)] for cell in cells)


def kept_when_crowded(finder, layers=3):
    """Fields are laid over one another as their dyes would be. Heads that then overlap by a tenth are left out."""
    kept, fields = [], list(outlined_fields())
    for first in range(0, len(fields) - layers + 1, layers):
        pile = fields[first : first + layers]
        passed = np.prod([image / np.median(image, axis=(0, 1)) for image, _ in pile], axis=0)
        found = counted(finder.find(np.uint8(np.clip(220 * passed, 0, 255))))
        masks = [mask for image, cells in pile for mask, _ in whole_heads(cells, image.shape)]
        piled = np.sum(masks, axis=0) > 1
        kept += [is_kept(mask, found) for mask in masks if piled[mask > 0].mean() < 0.1]
    return {"kept": np.mean(kept), "heads": len(kept)}


def kept_when_redrawn(finder, factor):
    """In each field, the head that lies most apart is redrawn at `factor` times its size, about its neck."""
    kept = []
    for image, cells in outlined_fields():
        whole = [(cell, *head) for cell in cells if cell["Midpiece"] for head in whole_heads([cell], image.shape)]
        others = KDTree([head_mask(cell, image.shape)[1].mean(axis=0) for cell in cells])
        cell, mask, outline = max(whole, key=lambda one: others.query(one[2].mean(axis=0), k=2)[0][1])
        neck = outline[KDTree(np.vstack(cell["Midpiece"])).query(outline)[0].argmin()]
        about_neck, size = np.c_[factor * np.eye(2), (1 - factor) * neck], image.shape[1::-1]
        if next(
            whole_heads(
                [{part: [(one - neck) * factor + neck for one in cell[part]] for part in PAINT_ORDER}], image.shape
            ),
            None,
        ):
            weight = cv2.GaussianBlur(np.float32(cv2.dilate(mask, np.ones((9, 9)))), (0, 0), 1.5)
            bare = image + weight[..., None] * (np.median(image, axis=(0, 1)) - image)
            moved = cv2.warpAffine(weight, about_neck, size)[..., None]
            redrawn = np.uint8(bare + moved * (cv2.warpAffine(image, about_neck, size) - bare))
            kept.append(is_kept(cv2.warpAffine(mask, about_neck, size), counted(finder.find(redrawn))))
    return {"kept": np.mean(kept), "heads": len(kept)}
