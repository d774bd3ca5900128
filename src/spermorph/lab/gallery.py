"""What a reviewer is shown of a sample's cells."""

import json
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from spermorph.errors import NotFoundError
from spermorph.imaging import decode
from spermorph.imaging.decode import Image
from spermorph.imaging.framing import frame
from spermorph.inference.explain import heat_map, overlay
from spermorph.inference.model import Model
from spermorph.lab import store
from spermorph.lab.reading import framed
from spermorph.lab.records import Cell, Field
from spermorph.lab.sample import Sample
from spermorph.lab.scoring import Scoring
from spermorph.lab.sheet import flag, ranks
from spermorph.lab.summary import measured

_SHOWN_SIDE = 720


def cards(scoring: Scoring, blind: bool = False, only: set[int] | None = None) -> list[dict[str, Any]]:
    """With `blind`, the cells of the random check, with nothing that the model said about them."""
    rank, found = {} if blind else ranks(scoring), []
    for cell in scoring.contents.cells:
        if (only is None or cell.id in only) and (not blind or cell.id in scoring.drawn):
            word, answer = cell.verdict or scoring.proposal(cell, blind), None if blind else cell.answer
            found.append(
                {
                    "id": cell.id,
                    "field": cell.field,
                    "x": round(cell.head.x),
                    "y": round(cell.head.y),
                    "size": round(cell.head.length),
                    "labels": word.labels,
                    "excluded": word.excluded,
                    "complete": word.complete,
                    "reviewed": bool(cell.verdict),
                    "rank": rank.get(cell.id),
                    "confidence": answer and answer.confidence,
                    "flag": "" if blind or scoring.doubt else flag(scoring, cell),
                }
            )
    return found


def fields(scoring: Scoring) -> list[dict[str, Any]]:
    return [asdict(field) for field in scoring.contents.fields.values()]


def _located(sample: Sample, key: int) -> tuple[Cell, Field]:
    field = sample.value("SELECT field FROM cells WHERE id = ?", key)
    with sample.reading() as db:
        for cell in store.read_cells(db, field):
            if cell.id == key:
                return cell, store.read_fields(db, field)[field]
    raise NotFoundError(f"Cell {key} was taken out again.")


def details(sample: Sample, key: int) -> dict[str, Any]:
    """Where the model is not believed its votes are left out, since they would sway the reviewer."""
    cell, field = _located(sample, key)
    query = "SELECT details FROM answers JOIN settings ON key = 'model' AND value = model WHERE cell = ?"
    votes = json.loads(sample.value(query, key)) if cell.answer and not sample.scoring().doubt else None
    return {
        "measurements": measured(cell, field.um_per_pixel),
        "unit": "µm" if field.um_per_pixel else "px",
        "reviewer": cell.reviewer,
        "model": votes,
    }


@lru_cache(maxsize=2)
def _photograph(path: Path, field: int, pixel_hash: str) -> Image:
    """Kept, because a reviewer steps through a field's cells, and 50 megapixels take half a second to decode."""
    return Sample(path).photograph(field)


def _cell_in_field(sample: Sample, key: int) -> tuple[Cell, Field, Image]:
    cell, field = _located(sample, key)
    return (
        cell,
        field,
        _photograph(sample.path, field.id, sample.value("SELECT pixel_hash FROM fields WHERE id = ?", field.id)),
    )


def whole_picture(sample: Sample, key: int) -> bytes:
    """The cell with its tail, and a ring about its head."""
    cell, field, image = _cell_in_field(sample, key)
    if field.is_crop:
        return decode.encode(decode.shrunk(image, _SHOWN_SIDE))
    whole = frame(image, cell.head, 0, tails=True, room=2.5)
    shown = decode.shrunk(whole.crop, _SHOWN_SIDE).copy()
    head = whole.head.scaled(shown.shape[1] / whole.crop.shape[1])
    cv2.circle(shown, (round(head.x), round(head.y)), round(0.9 * head.length), (28, 36, 48), 1, cv2.LINE_AA)
    return decode.encode(shown)


def heat_picture(sample: Sample, model: Model, key: int) -> bytes:
    cell, field, image = _cell_in_field(sample, key)
    seen = framed(model.manifest, image, field.is_crop, cell.head)
    heat = heat_map(model, seen.crop, seen.head)
    return decode.encode(decode.shrunk(np.ascontiguousarray(overlay(seen.crop, heat)), _SHOWN_SIDE))
