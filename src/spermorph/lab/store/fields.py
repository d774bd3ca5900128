"""Photographs, and the searches that found their cells."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from spermorph.errors import NotFoundError
from spermorph.lab.records import Field, Search
from spermorph.lab.store.database import Connection, insert, one_value


@dataclass(frozen=True)
class NewField:
    """`preview` and `original` are the contents of image files."""

    name: str
    width: int
    height: int
    file_hash: str
    pixel_hash: str
    preview: bytes
    original: bytes


def add_field(db: Connection, field: NewField, um_per_pixel: float | None) -> int:
    key = insert(
        db,
        "fields",
        name=field.name,
        width=field.width,
        height=field.height,
        um_per_pixel=um_per_pixel,
        file_hash=field.file_hash,
        pixel_hash=field.pixel_hash,
    )
    insert(db, "pictures", field=key, preview=field.preview, original=field.original)
    return key


def add_search(db: Connection, field: int, search: Search) -> int:
    """Record a search of a photograph. Its cells count only once `use_searches` has chosen it."""
    return insert(
        db,
        "searches",
        field=field,
        is_crop=search.is_crop,
        finder=search.finder,
        head_length=search.head_length,
        problem=search.problem,
    )


def searches(db: Connection, is_crop: bool | None = None) -> dict[int, int]:
    """Each field's present search or, with `is_crop`, its search of that kind if it has one."""
    if is_crop is None:
        rows = db.execute("SELECT id AS field, search FROM fields")
    else:
        rows = db.execute("SELECT field, id AS search FROM searches WHERE is_crop = ? ORDER BY id", (is_crop,))
    return {row["field"]: row["search"] for row in rows}


def use_searches(db: Connection, search_of_field: Mapping[int, int]) -> None:
    db.executemany("UPDATE fields SET search = ?2 WHERE id = ?1", search_of_field.items())


def _fields(db: Connection, clause: str, *arguments: object) -> dict[int, Field]:
    rows = db.execute(
        f"""SELECT fields.id, name, is_crop, width, height, problem, um_per_pixel, finder, head_length,
            removed_by IS NOT NULL AS removed
        FROM fields JOIN searches ON searches.id = search {clause} ORDER BY fields.id""",
        arguments,
    )
    return {
        row["id"]: Field(**{**row, "is_crop": bool(row["is_crop"]), "removed": bool(row["removed"])}) for row in rows
    }


def fields(db: Connection) -> dict[int, Field]:
    """The photographs that belong to the sample."""
    return _fields(db, "WHERE removed_by IS NULL")


def all_fields(db: Connection) -> dict[int, Field]:
    """The photographs, including those that were removed."""
    return _fields(db, "")


def field(db: Connection, key: int) -> Field:
    found = _fields(db, "WHERE fields.id = ?", key)
    if not found:
        raise NotFoundError(f"The sample has no field {key}.")
    return found[key]


def fields_by_hash(db: Connection) -> dict[str, int]:
    """Every field, under the hash of its file and under that of its pixels."""
    rows = db.execute("SELECT id, file_hash, pixel_hash FROM fields")
    return {row[column]: row["id"] for row in rows for column in ("file_hash", "pixel_hash")}


def pixel_hash(db: Connection, key: int) -> str:
    return str(one_value(db, "SELECT pixel_hash FROM fields WHERE id = ?", key, "field"))


def original(db: Connection, key: int) -> bytes:
    return bytes(one_value(db, "SELECT original FROM pictures WHERE field = ?", key, "field"))


def preview(db: Connection, key: int) -> bytes:
    return bytes(one_value(db, "SELECT preview FROM pictures WHERE field = ?", key, "field"))


def set_scale(db: Connection, keys: Collection[int], um_per_pixel: float | None) -> None:
    db.executemany("UPDATE fields SET um_per_pixel = ? WHERE id = ?", [(um_per_pixel, key) for key in keys])


def set_removed(db: Connection, key: int, removed_by: int | None) -> None:
    """Remove a photograph as part of a change or, with None, restore it."""
    db.execute("UPDATE fields SET removed_by = ? WHERE id = ?", (removed_by, key))
