"""Outlines in LabelMe's JSON form: a polygon's `label` is its part, and its `group_id` is its cell."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from spermorph.errors import DataError
from spermorph.files import read_json, write_json
from spermorph.imaging.geometry import PARTS, Outlines


def write_outlines(path: Path, image_path: str, shape: tuple[int, ...], cells: Mapping[int, Outlines]) -> None:
    shapes = [
        {"label": part, "points": polygon.round(2).tolist(), "group_id": cell, "shape_type": "polygon", "flags": {}}
        for cell, outlines in cells.items()
        for part, polygons in outlines.items()
        for polygon in polygons
    ]
    image = {"imagePath": image_path, "imageData": None, "imageHeight": shape[0], "imageWidth": shape[1]}
    write_json(path, {"version": "5.0.1", "flags": {}, "shapes": shapes, **image})


def read_outlines(path: Path) -> list[Outlines]:
    """The cells of one picture. Shapes that are no polygon of a known part are passed over."""
    cells: dict[object, Outlines] = {}
    try:
        for shape in read_json(path)["shapes"]:
            part, polygon = shape["label"].capitalize(), np.array(shape["points"], float).reshape(-1, 2)
            if part not in PARTS or len(polygon) < 3 or shape.get("shape_type", "polygon") != "polygon":
                continue
            if shape.get("group_id") is None:
                raise DataError(f"{path} has a {part} with no group_id. Give the parts of each cell one group.")
            if not np.isfinite(polygon).all():
                raise ValueError("a point is not a number")
            cells.setdefault(shape["group_id"], {}).setdefault(part, []).append(polygon)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise DataError(f"{path} is not a LabelMe file of polygons ({error}).") from None
    return list(cells.values())
