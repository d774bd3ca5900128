"""Giving a sample's photographs a scale."""

from collections.abc import Collection

from spermorph.lab.records import ChangeKind
from spermorph.lab.store import cells, changes, fields, settings
from spermorph.lab.store.database import Connection
from spermorph.segmentation.scale import require_plausible


def rescale(db: Connection, keys: Collection[int], um_per_pixel: float | None, who: str = "", reason: str = "") -> None:
    """Give these photographs a scale, which further photographs then take too."""
    settings.set_scale(db, um_per_pixel)
    changing = {key: field for key, field in fields.all_fields(db).items() if key in keys}
    changing = {key: field for key, field in changing.items() if field.um_per_pixel != um_per_pixel}
    if not changing:
        return
    fields.set_scale(db, changing, um_per_pixel)
    require_plausible_in(db, changing)
    scale = f"{um_per_pixel:g} µm a pixel" if um_per_pixel else "no scale"
    changes.log(db, who, ChangeKind.REPAIR, f"{len(changing)} of the photographs set to {scale}", reason)


def require_plausible_in(db: Connection, keys: Collection[int]) -> None:
    """Check the stored scales of these photographs against their cells."""
    scales = {key: field.um_per_pixel for key, field in fields.fields(db).items() if key in keys}
    heads = [(scales.get(cell.field), cell.head.length) for cell in cells.cells(db) if not cell.set_aside]
    for scale in filter(None, set(scales.values())):
        require_plausible(scale, [length for of_field, length in heads if of_field == scale])
