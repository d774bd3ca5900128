"""Photographs, and the searches that found their cells."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from spermorph.errors import NotFoundError
from spermorph.lab.records import Field
from spermorph.lab.store.database import Connection, insert, one_value


@dataclass(frozen=True)
class Fingerprint:
    """What tells a photograph from another: the hashes of its file and its pixels, and a signature of its looks."""

    file_hash: str
    pixel_hash: str
    signature: bytes | None


@dataclass(frozen=True)
class NewField:
    width: int
    height: int
    fingerprint: Fingerprint
    preview: bytes
    original: bytes


def add_field(db: Connection, name: str, field: NewField, um_per_pixel: float | None) -> int:
    key = insert(
        db,
        "fields",
        name=name,
        width=field.width,
        height=field.height,
        um_per_pixel=um_per_pixel,
        file_hash=field.fingerprint.file_hash,
        pixel_hash=field.fingerprint.pixel_hash,
    )
    signature = field.fingerprint.signature
    insert(db, "pictures", field=key, signature=signature, preview=field.preview, original=field.original)
    return key


def add_search(db: Connection, field: int, is_crop: bool, finder: str, problem: str) -> int:
    """Record a search of a photograph. Its cells count only once `use_searches` has chosen it."""
    return insert(db, "searches", field=field, is_crop=is_crop, finder=finder, problem=problem)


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
        f"""SELECT fields.id, name, is_crop, width, height, problem, um_per_pixel, finder,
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


def fingerprints(db: Connection) -> dict[int, Fingerprint]:
    rows = db.execute("SELECT id, file_hash, pixel_hash, signature FROM fields JOIN pictures ON field = id ORDER BY id")
    return {row["id"]: Fingerprint(row["file_hash"], row["pixel_hash"], row["signature"]) for row in rows}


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
