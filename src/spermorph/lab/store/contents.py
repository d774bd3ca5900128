"""Reading a sample whole."""

from spermorph.lab.records import Contents
from spermorph.lab.store import cells, changes, fields, files, settings, verdicts
from spermorph.lab.store.database import Connection


def read_contents(db: Connection) -> Contents:
    return Contents(
        identity=settings.identity(db),
        revision=changes.revision(db),
        model=settings.model(db),
        fields=fields.fields(db),
        cells=cells.cells(db),
        draw=verdicts.draw(db),
        waiting_files=files.count_waiting(db),
        sign_offs=changes.sign_offs(db),
        last_step=changes.last_step(db),
    )
