"""A sample's SQLite file: its tables, its transactions, and reading it whole."""

import json
import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from spermorph.errors import SampleError
from spermorph.imaging.heads import Head
from spermorph.imaging.outlines import Shape
from spermorph.inference.manifest import Manifest
from spermorph.lab.records import Answer, Cell, Contents, Field, SignOff, Verdict

FORMAT = 1
DATABASE = "sample.sqlite"

Connection = sqlite3.Connection

_TABLES = """
CREATE TABLE settings (key TEXT PRIMARY KEY, value);
CREATE TABLE skipped (name TEXT PRIMARY KEY, reason TEXT, unreadable INTEGER);
CREATE TABLE fields (
    id INTEGER PRIMARY KEY, name TEXT, is_crop INTEGER, width INTEGER, height INTEGER, problem TEXT, um_per_pixel REAL,
    file_hash TEXT, pixel_hash TEXT UNIQUE);
CREATE TABLE pictures (field INTEGER PRIMARY KEY, signature BLOB, preview BLOB, original BLOB);
CREATE TABLE cells (
    id INTEGER PRIMARY KEY, field INTEGER, x REAL, y REAL, major REAL, minor REAL, angle REAL,
    length REAL, width REAL, area REAL, ellipticity REAL, acrosome REAL, set_aside TEXT, added_by INTEGER, lot REAL);
CREATE INDEX cells_of_field ON cells (field);
CREATE TABLE tiles (cell INTEGER PRIMARY KEY, picture BLOB);
CREATE TABLE models (checksum TEXT PRIMARY KEY, manifest TEXT);
CREATE TABLE answers (
    cell INTEGER, model TEXT, label TEXT, confidence REAL, normal REAL, novelty REAL, centile REAL, stain TEXT,
    tail_cut INTEGER, details TEXT, PRIMARY KEY (cell, model));
CREATE TABLE changes (id INTEGER PRIMARY KEY, time TEXT, who TEXT, kind TEXT, detail TEXT, undoes INTEGER UNIQUE);
CREATE TABLE verdicts (change INTEGER, cell INTEGER, labels TEXT, excluded TEXT, complete INTEGER);
CREATE TABLE signed (change INTEGER, file TEXT, content TEXT, PRIMARY KEY (change, file))
"""
_APPEND_ONLY = ("pictures", "cells", "answers", "changes", "verdicts", "signed")
UNDONE = "(SELECT undoes FROM changes WHERE undoes IS NOT NULL)"


@contextmanager
def transaction(folder: Path, write: bool = False) -> Iterator[Connection]:
    """When the block ends, its writes are on the disk. Writers take turns, and a reader sees one moment."""
    try:
        with closing(sqlite3.connect(folder / DATABASE, timeout=60, isolation_level=None)) as db:
            # The default rollback journal keeps a sample one file, which unlike WAL is safe on a shared drive.
            db.execute("PRAGMA synchronous = EXTRA")
            db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield db
            db.execute("COMMIT")
    except sqlite3.DatabaseError as error:
        remedy = "Check the free space and permissions" if isinstance(error, sqlite3.OperationalError) else "Restore it"
        raise SampleError(f"{folder / DATABASE} cannot be used: {error}. {remedy}, then try again.") from error


def stored_format(db: Connection, folder: Path) -> int:
    """0 for a file that has no tables yet."""
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT:
        raise SampleError(f"{folder} has sample format {version}, newer than {FORMAT}. Upgrade spermorph.")
    return version


def create_tables(db: Connection) -> None:
    for statement in _TABLES.split(";"):
        db.execute(statement)
    for table in _APPEND_ONLY:
        for act in ("UPDATE", "DELETE"):
            db.execute(
                f"CREATE TRIGGER no_{act}_{table} BEFORE {act} ON {table} BEGIN SELECT RAISE(ABORT, 'append-only'); END"
            )
    put(db, uid=str(uuid.uuid4()))
    db.execute(f"PRAGMA user_version = {FORMAT}")


def put(db: Connection, **values: object) -> None:
    db.executemany("INSERT OR REPLACE INTO settings VALUES (?, ?)", values.items())


def settings(db: Connection) -> dict[str, Any]:
    return dict(db.execute("SELECT key, value FROM settings"))


def insert(db: Connection, table: str, *values: object) -> int:
    return db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(values))})", values).lastrowid or 0


def log(db: Connection, who: str, kind: str, detail: str = "", undoes: int | None = None) -> int:
    """Add to the record of changes, and return the sample's new revision."""
    now = datetime.now().astimezone().isoformat(timespec="seconds")
    return insert(db, "changes", None, now, who, kind, detail, undoes)


@lru_cache(maxsize=8)
def _manifest(text: str) -> Manifest:
    return Manifest.model_validate_json(text)


@lru_cache(maxsize=1024)
def _verdict(labels: str, excluded: str, complete: int) -> Verdict:
    return Verdict(tuple(json.loads(labels)), excluded, bool(complete))


def read_model(db: Connection) -> Manifest:
    return _manifest(
        db.execute("SELECT manifest FROM models JOIN settings ON key = 'model' AND value = checksum").fetchone()[0]
    )


def read_cells(db: Connection, field: int | None = None) -> list[Cell]:
    """Each cell with the present model's answer and its latest verdict that was not undone."""
    where, arguments = ("", ()) if field is None else ("AND field = ?", (field,))
    verdicts = {
        cell: (_verdict(*verdict), who)
        for cell, who, *verdict in db.execute(
            f"""SELECT cell, who, labels, excluded, complete FROM verdicts JOIN changes ON changes.id = change
            JOIN cells ON cells.id = cell WHERE change NOT IN {UNDONE} {where} ORDER BY change""",
            arguments,
        )
    }
    rows = db.execute(
        f"""SELECT cells.*, label, confidence, normal, novelty, centile, stain, tail_cut FROM cells
        LEFT JOIN answers ON cell = id AND model = (SELECT value FROM settings WHERE key = 'model')
        WHERE (added_by IS NULL OR added_by NOT IN {UNDONE}) {where} ORDER BY id""",
        arguments,
    )
    return [
        Cell(
            row[0],
            row[1],
            Head(*row[2:7]),
            None if row[7] is None else Shape(*row[7:12]),
            row[12],
            row[13] is not None,
            row[14],
            None if row[15] is None else Answer(*row[15:]),
            *verdicts.get(row[0], (None, "")),
        )
        for row in rows
    ]


def read_fields(db: Connection, field: int | None = None) -> dict[int, Field]:
    query = "SELECT id, name, is_crop, width, height, problem, um_per_pixel FROM fields WHERE id BETWEEN ? AND ?"
    return {row[0]: Field(*row) for row in db.execute(query, (field or 0, field or 2**62))}


def read_contents(db: Connection, name: str) -> Contents:
    stored, skipped = settings(db), db.execute("SELECT name, reason, unreadable FROM skipped").fetchall()
    signed = db.execute("SELECT id, who, time FROM changes WHERE kind = 'sign-off' ORDER BY id")
    return Contents(
        name=name,
        uid=stored["uid"],
        revision=db.execute("SELECT max(id) FROM changes").fetchone()[0],
        model=read_model(db),
        unfinished=bool(stored["unfinished"]),
        check_size=stored.get("check_size", 0),
        fields=read_fields(db),
        cells=read_cells(db),
        unreadable={file: reason for file, reason, unreadable in skipped if unreadable},
        repeats={file: reason for file, reason, unreadable in skipped if not unreadable},
        sign_offs=[SignOff(version, *row) for version, row in enumerate(signed, 1)],
    )
