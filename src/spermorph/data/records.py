"""The rows of a CSV file, as a spreadsheet or a person saves it."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from spermorph.errors import DataError

MAX_TABLE_BYTES = 200_000_000

Records = list[tuple[int, dict[str, str]]]


def read_records(path: Path, spellings: Mapping[str, str], required: Sequence[str]) -> Records:
    """Each row's line number and cells. `spellings` maps a column to the headers that mean it, with spaces between."""
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise DataError(f"{path} is larger than the limit of {MAX_TABLE_BYTES // 10**6} MB for a table.")
    meaning = {spelling: column for column, listed in spellings.items() for spelling in listed.split()}
    try:
        return _records(path.read_text(encoding="utf-8-sig"), meaning, required)
    except UnicodeDecodeError:
        raise DataError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except (csv.Error, DataError) as error:
        raise DataError(f"{path}: {error}") from None


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        cells = [cell.strip() for cell in row]
        if any(cells):
            yield reader.line_num, cells


def _records(text: str, meaning: Mapping[str, str], required: Sequence[str]) -> Records:
    def columns_of(cells: list[str]) -> list[str]:
        return [meaning.get(re.sub(r"[\W_]", "", cell.lower()), "") for cell in cells]

    for delimiter in ",;\t|":
        rows = _rows(text, delimiter)
        header = next((cells for _, cells in rows if set(required) <= set(columns_of(cells))), None)
        if header:
            break
    else:
        raise DataError(
            f"no row names the columns {' and '.join(required)}. Add a header such as: {','.join(required)}"
        )
    columns = columns_of(header)
    for column in filter(None, columns):
        if columns.count(column) > 1:
            twins = " and ".join(repr(cell) for cell, meant in zip(header, columns, strict=True) if meant == column)
            raise DataError(f"the columns {twins} could each be the {column}. Rename one.")
    listed = [(line, cells) for line, cells in rows if cells != header]
    for line, cells in listed:
        if any(cells[len(header) :]):
            raise DataError(f"line {line} has more cells than the header. Quote any name that holds {delimiter!r}.")
    return [(line, dict(zip(columns, cells, strict=False))) for line, cells in listed]
