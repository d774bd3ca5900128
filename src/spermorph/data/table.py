"""A dataset listed in a CSV file."""

from pathlib import Path

from spermorph.data.items import Item, fold_name
from spermorph.data.records import read_csv
from spermorph.errors import DataError

_COLUMNS = {
    "path": "path file filename filepath image imagepath",
    "label": "label class",
    "patient": "patient patientid patientno patients subject subjectid donor donorid",
    "stain": "stain",
    "fold": "fold split",
}
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "-", "?"}


def read_table(path: Path) -> list[Item]:
    records = read_csv(path, _COLUMNS, ("path", "label")).records()
    # A blank patient or fold among filled ones could put one man's cells on both sides of a split.
    needed = ["path", "label"]
    needed += [
        key for key in ("patient", "fold") if any(row.get(key, "").lower() not in _MISSING for _, row in records)
    ]
    try:
        return [_item(line, record, needed) for line, record in records]
    except DataError as error:
        raise DataError(f"{path}: {error}") from None


def _item(line: int, record: dict[str, str], needed: list[str]) -> Item:
    for column in needed:
        if record.get(column, "").lower() in _MISSING:
            raise DataError(f"line {line} has no {column}. Fill it in, or delete the line.")
    fold = fold_name(record["fold"]) if "fold" in needed else ""
    if fold is None:
        raise DataError(f"line {line} has the fold {record['fold']!r}. Use a number, or train, val or test.")
    patient = record["patient"] if "patient" in needed else ""
    return Item(record["path"].replace("\\", "/"), record["label"], patient, record.get("stain", ""), fold)
