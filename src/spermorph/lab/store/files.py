"""Files that are not fields: those that wait for analysis, and those that were skipped."""

from spermorph.lab.records import SkipKind, SkippedFile, WaitingFile
from spermorph.lab.store.database import Connection, insert

UNKNOWN_SIZE = -1
"""The size of the one entry that stands for all the files that an analysis of format 1 left."""


def add_waiting(db: Connection, name: str, size: int, upload: str, is_crop: bool, scale: float | None) -> WaitingFile:
    key = insert(db, "waiting", name=name, size=size, upload=upload, is_crop=is_crop, um_per_pixel=scale)
    return WaitingFile(key, name, size, upload, is_crop, scale)


def waiting(db: Connection) -> list[WaitingFile]:
    rows = db.execute("SELECT id, name, size, upload, is_crop, um_per_pixel FROM waiting ORDER BY id")
    return [WaitingFile(**{**row, "is_crop": bool(row["is_crop"])}) for row in rows]


def count_waiting(db: Connection) -> int:
    return int(db.execute("SELECT count(*) FROM waiting").fetchone()[0])


def is_waiting(db: Connection, file: WaitingFile) -> bool:
    return db.execute("SELECT 1 FROM waiting WHERE id = ?", (file.id,)).fetchone() is not None


def stop_waiting(db: Connection, file: WaitingFile) -> None:
    db.execute("DELETE FROM waiting WHERE id = ?", (file.id,))


def stop_waiting_for_unknown(db: Connection) -> None:
    db.execute("DELETE FROM waiting WHERE size = ?", (UNKNOWN_SIZE,))


def skipped(db: Connection) -> list[SkippedFile]:
    """The skipped files, without the repeats of a photograph that was removed."""
    rows = db.execute(
        """SELECT skipped.name, kind, reason FROM skipped LEFT JOIN fields ON fields.id = twin
        WHERE removed_by IS NULL ORDER BY skipped.rowid"""
    )
    return [SkippedFile(row["name"], SkipKind(row["kind"]), row["reason"]) for row in rows]


def skipped_hashes(db: Connection) -> dict[str, str]:
    """The hash of each skipped file, by its name. It is empty for a file whose content is not known."""
    return {row["name"]: row["file_hash"] for row in db.execute("SELECT name, file_hash FROM skipped")}


def add_skipped(db: Connection, file: SkippedFile, file_hash: str, twin: int | None) -> None:
    insert(db, "skipped", name=file.name, file_hash=file_hash, kind=file.kind, reason=file.reason, twin=twin)


def forget_skipped(db: Connection, name: str) -> None:
    db.execute("DELETE FROM skipped WHERE name = ?", (name,))
