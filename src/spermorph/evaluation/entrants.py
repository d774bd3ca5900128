"""What a comparison compares: runs, and tables of predictions, lined up image by image."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from spermorph.data.records import DataFrame, TableSource
from spermorph.errors import DataError, RunError
from spermorph.evaluation.fold_table import read_predictions
from spermorph.evaluation.results import Results, pooled
from spermorph.files import PathLike, as_path
from spermorph.inference.model import load_model
from spermorph.page import Table
from spermorph.runs import Run

Sources = Iterable[PathLike | DataFrame] | Mapping[str, PathLike | DataFrame]

_TIMED_IMAGES = 256
_TIMED_SECONDS = 2


@dataclass(frozen=True)
class Entrant:
    """`run` is None for predictions that were made elsewhere."""

    results: Results
    run: Run | None = None


def open_entrants(sources: Sources) -> dict[str, Entrant]:
    """By name. All list the same images in the same order."""
    named = _named(sources)
    runs = {
        name: Run.open(source) for name, source in named.items() if isinstance(source, Path) and not source.is_file()
    }
    if not runs:
        raise RunError("Give at least one run, whose folds and labels the predictions are scored against.")
    (first, reference), *others = runs.items()
    for name, run in others:
        if run.design.folds_hash() != reference.design.folds_hash() or set(run.classes) != set(reference.classes):
            raise RunError(
                f"The folds of {name} differ from those of {first}, so their scores cannot be paired. "
                "Train both on the same data with the same --folds and --seed. --training-seed may differ."
            )
    aligned = {name: Entrant(_aligned(run), run) for name, run in runs.items()}
    return {
        name: aligned.get(name) or Entrant(read_predictions(source, aligned[first].results))
        for name, source in named.items()
    }


def _named(sources: Sources) -> dict[str, TableSource]:
    is_one = isinstance(sources, str | os.PathLike | DataFrame) or not isinstance(sources, Iterable)
    given: list[Any] = [] if is_one else list(sources.values() if isinstance(sources, Mapping) else sources)
    opened = [one if isinstance(one, DataFrame) else as_path(one, "run", "a path or a DataFrame") for one in given]
    if len({one.resolve() if isinstance(one, Path) else id(one) for one in opened}) < max(len(opened), 2):
        raise RunError("Give at least two different runs to compare.")
    if isinstance(sources, Mapping):
        return dict(zip(map(str, sources), opened, strict=True))
    short = [
        (one.stem if one.is_file() else one.resolve().name) if isinstance(one, Path) else f"table {number}"
        for number, one in enumerate(opened, 1)
    ]
    full = [str(one) if isinstance(one, Path) else name for name, one in zip(short, opened, strict=True)]
    return dict(zip(short if len(set(short)) == len(short) else full, opened, strict=True))


def _aligned(run: Run) -> Results:
    """Results in an order that does not depend on how the data was listed."""
    results = pooled(run)
    labels = [run.dataset.items[row].label for row in results.rows]
    return results[np.lexsort((labels, np.array(run.design.hashes)[results.rows], results.folds))]


def by_method(entrants: Mapping[str, Entrant]) -> dict[str, list[str]]:
    """The entrants' names, with runs together that differ only in their seeds."""

    def is_another_seed(run: Run | None, others: list[str]) -> bool:
        runs = [other for name in others if (other := entrants[name].run)]
        return bool(run and runs) and all(run and _only_seeds_differ(run, other) for other in runs)

    groups: list[list[str]] = []
    for name, entrant in entrants.items():
        if group := next((names for names in groups if is_another_seed(entrant.run, names)), None):
            group.append(name)
        else:
            groups.append([name])
    return {names[0] + (f" ({len(names)} seeds)" if len(names) > 1 else ""): names for names in groups}


def _only_seeds_differ(first: Run, second: Run) -> bool:
    """A user's class or file of weights can change under the same recipe, so their content must be the same too."""
    ours, theirs = first.design, second.design
    is_same = (ours.recipe, ours.sources) == (theirs.recipe, theirs.sources)
    return is_same and (ours.seed, ours.training_seed) != (theirs.seed, theirs.training_seed)


def differences(entrants: Mapping[str, Entrant]) -> list[Table]:
    """A table of the settings in which the runs differ, if there are several runs."""
    runs = {name: _settings(entrant.run) for name, entrant in entrants.items() if entrant.run}
    keys = dict.fromkeys(key for settings in runs.values() for key in settings)
    rows = [[key, *(settings.get(key, "–") for settings in runs.values())] for key in keys]
    # Of a network that only some runs have, the backbone says enough.
    shown = [row for row in rows if len(set(row[1:]) - {"–"}) > 1 or ("–" in row and row[0].endswith(_ENOUGH))]
    return (
        [Table("How the runs differ", ["Setting", *runs], shown, "" if shown else "They do not.")]
        if len(runs) > 1
        else []
    )


_ENOUGH = (".backbone", ".splitter", ".deploy")


def _settings(run: Run) -> dict[str, str]:
    def flat(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
        for key, value in table.items():
            if isinstance(value, dict):
                yield from flat(value, f"{prefix}{key}.")
            elif value is not None or key not in ("student", "fusion", "two_stage"):
                yield prefix + key, str(value).lower() if isinstance(value, bool | None) else str(value)

    design = run.design
    contents = {f"content of {Path(name).name}": digest[:8] for name, digest in design.sources.items()}
    recipe = design.recipe.model_dump(exclude={"description", "credit", "teacher"})
    return dict(flat(recipe | contents | {"seed": design.seed, "training_seed": design.training_seed}))


def milliseconds_a_cell(run: Run) -> float | None:
    """The time that a run's model takes on its own decoded images, or None if they have moved."""
    model = load_model(run.finished(run.model))
    rows = np.random.default_rng(0).permutation(len(run.labels))[: _TIMED_IMAGES if model.is_small else 16]
    try:
        images = [image for image in run.dataset.subset(rows).map(lambda image: image) if isinstance(image, np.ndarray)]
    except DataError:
        return None
    if not images:
        return None
    model.predict(images)
    started, cells = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - started) < _TIMED_SECONDS and cells < 8 * len(images):
        cells += len(model.predict(images))
    return 1000 * elapsed / cells
