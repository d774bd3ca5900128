"""A dataset listed in a CSV file, as a spreadsheet or a person saves it."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

from spermorph.data.items import Item, fold_name
from spermorph.errors import DataError

MAX_TABLE_BYTES = 200_000_000

_COLUMNS = {
    spelling: column
    for column, spellings in {
        "path": "path file filename filepath image imagepath",
        "label": "label class",
        "patient": "patient patientid patientno patients subject subjectid donor donorid",
        "stain": "stain",
        "fold": "fold split",
    }.items()
    for spelling in spellings.split()
}
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "-", "?"}


def read_table(path: Path) -> list[Item]:
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise DataError(f"{path} is larger than the limit of {MAX_TABLE_BYTES // 10**6} MB for a table.")
    try:
        items = list(_items(path.read_text(encoding="utf-8-sig")))
    except UnicodeDecodeError:
        raise DataError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except (csv.Error, DataError) as error:
        raise DataError(f"{path}: {error}") from None
    return items


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        cells = [cell.strip() for cell in row]
        if any(cells):
            yield reader.line_num, cells


def _columns(cells: list[str]) -> list[str | None]:
    return [_COLUMNS.get(re.sub(r"[\W_]", "", cell.lower())) for cell in cells]


def _items(text: str) -> Iterator[Item]:
    for delimiter in ",;\t|":
        rows = _rows(text, delimiter)
        header = next((cells for _, cells in rows if {"path", "label"} <= set(_columns(cells))), None)
        if header:
            break
    else:
        raise DataError("no row names the columns path and label. Add a header such as: path,label,patient")
    columns = _columns(header)
    for column in filter(None, columns):
        if columns.count(column) > 1:
            twins = " and ".join(repr(cell) for cell, meant in zip(header, columns, strict=True) if meant == column)
            raise DataError(f"the columns {twins} could each be the {column}. Rename one.")
    listed = [(line, cells) for line, cells in rows if _columns(cells) != columns]
    for line, cells in listed:
        if any(cells[len(header) :]):
            raise DataError(f"line {line} has more cells than the header. Quote any name that holds {delimiter!r}.")
    records = [(line, dict(zip(columns, cells, strict=False))) for line, cells in listed]
    # A blank patient or fold among filled ones could put one man's cells on both sides of a split.
    needed = ["path", "label"]
    needed += [key for key in ("patient", "fold") if any(row.get(key, "").lower() not in _MISSING for _, row in records)]
    for line, record in records:
        yield _item(line, record, needed)


def _item(line: int, record: dict[str | None, str], needed: list[str]) -> Item:
    for column in needed:
        if record.get(column, "").lower() in _MISSING:
            raise DataError(f"line {line} has no {column}. Fill it in, or delete the line.")
    fold = fold_name(record["fold"]) if "fold" in needed else ""
    if fold is None:
        raise DataError(f"line {line} has the fold {record['fold']!r}. Use a number, or train, val or test.")
    patient = record["patient"] if "patient" in needed else ""
    return Item(record["path"].replace("\\", "/"), record["label"], patient, record.get("stain", ""), fold)
