"""cells.csv: a row per cell, and the corrections that a person types into it."""

import io
from collections.abc import Iterator

from spermorph.data.records import read_records
from spermorph.errors import SampleError
from spermorph.files import value_hash, write_rows
from spermorph.inference.model import review_reason
from spermorph.lab import store
from spermorph.lab.records import Cell, Verdict, make_verdict
from spermorph.lab.sample import Sample, record
from spermorph.lab.scoring import Scoring
from spermorph.lab.summary import MEASURES, measured

SHEET = "cells.csv"

_EDITABLE = ("label", "excluded", "reviewed", "all_regions")
_HEADER = ("field", "x", "y", *_EDITABLE, "review", "rank", *MEASURES, "unit", "id", "key")
_YES, _NO = {"yes", "y", "x", "1", "true"}, {"", "no", "n", "0", "false"}


def _key(uid: str, cell: int | str, entries: list[str]) -> str:
    """Names the sample and the cell, and remembers what was written. So only what a person changed is taken as a
    correction, even from a copy that was open in a spreadsheet while others reviewed.
    """
    return f"c{cell}_{value_hash([uid, str(cell)])[:4]}_{value_hash([text.casefold() for text in entries])[:6]}"


def flag(scoring: Scoring, cell: Cell) -> str:
    """Why a person should look at a cell."""
    if not cell.answer or cell.verdict or cell.set_aside:
        return ""
    return review_reason(cell.answer.confidence, cell.answer.novelty, scoring.model.review_below)


def ranks(scoring: Scoring) -> dict[int, int]:
    """1 is the cell that looks most normal to the model."""
    order = sorted(scoring.answers, key=lambda cell: -scoring.answers[cell].normal)
    return {cell: rank for rank, cell in enumerate(order, 1)}


def _rows(scoring: Scoring) -> Iterator[list[object]]:
    contents, rank = scoring.contents, ranks(scoring)
    for cell in contents.cells:
        field, word = contents.fields[cell.field], scoring.standing[cell.id]
        entries = ["+".join(word.labels), word.excluded, "yes" * bool(cell.verdict), "yes" * word.complete]
        sizes = measured(cell, field.um_per_pixel)
        yield [
            *(
                field.name,
                round(cell.head.x, 1),
                round(cell.head.y, 1),
                *entries,
                flag(scoring, cell),
                rank.get(cell.id),
            ),
            *(
                *map(sizes.get, MEASURES),
                "um" if field.um_per_pixel else "px",
                cell.id,
                _key(contents.uid, cell.id, entries),
            ),
        ]


def sheet(scoring: Scoring) -> str:
    stream = io.StringIO()
    write_rows(stream, _HEADER, _rows(scoring))
    return stream.getvalue()


def take_edits(sample: Sample, db: store.Connection) -> None:
    """Record what was typed into the sheet as reviews, before it is written anew."""
    path = sample.path / SHEET
    if not path.exists():
        return
    uid, model = store.settings(db)["uid"], store.read_model(db)
    edits: dict[int, Verdict] = {}
    columns = {name: name.replace("_", "") for name in (*_EDITABLE, "key")}
    for line, row in read_records(path, columns, tuple(columns)):
        key, entries = row.get("key", "").lower(), [row.get(name, "") for name in _EDITABLE]
        cell = key[1:].partition("_")[0]
        try:
            if key[:-6] != _key(uid, cell, entries)[:-6]:
                raise SampleError("Its key is not one of this sample's. Add missed cells in spermorph serve.")
            label, excluded, reviewed, complete = entries[0], entries[1], *map(_yes, entries[2:])
            if key != _key(uid, cell, [label, excluded, "yes" * reviewed, "yes" * complete]):
                verdict = make_verdict(model, [name for name in label.split("+") if name.strip()], excluded, complete)
                if edits.setdefault(int(cell), verdict) != verdict:
                    raise SampleError("It corrects a cell that an earlier line corrects differently.")
        except SampleError as error:
            raise SampleError(
                f"{path}, line {line}: {error} Mend the line, or delete the file to discard its edits."
            ) from None
    if edits:
        present = {cell.id: cell.verdict for cell in store.read_cells(db)}
        if changed := {cell: verdict for cell, verdict in edits.items() if present.get(cell, verdict) != verdict}:
            record(db, "", "review", changed)


def _yes(text: str) -> bool:
    if text.lower() not in _YES | _NO:
        raise SampleError(f"{text!r} is neither yes nor no.")
    return text.lower() in _YES
