"""cells.csv: a row for each cell."""

import csv
import io
from collections.abc import Iterator, Mapping
from pathlib import Path

from spermorph.data.records import read_csv
from spermorph.files import write_rows
from spermorph.lab.measurements import MEASUREMENTS, scaled
from spermorph.lab.review.figure import PercentNormal
from spermorph.lab.review.scoring import Scoring
from spermorph.lab.review.sheet_edits import Entries, row_key

_HEADER = ("field", "x", "y", *Entries._fields, "review", "rank", *MEASUREMENTS, "unit", "id", "key", "weight")


def cells_csv(scoring: Scoring, figure: PercentNormal, in_pixels: Mapping[int, Mapping[str, float]]) -> str:
    stream = io.StringIO()
    write_rows(stream, _HEADER, _rows(scoring, figure, in_pixels))
    return stream.getvalue()


def _rows(
    scoring: Scoring, figure: PercentNormal, in_pixels: Mapping[int, Mapping[str, float]]
) -> Iterator[list[object]]:
    contents = scoring.contents
    for cell in contents.cells:
        field = contents.fields[cell.field]
        entries = Entries.of(scoring.effective_verdicts[cell.id], reviewed=cell.verdict is not None)
        row: dict[str, object] = {
            "field": field.name,
            "x": round(cell.head.x, 1),
            "y": round(cell.head.y, 1),
            **entries._asdict(),
            "review": scoring.review_flag(cell),
            "rank": scoring.ranks.get(cell.id),
            **scaled(in_pixels[cell.id], field.um_per_pixel),
            "unit": "um" if field.um_per_pixel else "px",
            "id": cell.id,
            "key": row_key(contents.identity.sheet_uid, cell, entries),
            "weight": round(figure.basis[cell.id].weight, 6) if cell.id in figure.basis else None,
        }
        yield [row.get(column) for column in _HEADER]


def with_added_columns(text: str, saved: Path) -> str:
    """Carry the columns that a person added to the saved sheet over to a new one, cell by cell."""
    table = read_csv(saved, {name: name.replace("_", "") for name in _HEADER}, ("key",))
    added = [
        index
        for index, column in enumerate(table.columns)
        if not column and (table.header[index] or any(any(cells[index : index + 1]) for _, cells in table.rows))
    ]
    if not added:
        return text

    def cell_of(key: str) -> str:
        return key.lower().partition("_")[0]

    notes = {}
    for _, cells in table.rows:
        padded = cells + [""] * len(table.header)
        notes[cell_of(padded[table.columns.index("key")])] = [padded[index] for index in added]
    header, *rows = csv.reader(io.StringIO(text))
    stream, key, blank = io.StringIO(), header.index("key"), [""] * len(added)
    write_rows(
        stream,
        header + [table.header[index] for index in added],
        (row + notes.get(cell_of(row[key]), blank) for row in rows),
    )
    return stream.getvalue()
