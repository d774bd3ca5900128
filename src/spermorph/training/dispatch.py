"""Running a stage of independent tasks on this machine's devices or on a Dask cluster."""

import getpass
import queue
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import Any

import filelock
import torch

from spermorph.errors import RunError, SpermorphError
from spermorph.parallel import cores
from spermorph.runs import RECORD, Run
from spermorph.training import cost, hardware
from spermorph.training.features import fit_classifiers
from spermorph.training.jobs import train_member

_TRY_SECONDS = 0.2


@dataclass(frozen=True)
class Task:
    """A member's job on a split or, with no member, the split's feature classifiers."""

    split: str
    member: str = ""

    def __str__(self) -> str:
        return f"{self.member or 'feature classifiers'}, fold {self.split}"


Progress = Callable[[Task, float], None]
Outcomes = Iterator[tuple[Task, BaseException | None]]
Stage = Callable[[Sequence[Task]], Outcomes]


@contextmanager
def _on_card(device: torch.device) -> Iterator[None]:
    with torch.cuda.device(device), hardware.without_tf32():
        yield


def perform(run: Run, task: Task, device: torch.device, tick: Callable[[float], None]) -> None:
    hardware.keep_freed_memory()
    with cpu_threads(run), _on_card(device) if device.type == "cuda" else nullcontext():
        split = run.split(task.split)
        if task.member:
            train_member(run, split, run.members[task.member], device, tick)
        else:
            fit_classifiers(run, split)


@contextmanager
def cpu_threads(run: Run) -> Iterator[None]:
    """Give the calling thread its share of the cores."""
    before = torch.get_num_threads()
    torch.set_num_threads(max(1, cores() // cost.cpu_lanes(run)))
    try:
        yield
    finally:
        torch.set_num_threads(before)


def locally(run: Run, devices: Sequence[torch.device], progress: Progress) -> Stage:
    """A thread per GPU or CPU lane. PyTorch releases the interpreter while it computes, and a kill leaves no orphan."""
    free: queue.SimpleQueue[torch.device] = queue.SimpleQueue()
    for device in devices if devices[0].type != "cpu" else [devices[0]] * cost.cpu_lanes(run):
        free.put(device)
    lanes, stopped = free.qsize(), threading.Event()

    def work(task: Task) -> None:
        def tick(done: float) -> None:
            if stopped.is_set():
                raise KeyboardInterrupt
            progress(task, done)

        device = free.get()
        try:
            tick(0)
            perform(run, task, device, tick)
        finally:
            free.put(device)

    def stage(tasks: Sequence[Task]) -> Outcomes:
        with ThreadPoolExecutor(lanes) as pool:
            futures = {pool.submit(work, task): task for task in tasks}
            try:
                yield from ((futures[future], future.exception()) for future in as_completed(futures))
            except BaseException:
                stopped.set()
                raise

    return stage


def _on_worker(path: Path, task: Task, device: str) -> None:
    if not (path / RECORD).is_file():
        raise RunError(f"a worker cannot see {path}. Put the run on storage that all workers share.")
    with _claimed(hardware.devices(device)) as free:
        perform(Run.open(path), task, free, lambda done: None)


@contextmanager
def _claimed(devices: Sequence[torch.device]) -> Iterator[torch.device]:
    """A GPU that no other worker on this node is using. If all are, it waits for one."""
    if devices[0].type != "cuda":
        yield devices[0]
        return
    # By the card's own id, since a scheduler that hands out cards calls each worker's `cuda:0`.
    names = {device: f"spermorph-{getpass.getuser()}-{hardware.card_id(device)}.lock" for device in devices}
    for device in cycle(devices):
        try:
            held = filelock.FileLock(Path(tempfile.gettempdir()) / names[device]).acquire(_TRY_SECONDS)
        except filelock.Timeout:
            continue
        with held:
            yield device
        return


@contextmanager
def connected(address: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ModuleNotFoundError:
        raise SpermorphError('--cluster needs the extra "cluster". In a clone, run: pip install ".[cluster]"') from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError):
        raise RunError(f"No Dask scheduler answers at {address}. Start one, or check the address.") from None
    with client:
        yield client


def on_cluster(run: Run, client: Any, device: str) -> Stage:
    """Dask gives a dead worker's task to another, which resumes from the job's checkpoint."""
    from distributed import as_completed as as_finished

    def stage(tasks: Sequence[Task]) -> Outcomes:
        futures = {client.submit(_on_worker, run.path.resolve(), task, device, pure=False): task for task in tasks}
        for future in as_finished(futures, loop=client.loop):
            cancelled = future.status == "cancelled"
            yield futures[future], RunError("the cluster cancelled it") if cancelled else future.exception()

    return stage
