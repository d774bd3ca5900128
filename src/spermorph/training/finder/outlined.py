"""Real fields that a person has outlined in LabelMe."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from spermorph.errors import DataError, ImageError
from spermorph.imaging import decode, geometry
from spermorph.imaging.geometry import Outlines, Points, as_points, coverage, resampled, rescaled
from spermorph.imaging.search import image_paths, require_images
from spermorph.segmentation.labelme import read_outlines
from spermorph.segmentation.maps import CLOSE_UP_HEAD_LENGTH, resized
from spermorph.training.finder.targets import KnownCell, length_of, parts_of


@dataclass(frozen=True)
class OutlinedField:
    image: decode.Image
    cells: list[KnownCell]
    head_length: float


def _heads(parts: dict[str, list[Points]]) -> list[Points]:
    """The outline around acrosome and nucleus together, closed over any hairline gap between the two."""
    pieces = parts[geometry.ACROSOME] + parts[geometry.NUCLEUS]
    if not pieces:
        return []
    corners, finer = np.concatenate(pieces), 3
    origin = complex(corners.real.min() - 4, corners.imag.min() - 4)
    shape = [finer * (int(np.ptp(along)) + 9) for along in (corners.imag, corners.real)]
    mask = coverage([(piece - origin) * finer for piece in pieces], shape, finer=1)
    mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((2 * finer + 1,) * 2, np.uint8))
    contours = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    return [as_points(max(contours, key=cv2.contourArea)[:, 0]) / finer + origin]


def _known(outlines: Outlines) -> KnownCell:
    parts = parts_of(outlines)
    heads, neck = _heads(parts), None
    if heads and parts[geometry.MIDPIECE]:
        edge = np.concatenate([resampled(np.r_[piece, piece[0]], 1) for piece in parts[geometry.MIDPIECE]])
        gaps = np.abs(edge[:, None] - heads[0]).min(axis=1)
        neck = complex(edge[gaps < gaps.min() + 2].mean())
    return KnownCell(heads, parts, neck, [])


def _outlines_file(image: Path) -> Path | None:
    name = f"{image.stem}.json"
    places = (image.with_name(name), image.parent / "outlines" / name, image.parent.parent / "outlines" / name)
    return next(filter(Path.is_file, places), None)


def read_outlined_fields(paths: Sequence[Path]) -> list[OutlinedField]:
    """The images that have a `STEM.json` beside them, or in a folder `outlines` in or beside their own folder."""
    if not paths:
        return []
    require_images(paths)
    fields = []
    for path in map(Path, image_paths(paths)):
        cells = list(map(_known, read_outlines(file))) if (file := _outlines_file(path)) else []
        if lengths := [length_of(head) for cell in cells for head in cell.heads]:
            # No network sees more detail than a close-up has, so no more is kept in memory.
            usual = float(np.median(lengths))
            zoom = min(1, 2 * CLOSE_UP_HEAD_LENGTH / usual)
            try:
                image = resized(decode.read(path), zoom)
            except ImageError as error:
                raise DataError(f"{path}: {error}") from None
            fields.append(OutlinedField(image, [cell.moved(zoom, rescaled(0j, zoom)) for cell in cells], usual * zoom))
    if not fields:
        raise DataError(
            f"No image in {paths[0]} has a LabelMe file with a Nucleus or an Acrosome. "
            "Put STEM.json beside each image, or in a folder named outlines."
        )
    return fields
