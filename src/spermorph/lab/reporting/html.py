"""report.html: the report for A4, with some of its fields and cells."""

import html
from collections import defaultdict
from dataclasses import dataclass

from spermorph import taxonomy, who
from spermorph.lab.details import DETAILS
from spermorph.lab.measurements import BY_NAME, SHOWN, unit_of
from spermorph.lab.records import Cell, Field, Verdict
from spermorph.lab.reporting.report import Report
from spermorph.lab.review.scoring import Scoring
from spermorph.lab.store import cells, fields
from spermorph.lab.store.database import Connection
from spermorph.page import data_address, render

_FIELDS_SHOWN = 12
_CELLS_SHOWN = 20


@dataclass(frozen=True)
class _MarkedField:
    field: Field
    source: str
    cells: list[tuple[Cell, Verdict]]


def report_page(db: Connection, report: Report, scoring: Scoring) -> str:
    return render(
        "sample.html",
        title=f"Sperm morphology: {report.sample}",
        report=report,
        fields=[] if report.void else _marked_fields(db, scoring),
        gallery={} if report.void else _gallery(db, scoring),
        cells_shown=_CELLS_SHOWN,
        detail_titles=DETAILS,
        measurements={name: BY_NAME[name] for name in SHOWN},
        unit_of=unit_of,
        many_loose_parts=who.MANY_LOOSE_PARTS,
    )


def with_notice(page: str, notice: str) -> str:
    """Put a notice at the top of a signed page, for showing. The stored page stays as it was signed."""
    style = "border: 3px solid #b3401b; background: #fdf0ec; padding: 10px 14px; font-weight: 600"
    return page.replace("<body>", f'<body>\n<p style="{style}">{html.escape(notice)}</p>', 1)


def _marked_fields(db: Connection, scoring: Scoring) -> list[_MarkedField]:
    """Choose some fields from end to end of the sample."""
    marked = defaultdict(list)
    for cell in scoring.contents.cells:
        marked[cell.field].append((cell, scoring.effective_verdicts[cell.id]))
    whole = [field for field in scoring.contents.fields.values() if not field.is_crop and field.id in marked]
    step = max(1, len(whole) / _FIELDS_SHOWN)
    shown = [whole[int(index * step)] for index in range(min(len(whole), _FIELDS_SHOWN))]
    return [_MarkedField(field, data_address(fields.preview(db, field.id)), marked[field.id]) for field in shown]


def _gallery(db: Connection, scoring: Scoring) -> dict[str, dict[int, str]]:
    """The first tiles of each kind of cell, under its title. Normal cells come first, and excluded ones last."""
    groups: dict[str, list[int]] = defaultdict(list)
    for cell in sorted(scoring.effective_verdicts, key=lambda cell: scoring.ranks.get(cell, 0)):
        groups[_title(scoring.effective_verdicts[cell])].append(cell)
    titles = sorted(groups, key=lambda title: (title.startswith("Excluded"), title != taxonomy.NORMAL))
    return {
        title: {cell: data_address(cells.tile(db, cell)) for cell in groups[title][:_CELLS_SHOWN]} for title in titles
    }


def _title(verdict: Verdict) -> str:
    if verdict.excluded:
        return f"Excluded: {verdict.excluded}"
    return verdict.labels[0] if verdict.labels else "Not classified, most normal-looking first"
