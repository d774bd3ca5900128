"""`open_report`: a report's tables as DataFrames, and its figures for a notebook to show."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from spermorph.errors import SpermorphError
from spermorph.evaluation.fold_table import FOLDS
from spermorph.evaluation.paper import FIGURES, METHODS, TABLES, listed_files
from spermorph.evaluation.report import METRICS, PREDICTIONS
from spermorph.files import PathLike, as_path, read_json
from spermorph.frames import pandas

_TEXT_COLUMNS = ("path", "truth", "label", "patient", "stain", "review")


@dataclass(frozen=True)
class Figure:
    """A figure's two files. As the last value of a notebook's cell, it shows itself."""

    svg: Path
    pdf: Path

    def _repr_svg_(self) -> str:
        return self.svg.read_text(encoding="utf-8")


class Report:
    """What `train`, `evaluate` or `compare` left in a folder.

    Attributes:
        metrics: The content of metrics.json.
        methods: The methods paragraph.
        figures: By the names of their files.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self._files = folder, [folder / name for name in listed_files(folder)]
        self.metrics: dict[str, Any] = read_json(folder / METRICS)
        self.methods = (folder / f"{METHODS}.txt").read_text(encoding="utf-8").strip()
        self.figures = {svg.stem: Figure(svg, svg.with_suffix(".pdf")) for svg in self._listed(FIGURES, ".svg")}

    @cached_property
    def tables(self) -> dict[str, Any]:
        """A DataFrame for each table, by the name of its file."""
        options = {"index_col": 0, "keep_default_na": False, "na_values": [""]}
        return {file.stem: pandas().read_csv(file, **options) for file in self._listed(TABLES, ".csv")}

    @cached_property
    def predictions(self) -> Any:
        """A DataFrame with a row for each test image."""
        return self._rows(PREDICTIONS)

    @cached_property
    def folds(self) -> Any:
        """A DataFrame with each image's part in each split of a run."""
        return self._rows(FOLDS)

    def _listed(self, kind: str, suffix: str) -> list[Path]:
        return [file for file in self._files if file.parent.name == kind and file.suffix == suffix]

    def _rows(self, name: str) -> Any:
        if not (self.folder / name).exists():
            raise SpermorphError(f"{self.folder} has no {name}. Open the report of a run.")
        # A patient 007, or a class named None, stays as it was typed.
        return pandas().read_csv(self.folder / name, dtype=dict.fromkeys(_TEXT_COLUMNS, str), keep_default_na=False)


def open_report(folder: PathLike) -> Report:
    """Open the report of a run, of a model's evaluation or of a comparison.

    Args:
        folder: What `out` named.
    """
    path = as_path(folder, "report's folder")
    if not listed_files(path) or not (path / METRICS).exists():
        raise SpermorphError(f"{folder} holds no report. For a run, spermorph evaluate {folder} writes one.")
    return Report(path)
