"""A run's folds as a table, and the predictions that another program has made on them."""

import math
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np

from spermorph import taxonomy
from spermorph.data.items import fold_name
from spermorph.data.records import Table, TableSource, read_csv, source_name
from spermorph.data.spelling import plain
from spermorph.data.table import PATH_SPELLINGS
from spermorph.errors import DataError
from spermorph.evaluation.results import Results
from spermorph.files import write_csv
from spermorph.labels import NONE, Floats, Indices, LabelScheme, parts_of
from spermorph.runs import Run

FOLDS = "folds.csv"

_COLUMNS = {"path": PATH_SPELLINGS, "label": "label class prediction predicted predictedlabel ypred", "fold": "fold"}
_PROBABILITY = "p_"


def write_folds(run: Run) -> None:
    """A row for each image, with the fold that tests it and its part in each split."""
    splits = run.design.splits
    parts, tested_in = np.full((len(run.labels), len(splits)), "", object), np.full(len(run.labels), "", object)
    for column, split in enumerate(splits):
        for name, rows in (("train", split.train), ("tune", split.tune), ("test", split.test)):
            parts[rows, column] = name
        tested_in[split.test] = split.name
    header = ["path", "truth", "patient", "stain", "fold", *(f"split_{split.name}" for split in splits)]
    listed = zip(run.dataset.items, tested_in, parts, strict=True)
    write_csv(run.path / FOLDS, header, ([i.path, i.label, i.patient, i.stain, fold, *own] for i, fold, own in listed))


def read_predictions(source: TableSource, reference: Results) -> Results:
    """Another program's answers about the reference's images, in its order.

    The table has `path`, and either `label` or a column `p_CLASS` for each class. Only its labels are kept.
    """
    table = read_csv(source, _COLUMNS, ["path"])
    try:
        rows = _rows_of(table, reference)
        labels = _labels(table, rows, reference.scheme)
    except DataError as error:
        raise DataError(f"{source_name(source)}: {error}") from None
    return replace(reference, labels=labels, probabilities=reference.scheme.indicators(labels), protocol="elsewhere")


_Row = tuple[int, list[str]]


def _rows_of(table: Table, reference: Results) -> list[_Row]:
    """The row of each test image. A path may have more folders before it than the run's has."""
    places = {PurePosixPath(item.path).parts: row for row, item in enumerate(reference.dataset.items)}
    folds = dict(zip(reference.rows.tolist(), reference.folds.tolist(), strict=True))
    found: dict[int, _Row] = {}
    for (line, record), (_, cells) in zip(table.records(), table.rows, strict=True):
        path = record.get("path", "")
        # An apostrophe may be the one that keeps a spreadsheet from running the text.
        spellings = [PurePosixPath(text.replace("\\", "/")).parts for text in (path, path.removeprefix("'"))]
        endings = (parts[start:] for parts in spellings for start in range(len(parts)))
        row = next((places[ending] for ending in endings if ending in places), None)
        if row is None:
            raise DataError(f"line {line} has {path!r}, which is not in the run. Use the paths of its {FOLDS}.")
        if row not in folds:
            continue
        if row in found:
            raise DataError(
                f"{path} is on lines {found[row][0]} and {line}. Keep the answer of the fold that tests it."
            )
        if record.get("fold") and fold_name(record["fold"]) != folds[row]:
            raise DataError(
                f"line {line} has the fold {record['fold']}, but the run tests {path} in fold {folds[row]}. "
                f"Use the folds of its {FOLDS}."
            )
        found[row] = line, cells + [""] * (len(table.header) - len(cells))
    if missing := [row for row in folds if row not in found]:
        example = reference.dataset.items[missing[0]].path
        raise DataError(f"{len(missing)} of the {len(folds)} test images have no row, such as {example}. Add them.")
    return [found[row] for row in folds]


def _labels(table: Table, rows: list[_Row], scheme: LabelScheme) -> Indices:
    index_of = {_key(name): index for index, name in enumerate(scheme.classes)}
    if "label" in table.columns:
        column = table.columns.index("label")
        return scheme.choose(np.array([_named(line, cells[column], index_of, scheme) for line, cells in rows]))
    columns = {
        _key(name[len(_PROBABILITY) :]): at
        for at, name in enumerate(table.header)
        if name.lower().startswith(_PROBABILITY)
    }
    if lacking := [name for name in scheme.classes if _key(name) not in columns]:
        raise DataError(f"there is no column label, and no {_PROBABILITY}{lacking[0]}. Give labels or probabilities.")
    return scheme.choose(np.array([[_share(line, cells[columns[key]]) for key in index_of] for line, cells in rows]))


def _key(name: str) -> str:
    return plain(taxonomy.canonical(name))


def _named(line: int, text: str, index_of: dict[str, int], scheme: LabelScheme) -> Floats:
    names = [_key(name) for name in (parts_of(text) if scheme.several else [text])]
    if scheme.several and names[0] not in index_of and names in ([NONE], [_key(taxonomy.NORMAL)]):
        names = []
    if any(name not in index_of for name in names):
        raise DataError(f"line {line} has the label {text!r}. The run's are: {', '.join(scheme.classes)}.")
    return np.isin(np.arange(len(index_of)), [index_of[name] for name in names]).astype(float)


def _share(line: int, text: str) -> float:
    try:
        share = float(text.replace(",", "."))
    except ValueError:
        share = math.nan
    if not 0 <= share <= 1:
        raise DataError(f"line {line} has the probability {text!r}. Give a number from 0 to 1.")
    return share
