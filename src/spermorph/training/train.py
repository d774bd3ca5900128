"""`train`: from labelled images to a cross-validated report and a deployable model."""

import shutil
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from rich.console import Console

from spermorph.data.dataset import Data, open_dataset
from spermorph.errors import RunError
from spermorph.evaluation.evaluate import evaluate_run
from spermorph.evaluation.fold_table import write_folds
from spermorph.evaluation.paper import listed_files
from spermorph.evaluation.report import METRICS
from spermorph.files import PathLike, as_path, locked, read_json, remove_partials, require_vacant
from spermorph.recipes.load import load_recipe
from spermorph.runs import RECORD, Design, Run
from spermorph.training import dispatch, hardware
from spermorph.training.design import design_run
from spermorph.training.export import export_split
from spermorph.training.familiarity import fit_split_familiarity
from spermorph.training.stages import finish_jobs


def train(
    data: Data,
    out: PathLike,
    recipe: PathLike = "quick",
    folds: int = 5,
    overrides: Mapping[str, Any] | None = None,
    seed: int = 0,
    device: str = "auto",
    cluster: str | None = None,
    quiet: bool = False,
    training_seed: int | None = None,
) -> Any:
    """Cross-validate a recipe, and leave a report, metrics and a model in the folder `out`. Returns the metrics.

    Called again with the same arguments, it resumes what is unfinished, or does nothing.

    Args:
        data: Class folders, a zip of them, a CSV, a pandas DataFrame with a CSV's columns, or the name `smids`.
        out: The run's folder. Runs with the same parent folder share the jobs that are equal.
        recipe: A built-in recipe's name, a TOML file, or a run whose recipe is to be used again.
        folds: How many folds to make. 1 makes a single split, and folds that come with the data are kept.
        overrides: Keys of the recipe to change, such as `{"epochs": 20}`.
        seed: Fixes the folds, and the networks' random draws unless `training_seed` is given.
        device: `auto`, `cpu`, `cuda` for all GPUs, `cuda:N` or `mps`.
        cluster: The address of a Dask scheduler, whose workers then do the jobs.
        quiet: Whether to print nothing.
        training_seed: Fixes the networks' draws alone, so that several runs can share one set of folds.
    """
    console = Console(stderr=True, quiet=quiet, markup=False, highlight=False, soft_wrap=True)
    path, chosen = as_path(out, "output"), load_recipe(recipe, overrides)
    if not (path / RECORD).exists():
        require_vacant(path)
    if not cluster:
        hardware.devices(device)
    dataset = open_dataset(data)
    if path.resolve().is_relative_to(dataset.source):
        raise RunError(
            f"{out} lies inside the data, where its pictures would be read as a class. Choose another --out."
        )
    run = Run(path, design_run(dataset, chosen, folds, seed, training_seed))
    with locked(path), ExitStack() as stack:
        if (path / RECORD).exists() and _has_work(run):
            _require_same(Run.open(path).design, run.design, path)
            if (path / METRICS).exists() and run.model.exists():
                console.print(f"{path} is finished and unchanged.")
                if listed_files(path):
                    return read_json(path / METRICS)
                # The report of an earlier release lacks the baseline and the files for a paper.
                return evaluate_run(run)
        else:
            shutil.rmtree(run.views, ignore_errors=True)
            run.measurements.unlink(missing_ok=True)
        client = stack.enter_context(dispatch.connected(cluster)) if cluster else None
        remove_partials(path)
        run.save()
        write_folds(run)  # Now, so that another method can train on the folds meanwhile.
        for note in run.dataset.notes:
            console.print(note)
        finish_jobs(run, device, client, console)
        console.print("Exporting the model and writing the report.")
        for one in (*run.by_stain.values(), run):
            _export(one)
        shutil.rmtree(run.views)
        return evaluate_run(run)


def _export(run: Run) -> None:
    for split in run.design.splits:
        if not run.step(split, "strangeness").exists():
            fit_split_familiarity(run, split)
    if not run.model.exists():
        export_split(run, run.split(), run.model, run.views)


def _has_work(run: Run) -> bool:
    return any(not path.name.startswith(".") for path in (run.path / "jobs").glob("*"))


def _require_same(stored: Design, asked: Design, path: Path) -> None:
    aspects = {
        "other data": lambda design: (design.hashes, design.dataset.items),
        "another seed": lambda design: (design.seed, design.training_seed),
        "other folds": lambda design: design.folds_hash(),
        "other settings": lambda design: (design.recipe, design.jobs),
    }
    for difference, aspect in aspects.items():
        if aspect(stored) != aspect(asked):  # type: ignore[no-untyped-call]
            raise RunError(
                f"{path} holds a run with {difference}, and is left as it is. "
                "Give --out a new folder beside it; jobs that are the same will be shared."
                + (f" To go on with its own settings, give --recipe {path}." if stored.recipe != asked.recipe else "")
            )
