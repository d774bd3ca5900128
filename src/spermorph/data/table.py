"""A dataset listed in a CSV file or a DataFrame."""

from collections.abc import Callable
from dataclasses import dataclass

from spermorph.data.items import Item, fold_name
from spermorph.data.records import MissingColumnsError, Table, TableSource, read_csv, source_name
from spermorph.errors import DataError
from spermorph.labels import JOIN, NONE, SeveralLabels

PATH_SPELLINGS = "path file filename filepath image imagepath"
_COLUMNS = {
    "path": PATH_SPELLINGS,
    "label": "label class labels",
    "patient": "patient patientid patientno patients subject subjectid donor donorid",
    "stain": "stain",
    "fold": "fold split",
    "annotator": "annotator annotatorid rater raterid reader observer expert labeller labeler",
}
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "-", "?"}
_YES_OR_NO = dict.fromkeys(("1", "1.0", "1,0", "true", "yes"), True) | dict.fromkeys(
    ("0", "0.0", "0,0", "false", "no"), False
)


@dataclass(frozen=True)
class Listing:
    """A table's rows. `annotators` has a name for each, which is empty without such a column.

    `columns` is the scheme of a table that has a column of 0 and 1 for each label.
    """

    items: list[Item]
    annotators: list[str]
    columns: SeveralLabels | None = None


def read_table(source: TableSource) -> Listing:
    """Read a table with the column `label` or, failing that, with columns of 0 and 1."""
    try:
        table = read_csv(source, _COLUMNS, ("path", "label"))
    except MissingColumnsError as no_label:
        try:
            table = read_csv(source, _COLUMNS, ("path",))
        except MissingColumnsError:
            raise no_label from None
    try:
        return _listing(table)
    except DataError as error:
        raise DataError(f"{source_name(source)}: {error}") from None


def _listing(table: Table) -> Listing:
    records, columns = table.records(), None
    if "label" not in table.columns and records:
        columns, label_of = _label_columns(table)
        records = [
            (line, row | {"label": label_of(line, cells)})
            for (line, row), (_, cells) in zip(records, table.rows, strict=True)
        ]
    # A blank patient or fold among filled ones could put one man's cells on both sides of a split.
    needed = ["path", "label"] + [
        key
        for key in ("patient", "fold", "annotator")
        if any(row.get(key, "").lower() not in _MISSING for _, row in records)
    ]
    items = [_item(line, record, needed) for line, record in records]
    return Listing(items, [record["annotator"] if "annotator" in needed else "" for _, record in records], columns)


def _label_columns(table: Table) -> tuple[SeveralLabels, Callable[[int, list[str]], str]]:
    """The labels, and a function from a line's number and cells to its label.

    A column counts if most of what it holds is 0 or 1, so that one slip is reported and does not drop a label.
    """

    def holds_labels(index: int) -> bool:
        filled = [cell for _, cells in table.rows if (cell := _cell(cells, index)) not in _MISSING]
        return 2 * sum(cell in _YES_OR_NO for cell in filled) > len(filled)

    indices = [i for i, name in enumerate(table.header) if name and not table.columns[i] and holds_labels(i)]
    names = [table.header[index] for index in indices]
    if not names:
        raise DataError(
            "there is no column named label, and no column of 0 and 1. For several annotators, give each of their "
            "labels a row, under the header path,label,annotator."
        )
    folded = [name.casefold() for name in names]
    for name in names:
        if JOIN in name or name.casefold() in {NONE, *_MISSING} or folded.count(name.casefold()) > 1:
            raise DataError(
                f"the column {name!r} cannot name a label: it repeats, is reserved or has {JOIN}. Rename it."
            )
    scheme = SeveralLabels(tuple(names), NONE)

    def label_of(line: int, cells: list[str]) -> str:
        for index, name in zip(indices, names, strict=True):
            if _cell(cells, index) not in _YES_OR_NO:
                found = repr(_cell(cells, index)) if _cell(cells, index) else "nothing"
                raise DataError(f"line {line} has {found} under {name}. Put 0 or 1 there, or delete the column.")
        return scheme.name([_YES_OR_NO[_cell(cells, index)] for index in indices])

    return scheme, label_of


def _cell(cells: list[str], index: int) -> str:
    return cells[index].lower() if index < len(cells) else ""


def _item(line: int, record: dict[str, str], needed: list[str]) -> Item:
    for column in needed:
        if record.get(column, "").lower() in _MISSING:
            raise DataError(f"line {line} has no {column}. Fill it in, or delete the line.")
    fold = fold_name(record["fold"]) if "fold" in needed else ""
    if fold is None:
        raise DataError(f"line {line} has the fold {record['fold']!r}. Use a number, or train, val or test.")
    patient = record["patient"] if "patient" in needed else ""
    return Item(record["path"].replace("\\", "/"), record["label"], patient, record.get("stain", ""), fold)
