"""A dataset listed in a CSV file or a DataFrame."""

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
_WORDS = {"true": True, "yes": True, "false": False, "no": False}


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
        places = _label_columns(table)
        columns = SeveralLabels(tuple(places), NONE)
        for (line, record), (_, cells) in zip(records, table.rows, strict=True):
            record["label"] = columns.name([_marked(line, name, _cell(cells, at)) for name, at in places.items()])
    # A blank patient or fold among filled ones could put one man's cells on both sides of a split.
    needed = ["path", "label"] + [
        key
        for key in ("patient", "fold", "annotator")
        if any(row.get(key, "").lower() not in _MISSING for _, row in records)
    ]
    items = [_item(line, record, needed) for line, record in records]
    return Listing(items, [record["annotator"] if "annotator" in needed else "" for _, record in records], columns)


def _label_columns(table: Table) -> dict[str, int]:
    """Each label's place in a row.

    A column counts if most of what it holds is 0 or 1, so that one slip is reported and does not drop a label.
    """

    def holds_labels(at: int) -> bool:
        filled = [cell for _, cells in table.rows if (cell := _cell(cells, at)) not in _MISSING]
        return 2 * sum(_yes_or_no(cell) is not None for cell in filled) > len(filled)

    found = [(name, at) for at, name in enumerate(table.header) if name and not table.columns[at] and holds_labels(at)]
    if not found:
        raise DataError(
            "there is no column named label, and no column of 0 and 1. For several annotators, give each of their "
            "labels a row, under the header path,label,annotator."
        )
    folded = [name.casefold() for name, _ in found]
    for name, _ in found:
        if JOIN in name or name.casefold() in {NONE, *_MISSING} or folded.count(name.casefold()) > 1:
            raise DataError(
                f"the column {name!r} cannot name a label: it repeats, is reserved or has {JOIN}. Rename it."
            )
    return dict(found)


def _cell(cells: list[str], at: int) -> str:
    return cells[at].lower() if at < len(cells) else ""


def _yes_or_no(text: str) -> bool | None:
    try:
        return {0.0: False, 1.0: True}.get(float(text.replace(",", ".")))
    except ValueError:
        return _WORDS.get(text)


def _marked(line: int, column: str, text: str) -> bool:
    if (is_marked := _yes_or_no(text)) is None:
        found = repr(text) if text else "nothing"
        raise DataError(f"line {line} has {found} under {column}. Put 0 or 1 there, or delete the column.")
    return is_marked


def _item(line: int, record: dict[str, str], needed: list[str]) -> Item:
    for column in needed:
        if record.get(column, "").lower() in _MISSING:
            raise DataError(f"line {line} has no {column}. Fill it in, or delete the line.")
    fold = fold_name(record["fold"]) if "fold" in needed else ""
    if fold is None:
        raise DataError(f"line {line} has the fold {record['fold']!r}. Use a number, or train, val or test.")
    patient = record["patient"] if "patient" in needed else ""
    return Item(record["path"].replace("\\", "/"), record["label"], patient, record.get("stain", ""), fold)
