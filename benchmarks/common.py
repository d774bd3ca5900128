"""Timing a process, and the inputs that several benchmarks share. They need Linux or macOS."""

import os
import shutil
import subprocess
import sys
import time
import zipfile
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

from real import DATA

import spermorph


def measured(*command):
    """A command's seconds from start to exit, and its peak memory in MB."""
    # A child's peak starts at its parent's size, so a small process stands between.
    between = (
        "import resource, subprocess, sys, time; started = time.perf_counter(); "
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True); "
        "print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    done = subprocess.run([sys.executable, "-c", between, *map(str, command)], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    seconds, peak = map(float, done.stdout.split())
    return seconds, peak / (2**20 if sys.platform == "darwin" else 2**10)


def seconds_of(work, *arguments, **options):
    started = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - started


def smids_folder(scratch):
    if not (scratch / "smids").exists():
        with zipfile.ZipFile(DATA / "SMIDS.zip") as archive:
            archive.extractall(scratch / "smids")
    return scratch / "smids"


def real_crops(scratch, count):
    """A folder of SMIDS's files, repeated as often as it takes."""
    folder = scratch / f"crops-{count}"
    if not folder.exists():
        folder.mkdir(parents=True)
        files = sorted(smids_folder(scratch).rglob("*.bmp"), key=lambda path: path.name[::-1])
        for index, file in enumerate(islice(cycle(files), count)):
            os.link(file, folder / f"{index:06}.bmp")
    return folder


def synthetic(scratch, cells=0, fields=0):
    folder = scratch / f"synthetic-{cells}-{fields}"
    if not folder.exists():
        spermorph.synth(folder, cells, fields, seed=11)
    return folder


def trained_folds(data, out, recipe, folds=5, overrides=None, seed=0):
    """A run with the jobs that `train` scores, and without the deployed fit, the export and the report."""
    from rich.console import Console

    from spermorph.data.dataset import open_dataset
    from spermorph.recipes.load import load_recipe
    from spermorph.runs import Run
    from spermorph.training.design import design_run
    from spermorph.training.stages import finish_jobs

    design = design_run(open_dataset(data), load_recipe(recipe, overrides), folds, seed)
    # Beside any run of `train` under this name, so that the two share their jobs.
    run = Run(
        out.with_name(f"{out.name}-folds"), replace(design, splits=tuple(s for s in design.splits if len(s.test)))
    )
    run.save()
    finish_jobs(run, "auto", None, Console(quiet=True))
    return run


def vacant(path):
    shutil.rmtree(path, ignore_errors=True)
    return path


def run_sections(sections):
    """The command line is a scratch folder, then the sections to run. With none named, all run."""
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(sections):
        sys.exit(f"Give a scratch folder, then any of: {' '.join(sections)}")
    scratch = Path(sys.argv[1]).resolve()
    scratch.mkdir(parents=True, exist_ok=True)
    sys.stdout.reconfigure(line_buffering=True)
    for name in sys.argv[2:] or sections:
        sections[name](scratch)
