"""`train`: from labelled images to a cross-validated report and a deployable model."""

import shutil
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from spermorph.data.dataset import open_dataset
from spermorph.errors import RunError, SpermorphError
from spermorph.evaluation.evaluate import evaluate_run
from spermorph.evaluation.report import METRICS
from spermorph.files import PathLike, locked, read_json, remove_partials, require_vacant
from spermorph.recipes.load import load_recipe
from spermorph.recipes.members import STUDENT
from spermorph.runs import RECORD, Design, Run
from spermorph.training import cost, dispatch, hardware
from spermorph.training.design import design_run
from spermorph.training.dispatch import Task
from spermorph.training.export import export_split
from spermorph.training.lookout import fit_lookout
from spermorph.training.networks import Classifier
from spermorph.training.pixels import cut_all


def train(
    data: PathLike,
    out: PathLike,
    recipe: PathLike = "quick",
    folds: int = 5,
    overrides: Mapping[str, Any] | None = None,
    seed: int = 0,
    device: str = "auto",
    cluster: str | None = None,
    quiet: bool = False,
) -> Any:
    """Cross-validate a recipe, and leave a report, metrics and a model in the folder `out`. Returns the metrics.

    Called again with the same arguments, it resumes what is unfinished, or does nothing.
    """
    console = Console(stderr=True, quiet=quiet, markup=False, highlight=False, soft_wrap=True)
    path, chosen = Path(out), load_recipe(recipe, overrides)
    if not (path / RECORD).exists():
        require_vacant(path)
    if not cluster:
        hardware.devices(device)
    dataset = open_dataset(data)
    if path.resolve().is_relative_to(dataset.source):
        raise RunError(f"{out} lies inside the data, where its pictures would be read as a class. Choose another --out.")
    run = Run(path, design_run(dataset, chosen, folds, seed))
    with locked(path), ExitStack() as stack:
        if (path / RECORD).exists() and _has_work(run):
            _require_same(Run.open(path).design, run.design, path)
            if (path / METRICS).exists() and run.model.exists():
                console.print(f"{path} is finished and unchanged.")
                return read_json(path / METRICS)
        else:
            shutil.rmtree(run.views, ignore_errors=True)
        client = stack.enter_context(dispatch.connected(cluster)) if cluster else None
        remove_partials(path)
        run.save()
        for note in run.dataset.notes:
            console.print(note)
        _work(run, device, client, console)
        console.print("Exporting the model and writing the report.")
        for split in run.design.splits:
            if not run.step(split, "strangeness").exists():
                fit_lookout(run, split)
        if not run.model.exists():
            export_split(run, run.split(), run.model, run.views)
        shutil.rmtree(run.views)
        return evaluate_run(run)


def _has_work(run: Run) -> bool:
    return any(not path.name.startswith(".") for path in (run.path / "jobs").glob("*"))


def _require_same(stored: Design, asked: Design, path: Path) -> None:
    aspects = {
        "other data": lambda design: (design.hashes, design.dataset.items),
        "another seed": lambda design: design.seed,
        "other folds": lambda design: design.folds_hash(),
        "other settings": lambda design: (design.recipe, design.jobs),
    }
    for difference, aspect in aspects.items():
        if aspect(stored) != aspect(asked):  # type: ignore[no-untyped-call]
            raise RunError(
                f"{path} holds a run with {difference}, and is left as it is. "
                "Give --out a new folder beside it; jobs that are the same will be shared."
            )


def _work(run: Run, device: str, client: Any, console: Console) -> None:
    teacher = [Path(run.recipe.teacher)] if run.recipe.teacher else []
    run.adopt_jobs([*run.path.resolve().parent.iterdir(), *teacher])
    jobs = {run.job(split, name): (split, member) for split in run.design.splits for name, member in run.members.items()}
    pending = [job for folder, job in jobs.items() if not folder.exists()]
    console.print(
        f"{run.recipe.name}: {len(run.labels):,} {'synthetic ' * run.dataset.synthetic}images, {len(run.classes)} "
        f"classes, {len(jobs)} jobs, of which {len(jobs) - len(pending)} are already done."
    )
    if pending and not client:
        for warning in cost.forecast(run, pending, hardware.devices(device)):
            console.print(warning)
        # Weights that cannot be had should stop the run now, and not hours in.
        for settings in {(m.settings.backbone, m.settings.weights): m.settings for _, m in pending}.values():
            Classifier(settings, 2)
    cut_all(run.dataset, run.design.hashes, {view for m in run.members.values() for view in m.settings.views}, run.views)
    work = {Task(split.name, member.name): cost.operations(run, split, member) for split, member in pending}
    networks = sorted(work, key=lambda task: -work[task])
    fusing = [Task(s.name) for s in run.design.splits if run.recipe.fusion and not run.step(s, "classifiers").exists()]
    work |= dict.fromkeys(fusing, sum(work.values()) / max(len(work), 1) or 1.0)
    stages = [[t for t in networks if t.member != STUDENT], fusing, [t for t in networks if t.member == STUDENT]]
    columns = TextColumn("Training"), BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), TextColumn("left")
    with Progress(*columns, console=console, transient=True, speed_estimate_period=300, disable=not console.is_terminal) as bar:
        shown, done = bar.add_task("", total=sum(work.values())), dict.fromkeys(work, 0.0)

        def progress(task: Task, share: float) -> None:
            done[task] = share * work[task]
            bar.update(shown, completed=sum(done.values()))

        stage = dispatch.on_cluster(run, client, device) if client else dispatch.locally(run, hardware.devices(device), progress)
        for tasks in stages:
            failures = []
            for task, error in stage(tasks):
                progress(task, 1)
                failures += [(task, error)] if error else []
                console.print(f"{sum(done.values()) / sum(work.values()):4.0%}  {'failed' if error else 'done'}: {task}")
            _require_none(failures)


def _require_none(failures: Sequence[tuple[Task, BaseException]]) -> None:
    if failures:
        task, error = failures[0]
        cause = str(error) if isinstance(error, SpermorphError) else f"{type(error).__name__}: {error}"
        raise RunError(
            f"{len(failures)} of the jobs failed, the first ({task}) with: {cause.splitlines()[0]}\n"
            "The finished jobs are kept. Mend the cause and run the same command again."
        ) from error
