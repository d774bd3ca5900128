"""`report`: a sample's files, and the sign-off that makes them final."""

import json
from collections import defaultdict
from typing import Any

from spermorph.errors import SampleError
from spermorph.files import PathLike, json_text, locked, remove_partials, write_text
from spermorph.lab import fhir, store
from spermorph.lab.records import Cell
from spermorph.lab.sample import Sample, checked_name, open_sample
from spermorph.lab.scoring import Scoring
from spermorph.lab.sheet import SHEET, ranks, sheet, take_edits
from spermorph.lab.summary import summary
from spermorph.page import data_address, render

JSON, PAGE, FHIR = "report.json", "report.html", "report.fhir.json"

_FIELDS_SHOWN = 12
_CELLS_SHOWN = 20


def report(sample: PathLike | Sample) -> dict[str, Any]:
    """Write a sample's report anew, with any corrections typed into cells.csv. Returns the content of report.json."""
    opened = open_sample(sample)
    with locked(opened.path, wait=120, name=".report.lock"):
        remove_partials(opened.path)
        with opened.writing() as db:
            take_edits(opened, db)
        files = documents(opened)
        with opened.reading() as db:
            query = "SELECT dense_rank() OVER (ORDER BY change), file, content FROM signed"
            kept = {opened.path / "signed" / f"version-{row[0]}" / row[1]: row[2] for row in db.execute(query)}
        for path, text in kept.items():
            if not path.exists():
                write_text(path, text)
        for name, text in files.items():
            write_text(opened.path / name, text)
    return dict(json.loads(files[JSON]))


def documents(sample: Sample, version: int | None = None) -> dict[str, str]:
    """Each file's text: of a signed version, or as the sample stands. What was signed is never rendered again."""
    with sample.reading() as db:
        contents = sample.read(db)
        if version is None and not contents.is_signed:
            return _rendered(db, Scoring(contents))
        if version is not None and not 1 <= version <= len(contents.sign_offs):
            raise SampleError(f"{contents.name} has no signed version {version}.")
        revision = contents.sign_offs[version - 1 if version else -1].revision
        return dict(db.execute("SELECT file, content FROM signed WHERE change = ? ORDER BY rowid", (revision,)))


def sign_off(sample: PathLike | Sample, name: str, revision: int | None = None) -> dict[str, Any]:
    """Make the report final. With `revision`, only if the sample is still as the signer saw it."""
    opened, signer = open_sample(sample), checked_name(name)
    if not signer:
        raise SampleError("A sign-off needs the signer's name.")
    report(opened)
    with opened.writing() as db:
        before = Scoring(opened.read(db))
        if revision not in (None, before.contents.revision):
            raise SampleError("The sample has changed since you last saw it. Check the figure, then sign again.")
        if before.contents.is_signed:
            raise SampleError("This report is already signed, and nothing has changed since.")
        if before.contents.unfinished or before.figure.status == "withheld":
            raise SampleError(
                "There is no figure to sign yet. Finish the analysis, then review the cells or a random check."
            )
        change = store.log(db, signer, "sign-off", f"version {len(before.contents.sign_offs) + 1}")
        for file, text in _rendered(db, Scoring(opened.read(db))).items():
            store.insert(db, "signed", change, file, text)
    return report(opened)


def _rendered(db: store.Connection, scoring: Scoring) -> dict[str, str]:
    """The JSON comes last, so that a new one on the disk means that the others are new too."""
    values = summary(scoring)
    page = render(
        "sample.html",
        title=f"Sperm morphology: {scoring.contents.name}",
        report=values,
        fields=_marked_fields(db, scoring),
        gallery=_gallery(db, scoring),
    )
    bundle = fhir.bundle(values, scoring.contents.uid)
    return {SHEET: sheet(scoring), PAGE: page, FHIR: json_text(bundle), JSON: json_text(values)}


def _marked_fields(db: store.Connection, scoring: Scoring) -> list[dict[str, Any]]:
    """Some fields from end to end of the sample."""
    cells = defaultdict(list)
    for cell in scoring.contents.cells:
        cells[cell.field].append((cell, scoring.standing[cell.id]))
    fields = [field for field in scoring.contents.fields.values() if not field.is_crop and field.id in cells]
    step = max(1, len(fields) / _FIELDS_SHOWN)
    shown = [fields[int(index * step)] for index in range(min(len(fields), _FIELDS_SHOWN))]
    query = "SELECT preview FROM pictures WHERE field = ?"
    return [
        {"field": field, "source": data_address(db.execute(query, (field.id,)).fetchone()[0]), "cells": cells[field.id]}
        for field in shown
    ]


def _gallery(db: store.Connection, scoring: Scoring) -> list[tuple[str, list[tuple[int, str]]]]:
    groups: dict[str, list[Cell]] = defaultdict(list)
    rank = ranks(scoring)
    for cell in sorted(scoring.contents.cells, key=lambda cell: rank.get(cell.id, 0)):
        word = scoring.standing[cell.id]
        title = (
            f"Excluded: {word.excluded}"
            if word.excluded
            else next(iter(word.labels), "Not classified, most normal-looking first")
        )
        groups[title].append(cell)
    query = "SELECT picture FROM tiles WHERE cell = ?"
    return [
        (title, [(cell.id, data_address(db.execute(query, (cell.id,)).fetchone()[0])) for cell in cells[:_CELLS_SHOWN]])
        for title, cells in sorted(
            groups.items(), key=lambda group: (group[0].startswith("Excluded"), group[0] != "Normal")
        )
    ]
