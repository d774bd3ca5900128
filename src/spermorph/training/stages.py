"""A run's unfinished jobs in their order: the members, then the feature classifiers, then the students."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from spermorph.data.folds import Split
from spermorph.errors import RunError, SpermorphError
from spermorph.recipes.members import Member
from spermorph.runs import Run
from spermorph.training import cost, dispatch, hardware
from spermorph.training.dispatch import Task
from spermorph.training.measured import measure_all
from spermorph.training.networks import Classifier
from spermorph.training.pixels import cut_all


def finish_jobs(run: Run, device: str, client: Any, console: Console) -> None:
    """`client` is a Dask client, or None for this machine."""
    pending = _pending(run, console)
    if pending and not client:
        for warning in cost.forecast(run, pending, hardware.devices(device)):
            console.print(warning)
        # Weights that cannot be had should stop the run now, and not hours in.
        for settings in {(m.settings.backbone, m.settings.weights): m.settings for _, m in pending}.values():
            Classifier(settings, 2)
    cut_all(run.dataset, run.design.hashes, run.wanted_views, run.views)
    if run.recipe.measurements and not run.measurements.exists():
        console.print("Measuring each cell with the finder.")
        measure_all(run)
    work = {Task(split.name, member.name): cost.operations(run, split, member) for split, member in pending}
    networks = sorted(work, key=lambda task: -work[task])
    fusing = [Task(s.name) for s in run.design.splits if run.classifiers and not run.step(s, "classifiers").exists()]
    work |= dict.fromkeys(fusing, sum(work.values()) / max(len(work), 1) or 1.0)
    students = [task for task in networks if run.members[task.member].is_student]
    stages = [[task for task in networks if task not in students], fusing, students]
    columns = TextColumn("Training"), BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), TextColumn("left")
    hidden = not console.is_terminal
    with Progress(*columns, console=console, transient=True, speed_estimate_period=300, disable=hidden) as bar:
        shown, done = bar.add_task("", total=sum(work.values())), dict.fromkeys(work, 0.0)

        def progress(task: Task, share: float) -> None:
            done[task] = share * work[task]
            bar.update(shown, completed=sum(done.values()))

        if client:
            stage = dispatch.on_cluster(run, client, device)
        else:
            stage = dispatch.locally(run, hardware.devices(device), progress)
        for tasks in stages:
            failures = []
            for task, error in stage(tasks):
                progress(task, 1)
                failures += [(task, error)] if error else []
                share = sum(done.values()) / sum(work.values())
                console.print(f"{share:4.0%}  {'failed' if error else 'done'}: {task}")
            _require_none(failures)


def _pending(run: Run, console: Console) -> list[tuple[Split, Member]]:
    """The jobs that neither this run, its teacher nor a run beside it has finished."""
    teacher = [Path(run.recipe.teacher)] if run.recipe.teacher else []
    run.adopt_jobs([*run.path.resolve().parent.iterdir(), *teacher])
    jobs = {run.job(s, name): (s, member) for s in run.design.splits for name, member in run.members.items()}
    pending = [job for folder, job in jobs.items() if not folder.exists()]
    kinds = f"labels ({', '.join(run.classes)})" if run.scheme.several else "classes"
    console.print(
        f"{run.recipe.name}: {len(run.labels):,} {'synthetic ' * run.dataset.synthetic}images, {len(run.classes)} "
        f"{kinds}, {len(jobs)} jobs, of which {len(jobs) - len(pending)} are already done."
    )
    return pending


def _require_none(failures: Sequence[tuple[Task, BaseException]]) -> None:
    if failures:
        task, error = failures[0]
        cause = str(error) if isinstance(error, SpermorphError) else f"{type(error).__name__}: {error}"
        raise RunError(
            f"{len(failures)} of the jobs failed, the first ({task}) with: {cause.splitlines()[0]}\n"
            "The finished jobs are kept. Mend the cause and run the same command again."
        ) from error
