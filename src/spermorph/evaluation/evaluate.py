"""`evaluate`: a run from its stored outputs, or a model on data that it has not met."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from spermorph.data.dataset import Data, open_dataset
from spermorph.data.folds import link_groups
from spermorph.errors import DataError, SpermorphError
from spermorph.evaluation import fusion, methods_text, metrics, plots, tables, two_stage
from spermorph.evaluation.external import common_scheme
from spermorph.evaluation.fold_table import write_folds
from spermorph.evaluation.published import beside_published
from spermorph.evaluation.report import Evaluation, Section, write_report
from spermorph.evaluation.results import Results, every_combination, joined, pooled
from spermorph.files import PathLike, as_path, locked, require_outside_runs, value_hash
from spermorph.inference.model import Model, load_model
from spermorph.inference.predict_dataset import predict_dataset
from spermorph.page import Table
from spermorph.recipes.members import STUDENT
from spermorph.runs import Run

TEACHERS = "teachers"
STAINS_STUDENTS = "a student for each stain"


def evaluate(source: "PathLike | Model", data: Data | None = None, out: PathLike | None = None) -> dict[str, Any]:
    """Rebuild a run's report, or test a model on other labelled images. Returns the metrics.

    Args:
        source: A run's folder or, with `data`, a model.
        data: Labelled images, in any form that `train` takes. If they have a test part, only that is scored.
        out: The folder for the report on a model.
    """
    if data is None and out is None and not isinstance(source, Model):
        run = Run.open(source)
        with locked(run.path):
            return evaluate_run(run)
    if data is None or out is None:
        raise SpermorphError("Give a run alone, or a model with both data and --out.")
    return _evaluate_model(load_model(source), data, as_path(out, "output"))


def evaluate_run(run: Run) -> dict[str, Any]:
    recipe, deployed, offered = run.recipe, pooled(run), every_combination(run)
    taught = {STUDENT: deployed, TEACHERS: pooled(run, run.teachers)} if recipe.student else {}
    own_students = {stain: pooled(of_stain) for stain, of_stain in run.by_stain.items()}
    if own_students:
        taught[STAINS_STUDENTS] = joined(list(own_students.values()))
    sections: list[Section] = [*beside_published(deployed, offered, taught.get(STAINS_STUDENTS))]
    if taught:
        note = "A fold's student learns from that fold's teachers alone."
        sections.append(tables.scores("The student and its teachers", taught, note))
    if own_students:
        sections.append(_stains_table(deployed, own_students))
    histories = {name: [run.record(split, name)["history"] for split in run.folds] for name in run.members}
    sections += [
        *_method_sections(run, offered),
        methods_text.networks_table(run),
        plots.learning(histories, "loss", "Training loss"),
        plots.learning(histories, "tune_accuracy", "Tuning accuracy"),
    ]
    facts = {
        "recipe": recipe.name,
        "combination": run.deployed(run.split())[0],
        "seed": run.design.seed,
        "training_seed": run.design.training_seed,
        "notes": list(run.dataset.notes),
        "unreadable": run.design.unreadable,
        "combinations": {
            name: {"accuracy": float(results.right.mean()), "macro_f1": metrics.macro_f1(results)}
            for name, results in (offered | taught).items()
        },
    }
    evaluation = Evaluation(
        title=f"{recipe.name} on {run.dataset.source.name}",
        methods=methods_text.of_run(run),
        results=deployed,
        novelty=np.concatenate([run.arrays(split, "strangeness")["test"] for split in run.folds]),
        review_below=recipe.review_below,
        hashes=run.design.hashes,
        facts=facts,
        sections=sections,
        class_title="Classes" + (" (Table 6)" if recipe.two_stage else ""),
    )
    write_folds(run)
    return write_report(run.path, evaluation)


def _method_sections(run: Run, offered: Mapping[str, Results]) -> list[Section]:
    if run.recipe.two_stage:
        return two_stage.sections(run, run.recipe.two_stage, offered)
    if run.recipe.fusion:
        return fusion.sections(run, run.recipe.fusion, offered)
    return [tables.scores("Members", offered)] if len(offered) > 1 else []


def _stains_table(deployed: Results, own_students: Mapping[str, Results]) -> Table:
    rows: dict[str, Results] = {}
    for stain, own in own_students.items():
        rows |= {f"{stain}: its own student": own, f"{stain}: the student of all": deployed[deployed.stains == stain]}
    return tables.scores("A student for each stain", rows, "Their models are in the run's folder stain-models.")


def _evaluate_model(model: Model, data: Data, out: Path) -> dict[str, Any]:
    require_outside_runs(out)
    dataset = open_dataset(data)
    notes = list(dataset.notes)
    if held_out := [row for row, item in enumerate(dataset.items) if item.fold == "test"]:
        dataset = dataset.subset(held_out)
        notes.append("Only the data's test part is scored.")
    common = common_scheme(model.scheme, dataset)
    seen = predict_dataset(model, dataset)
    items, decision = seen.dataset.items, seen.answers.decision
    notes += common.notes
    if value_hash(seen.hashes) == model.manifest.data.hash:
        notes.append(
            "These are the very images that the model was trained on, so the scores say nothing about new ones."
        )
    if model.manifest.data.synthetic:
        notes.append("The model was trained on synthetic cells.")
    scored = np.array([not item.tied for item in items])
    if not scored.any():
        raise DataError("The annotators are tied on every image, so there is nothing to score. Add their votes.")
    results = Results(
        seen.dataset,
        common.scheme,
        np.arange(len(items)),
        common.truth(seen.dataset),
        *common.answers(model.scheme, decision),
        np.full(len(items), "all"),
        link_groups([item.patient for item in items], seen.hashes),
        decision.rounds,
        "paper" if model.manifest.scores.get("protocol") == "paper" else "external",
    )
    evaluation = Evaluation(
        title=f"{model.manifest.identity} on {dataset.source.name}",
        methods=methods_text.of_model(model.manifest, seen.dataset),
        results=results[scored],
        novelty=seen.answers.novelty[scored],
        review_below=model.manifest.review_below,
        hashes=seen.hashes,
        facts={"model": model.manifest.identity, "notes": notes, "unreadable": seen.failures},
    )
    return write_report(out, evaluation)
