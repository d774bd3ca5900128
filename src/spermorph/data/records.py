"""The rows of a CSV file, as a spreadsheet or a person saves it, or of a DataFrame."""

import csv
import io
import locale
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from spermorph.errors import DataError

MAX_TABLE_BYTES = 200_000_000

Records = list[tuple[int, dict[str, str]]]


@runtime_checkable
class DataFrame(Protocol):
    """What is needed of a pandas DataFrame, so that pandas is imported only by those who use it."""

    @property
    def columns(self) -> Any: ...

    @property
    def index(self) -> Any: ...

    def to_csv(self, *, index: bool) -> str: ...


TableSource = Path | DataFrame


class MissingColumnsError(DataError):
    """No row of a table names the columns that it must have."""


@dataclass(frozen=True)
class Table:
    """`columns` says what each cell of `header` means, and is empty for one that is not known.

    Each row is its line number and its cells.
    """

    header: list[str]
    columns: list[str]
    rows: list[tuple[int, list[str]]]

    def records(self) -> Records:
        """Each row's line number, and its cells by column."""
        return [(line, dict(zip(self.columns, cells, strict=False))) for line, cells in self.rows]


def source_name(source: TableSource) -> str:
    return str(source) if isinstance(source, Path) else "The DataFrame"


def read_csv(source: TableSource, spellings: Mapping[str, str], required: Sequence[str]) -> Table:
    """Read a table. `spellings` maps a column to the headers that mean it, with spaces between."""
    meaning = {spelling: column for column, listed in spellings.items() for spelling in listed.split()}
    text = _text_of(source)
    try:
        return _table(text, meaning, required)
    except MissingColumnsError as error:
        raise MissingColumnsError(f"{source_name(source)}: {error}") from None
    except (csv.Error, DataError) as error:
        raise DataError(f"{source_name(source)}: {error}") from None


def _text_of(source: TableSource) -> str:
    if not isinstance(source, Path):
        return source.to_csv(index=any(source.index.names))
    from bs4 import UnicodeDammit

    if source.stat().st_size > MAX_TABLE_BYTES:
        raise DataError(f"{source} is larger than the limit of {MAX_TABLE_BYTES // 10**6} MB for a table.")
    # Excel's plain "CSV" is in the code page of the PC that saved it: this one's, or else Western Europe's.
    encodings = ["utf-8", locale.getencoding(), "cp1252"]
    return UnicodeDammit(source.read_bytes(), user_encodings=encodings).unicode_markup or ""


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        cells = [cell.strip() for cell in row]
        if any(cells):
            yield reader.line_num, cells


def _table(text: str, meaning: Mapping[str, str], required: Sequence[str]) -> Table:
    def columns_of(cells: list[str]) -> list[str]:
        return [meaning.get(re.sub(r"[\W_]", "", cell.lower().replace("%", "percent")), "") for cell in cells]

    for delimiter in ",;\t|":
        rows = _rows(text, delimiter)
        header = next((cells for _, cells in rows if set(required) <= set(columns_of(cells))), None)
        if header:
            break
    else:
        raise MissingColumnsError(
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
    return Table(header, columns, listed)
