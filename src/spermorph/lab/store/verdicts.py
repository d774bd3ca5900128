"""People's verdicts, the random check's draw, and the memory of what was typed into cells.csv."""

import json
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from spermorph import taxonomy
from spermorph.lab.records import DrawEntry, Verdict
from spermorph.lab.store.changes import UNDONE
from spermorph.lab.store.database import Connection, insert

FIRST_READING = 0
"""The reading that gives the sample's figure."""


class Review(NamedTuple):
    """A cell's latest verdict that stands, who gave it, and the last change that touched the cell's verdicts."""

    verdict: Verdict | None
    reviewer: str
    last_change: int


NEVER_REVIEWED = Review(None, "", 0)


class SheetEdit(NamedTuple):
    """Hashes of a row of cells.csv: as it was last typed, and as spermorph would write the verdict that came of it."""

    typed: str
    outcome: str


def add_verdict(
    db: Connection, change: int, cell: int, verdict: Verdict | None, reader: str, reading: int = FIRST_READING
) -> None:
    """Store a verdict or, with None, withdraw the cell's verdict."""
    verdict = verdict or Verdict()
    findings = {region: verdict.findings.get(region) for region in taxonomy.REGIONS}
    judgement = {"labels": json.dumps(verdict.labels), "excluded": verdict.excluded, **findings}
    insert(db, "verdicts", change=change, cell=cell, reading=reading, reader=reader, **judgement)


@lru_cache(maxsize=1024)
def _verdict(labels: str, excluded: str, *findings: str | None) -> Verdict | None:
    normal = frozenset(region for region, found in zip(taxonomy.REGIONS, findings, strict=True) if found == "normal")
    verdict = Verdict(tuple(json.loads(labels)), excluded, normal)
    return verdict if verdict.labels or verdict.excluded else None


def reviews(
    db: Connection, cells_query: str, arguments: Mapping[str, object], reading: int = FIRST_READING
) -> dict[int, Review]:
    """One reading's review of each cell that a subquery selects."""
    rows = db.execute(
        f"""SELECT cell, change, reader, labels, excluded, head, midpiece, tail, cytoplasm, undoing.id AS undone_by
        FROM verdicts LEFT JOIN changes AS undoing ON undoing.undoes = change
        WHERE reading = :reading AND cell IN ({cells_query}) ORDER BY verdicts.rowid""",
        {**arguments, "reading": reading},
    )
    found: dict[int, Review] = {}
    for row in rows:
        verdict, reviewer, last_change = found.get(row["cell"], NEVER_REVIEWED)
        if row["undone_by"] is None:
            verdict = _verdict(
                row["labels"], row["excluded"], row["head"], row["midpiece"], row["tail"], row["cytoplasm"]
            )
            reviewer = row["reader"]
        found[row["cell"]] = Review(verdict, reviewer, max(last_change, row["undone_by"] or row["change"]))
    return found


def draw(db: Connection) -> dict[int, DrawEntry]:
    """The random check as it was last stored. It is empty if none was drawn."""
    rows = db.execute(
        f"""SELECT cell, stratum, weight FROM draws
        WHERE change = (SELECT change FROM draws WHERE change NOT IN {UNDONE} ORDER BY change DESC LIMIT 1)
        ORDER BY cell"""
    )
    return {row["cell"]: DrawEntry(row["stratum"], row["weight"]) for row in rows}


def add_draw(db: Connection, change: int, entries: Mapping[int, DrawEntry]) -> None:
    rows = [(change, cell, entry.stratum, entry.weight) for cell, entry in entries.items()]
    db.executemany("INSERT INTO draws (change, cell, stratum, weight) VALUES (?, ?, ?, ?)", rows)


def sheet_edits(db: Connection) -> dict[str, SheetEdit]:
    rows = db.execute("SELECT key, typed, outcome FROM sheet_edits")
    return {row["key"]: SheetEdit(row["typed"], row["outcome"]) for row in rows}


def remember_sheet_edit(db: Connection, key: str, edit: SheetEdit) -> None:
    db.execute("INSERT OR REPLACE INTO sheet_edits (key, typed, outcome) VALUES (?, ?, ?)", (key, *edit))


def sheet_notes(db: Connection) -> dict[int, dict[str, str]]:
    """What a person typed, for each cell, into columns of their own in cells.csv."""
    return {row["cell"]: json.loads(row["notes"]) for row in db.execute("SELECT cell, notes FROM sheet_notes")}


def keep_sheet_notes(db: Connection, notes: Mapping[int, Mapping[str, str]]) -> None:
    rows = [(cell, json.dumps(of_cell)) for cell, of_cell in notes.items()]
    db.executemany("INSERT OR REPLACE INTO sheet_notes (cell, notes) VALUES (?, ?)", rows)
