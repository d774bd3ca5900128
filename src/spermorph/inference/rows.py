"""Predictions as CSV or JSON, written as they arrive."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from spermorph.errors import SpermorphError
from spermorph.files import atomic_text, require_not_kept, write_rows
from spermorph.inference.model import Model, Prediction

_FIRST = ("path", "label", "confidence", "review", "error")
_DETAILS = ("route", "votes", "round")


def columns(model: Model) -> list[str]:
    return [*_FIRST, *(f"p_{name}" for name in model.classes), *(_DETAILS if model.is_routed else ())]


def _values(model: Model, predictions: Iterable[Prediction]) -> Iterator[list[Any]]:
    details = _DETAILS if model.is_routed else ()
    for row in predictions:
        first = [row.path, row.label, row.confidence, row.review, row.error]
        yield [*first, *map(row.probabilities.get, model.classes), *(row.details.get(key, "") for key in details)]


def records(model: Model, predictions: Iterable[Prediction]) -> Iterator[dict[str, Any]]:
    header = columns(model)
    return (dict(zip(header, values, strict=True)) for values in _values(model, predictions))


def print_predictions(model: Model, predictions: Iterable[Prediction], stream: IO[str]) -> None:
    write_rows(stream, columns(model), _values(model, predictions))


def write_predictions(model: Model, predictions: Iterable[Prediction], path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".json") or path.is_dir():
        raise SpermorphError(f"--out {path} must name a file that ends in .csv or .json.")
    require_not_kept(path)
    with atomic_text(path) as stream:
        if path.suffix.lower() == ".csv":
            print_predictions(model, predictions, stream)
            return
        stream.write("[")
        for index, record in enumerate(records(model, predictions)):
            stream.write((",\n" if index else "\n") + json.dumps(record))
        stream.write("\n]\n")
