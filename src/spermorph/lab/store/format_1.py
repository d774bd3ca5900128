"""Format 1, which is the first link of the chain. It is released, and never changes."""

import uuid

from spermorph.lab.store.database import Connection, insert, make_append_only, run_script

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
    cell INTEGER, model TEXT, label TEXT, confidence REAL, normal REAL, strangeness REAL, centile REAL, stain TEXT,
    tail_cut INTEGER, details TEXT, PRIMARY KEY (cell, model));
CREATE TABLE changes (id INTEGER PRIMARY KEY, time TEXT, who TEXT, kind TEXT, detail TEXT, undoes INTEGER UNIQUE);
CREATE TABLE verdicts (change INTEGER, cell INTEGER, labels TEXT, excluded TEXT, complete INTEGER);
CREATE TABLE signed (change INTEGER, file TEXT, content TEXT, PRIMARY KEY (change, file))
"""


def upgrade(db: Connection, folder_name: str) -> None:
    run_script(db, _TABLES)
    make_append_only(db, "pictures", "cells", "answers", "changes", "verdicts", "signed")
    insert(db, "settings", key="uid", value=str(uuid.uuid4()))
