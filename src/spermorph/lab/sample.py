"""One smear's folder, and the changes that a person makes to it."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from spermorph.errors import NotFoundError, SampleError
from spermorph.files import PathLike
from spermorph.imaging import decode
from spermorph.imaging.decode import Image
from spermorph.inference.manifest import Manifest
from spermorph.lab import store
from spermorph.lab.records import Contents, Verdict, make_verdict
from spermorph.lab.scoring import Scoring
from spermorph.lab.summary import summary

LEAST_CHECK = 20
MAX_NAME = 200


class Sample:
    """Holds nothing in memory, so any number of threads and processes may use one folder.

    Each change is on the disk when its method returns, and returns a number by which it can be undone.
    """

    def __init__(self, path: Path) -> None:
        self.path = path

    def reading(self) -> AbstractContextManager[store.Connection]:
        return store.transaction(self.path)

    def writing(self) -> AbstractContextManager[store.Connection]:
        return store.transaction(self.path, write=True)

    def read(self, db: store.Connection) -> Contents:
        return store.read_contents(db, self.path.resolve().name)

    def model(self) -> Manifest:
        with self.reading() as db:
            return store.read_model(db)

    def scoring(self) -> Scoring:
        with self.reading() as db:
            contents = self.read(db)
        return Scoring(contents)

    def summary(self) -> dict[str, Any]:
        """The present content of report.json."""
        return summary(self.scoring())

    def review(
        self, cells: int | Iterable[int], *labels: str, excluded: str = "", complete: bool = False, who: str = ""
    ) -> int:
        """Give cells a class or several defects, or exclude them. `complete` says that every region was assessed."""
        with self.writing() as db:
            verdict = make_verdict(store.read_model(db), labels, excluded, complete)
            return record(db, who, "review", dict.fromkeys([cells] if isinstance(cells, int) else cells, verdict))

    def confirm(self, cells: Iterable[int], blind: bool = False, who: str = "") -> int | None:
        """Accept what is proposed for those of these cells that nobody has reviewed. None if there are none.

        With `blind`, or where the model is not believed, the proposal is Abnormal.
        """
        wanted = set(cells)
        with self.writing() as db:
            scoring = Scoring(self.read(db))
            open_cells = [cell for cell in scoring.contents.cells if cell.id in wanted and not cell.verdict]
            proposed = {cell.id: scoring.proposal(cell, blind) for cell in open_cells}
            return record(db, who, "confirm", proposed) if proposed else None

    def undo(self, change: int, who: str = "") -> int:
        """Withdraw a review, a confirmation or an added cell. It stays in the record, and later changes stand."""
        with self.writing() as db:
            kinds = "('review', 'confirm', 'add')"
            query = f"SELECT 1 FROM changes WHERE id = ? AND kind IN {kinds} AND id NOT IN {store.UNDONE}"
            if not db.execute(query, (change,)).fetchone():
                raise SampleError(f"Change {change} is not a review, or it is already undone.")
            return store.log(db, who, "undo", f"change {change}", undoes=change)

    def draw_check(self, size: int = 100, who: str = "") -> list[int]:
        """Draw cells for a random check, and return them. A draw can only grow: drawing afresh could pick a result."""
        if size < LEAST_CHECK:
            raise SampleError(f"A random check needs at least {LEAST_CHECK} cells, not {size}.")
        with self.writing() as db:
            if size > store.settings(db).get("check_size", 0):
                store.put(db, check_size=size)
                store.log(db, who, "random check", f"{size} cells")
        return list(self.scoring().drawn)

    def history(self) -> list[dict[str, Any]]:
        with self.reading() as db:
            rows = db.execute("SELECT id, time, who, kind, detail FROM changes ORDER BY id")
            return [dict(zip(("change", "time", "who", "kind", "detail"), row, strict=True)) for row in rows]

    def value(self, query: str, key: int) -> Any:
        with self.reading() as db:
            row = db.execute(query, (key,)).fetchone()
        if row is None:
            raise NotFoundError(f"The sample has no cell or field {key}.")
        return row[0]

    def photograph(self, field: int) -> Image:
        return decode.decode(self.value("SELECT original FROM pictures WHERE field = ?", field))


def record(db: store.Connection, who: str, kind: str, verdicts: Mapping[int, Verdict]) -> int:
    known = "SELECT 1 FROM cells WHERE id = ?"
    if unknown := [cell for cell in verdicts if not db.execute(known, (cell,)).fetchone()]:
        raise SampleError(f"The sample has no cell {unknown[0]}.")
    change = store.log(db, checked_name(who), kind, _described(list(verdicts.items())))
    for cell, verdict in verdicts.items():
        store.insert(db, "verdicts", change, cell, json.dumps(verdict.labels), verdict.excluded, verdict.complete)
    return change


def _described(verdicts: Sequence[tuple[int, Verdict]]) -> str:
    if len(verdicts) != 1:
        return f"{len(verdicts)} cells"
    cell, verdict = verdicts[0]
    return (
        f"cell {cell}: {verdict.excluded or ' + '.join(verdict.labels)}" + ", every region assessed" * verdict.complete
    )


def checked_name(who: str) -> str:
    name = " ".join(who.split())
    if len(name) > MAX_NAME:
        raise SampleError(f"A name has at most {MAX_NAME} characters.")
    return name


def is_sample(path: PathLike) -> bool:
    return (Path(path) / store.DATABASE).is_file()


def open_sample(path: "PathLike | Sample") -> Sample:
    if isinstance(path, Sample):
        return path
    if is_sample(path):
        with store.transaction(Path(path)) as db:
            if store.stored_format(db, Path(path)):
                return Sample(Path(path))
    raise SampleError(f"{path} is not a sample. Give the folder that analyze's --out named, once it has run.")
