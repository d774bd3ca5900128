"""`evaluate`: a run from its stored outputs, or a model on data that it has not met."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from spermorph import taxonomy
from spermorph.data.dataset import open_dataset
from spermorph.data.folds import link_groups
from spermorph.ensemble.calibration import Indices
from spermorph.errors import DataError, SpermorphError
from spermorph.evaluation import fusion, metrics, plots, tables, two_stage
from spermorph.evaluation.published import beside_published
from spermorph.evaluation.report import write_report
from spermorph.evaluation.results import Results, every_combination, pooled
from spermorph.files import PathLike, locked, require_outside_runs, value_hash
from spermorph.inference.model import Model, load_model
from spermorph.inference.predict_dataset import predict_dataset
from spermorph.page import Picture, Table
from spermorph.recipes.members import STUDENT
from spermorph.runs import Run

TEACHERS = "teachers"


def evaluate(source: "PathLike | Model", data: PathLike | None = None, out: PathLike | None = None) -> dict[str, Any]:
    """Rebuild a run's report, or with `data` test a model on it and write the report to `out`. Returns the metrics."""
    if data is None and out is None and not isinstance(source, Model):
        run = Run.open(source)
        with locked(run.path):
            return evaluate_run(run)
    if data is None or out is None:
        raise SpermorphError("Give a run alone, or a model with both data and --out.")
    return _evaluate_model(load_model(source), data, Path(out))


def evaluate_run(run: Run) -> dict[str, Any]:
    recipe, deployed, offered = run.recipe, pooled(run), every_combination(run)
    sections: list[Table | Picture] = [*beside_published(deployed, offered)]
    if recipe.student:
        pair = {STUDENT: deployed, TEACHERS: pooled(run, lambda split: run.offered(split)[run.choice(split)])}
        sections.append(
            tables.scores(
                "The student and its teachers", pair, "A fold's student learns from that fold's teachers alone."
            )
        )
    if recipe.two_stage:
        sections += two_stage.sections(run, recipe.two_stage, offered)
    elif recipe.fusion:
        sections += fusion.sections(run, recipe.fusion, offered)
    elif len(offered) > 1:
        sections.append(tables.scores("Members", offered))
    histories = {name: [run.record(split, name)["history"] for split in run.folds] for name in run.members}
    sections += [
        plots.learning(histories, "loss", "Training loss"),
        plots.learning(histories, "tune_accuracy", "Tuning accuracy"),
    ]
    facts = {
        "recipe": recipe.name,
        "combination": run.deployed(run.split())[0],
        "seed": run.design.seed,
        "notes": list(run.dataset.notes),
        "unreadable": run.design.unreadable,
        "combinations": {
            name: {
                "accuracy": float(results.right.mean()),
                "macro_f1": float(metrics.macro_f1(metrics.matrix_of(results))),
            }
            for name, results in (offered | (pair if recipe.student else {})).items()
        },
    }
    novelty = np.concatenate([run.arrays(split, "strangeness")["test"] for split in run.folds])
    title, class_title = (
        f"{recipe.name} on {run.dataset.source.name}",
        "Classes" + " (Table 6)" * bool(recipe.two_stage),
    )
    return write_report(
        run.path, title, deployed, novelty, recipe.review_below, run.design.hashes, facts, sections, class_title
    )


def _evaluate_model(model: Model, data: PathLike, out: Path) -> dict[str, Any]:
    require_outside_runs(out)
    dataset = open_dataset(data)
    notes = list(dataset.notes)
    if held_out := [row for row, item in enumerate(dataset.items) if item.fold == "test"]:
        dataset = dataset.subset(held_out)
        notes.append("Only the data's test part is scored.")
    classes, of_model, of_data = _common_classes(model.classes, dataset.classes)
    if len(set(of_model.tolist())) < len(model.classes) or not set(dataset.classes) <= set(classes):
        notes.append("The model and the data name defects differently, so all defects count as Abnormal.")
    seen = predict_dataset(model, dataset)
    items = seen.dataset.items
    if value_hash(seen.hashes) == model.manifest.data.hash:
        notes.append(
            "These are the very images that the model was trained on, so the scores say nothing about new ones."
        )
    probabilities = seen.answers.decision.probabilities @ np.eye(len(classes))[of_model]
    results = Results(
        seen.dataset,
        classes,
        np.arange(len(items)),
        np.array([of_data[item.label] for item in items], np.intp),
        of_model[seen.answers.decision.labels],
        probabilities,
        np.full(len(items), "all"),
        link_groups([item.patient for item in items], seen.hashes),
        seen.answers.decision.rounds,
        "paper" if model.manifest.scores.get("protocol") == "paper" else "external",
    )
    if model.manifest.data.synthetic:
        notes.append("The model was trained on synthetic cells.")
    facts = {"model": model.manifest.identity, "notes": notes, "unreadable": seen.failures}
    title = f"{model.manifest.identity} on {dataset.source.name}"
    return write_report(out, title, results, seen.answers.novelty, model.manifest.review_below, seen.hashes, facts)


def _common_classes(model: Sequence[str], data: Sequence[str]) -> tuple[tuple[str, ...], Indices, dict[str, int]]:
    """The classes to score in, each model class's place among them, and each data class's."""
    unknown = [name for name in data if name not in model]
    coarse = bool(unknown) and (taxonomy.ABNORMAL in model or taxonomy.ABNORMAL in unknown)

    def common(name: str) -> str:
        return taxonomy.ABNORMAL if coarse and name in taxonomy.REGION_OF else name

    if not set(map(common, model)) & set(map(common, data)):
        raise DataError(
            f"The data's classes ({', '.join(data)}) are none of the model's ({', '.join(model)}). Rename them."
        )
    classes = taxonomy.ordered(map(common, [*model, *data]))
    return (
        classes,
        np.array([classes.index(common(name)) for name in model]),
        {n: classes.index(common(n)) for n in data},
    )
