"""Commands that are killed, or that run out of disk, lose nothing and are completed by running them again."""

import json
import random
import shutil
import subprocess
import sys
import time

import pytest
from support import COMMAND, cli, rows, smear

import spermorph

pytestmark = pytest.mark.skipif(
    sys.platform == "win32", reason="the size limit that stands in for a full disk is POSIX"
)

KILLS = 5


def with_full_disk(arguments, free_bytes):
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({free_bytes},) * 2); "
    code = limit + "from spermorph.cli.app import main; main()"
    done = subprocess.run([sys.executable, "-B", "-c", code, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 2 and "Traceback" not in done.stderr, done.stderr


def killed(arguments, longest, check, started=lambda: True):
    """Kill the command at random moments after `started`, and `check` what each kill leaves."""
    rng = random.Random(0)
    for _ in range(KILLS):
        with subprocess.Popen([*COMMAND, *map(str, arguments)], stderr=subprocess.DEVNULL) as process:
            while not started() and process.poll() is None:
                time.sleep(0.01)
            time.sleep(rng.uniform(0, longest))
            process.kill()
        check()


def timed(*arguments):
    started = time.monotonic()
    assert cli(*arguments).returncode == 0
    return time.monotonic() - started


def test_train(run, crops, tiny_recipe, tmp_path):
    out = tmp_path / "run"
    arguments = ["train", crops, "--out", out, "--recipe", tiny_recipe, "--folds", 2, "--device", "cpu"]
    with_full_disk(arguments, 500_000)
    finished, stamp = {}, [(out / "run.json").stat().st_mtime_ns]

    def check():
        now = {path: path.stat().st_mtime_ns for path in out.glob("jobs/[!.]*/*")}
        assert finished.items() <= now.items()
        finished.update(now)
        stamp[0] = (out / "run.json").stat().st_mtime_ns
        if (out / "model").exists():
            spermorph.load_model(out)

    killed(arguments, 3, check, lambda: (out / "run.json").stat().st_mtime_ns != stamp[0])
    assert cli(*arguments).returncode == 0
    assert (out / "predictions.csv").read_bytes() == (run / "predictions.csv").read_bytes()
    assert not list(out.rglob("*.partial"))


def test_predict(crops, tmp_path):
    arguments = ["predict", crops, crops, crops, "--out", tmp_path / "cells.csv"]
    seconds = timed(*arguments)
    whole = (tmp_path / "cells.csv").read_bytes()

    def check():
        assert (tmp_path / "cells.csv").read_bytes() == whole

    with_full_disk(arguments, 5000)
    killed(arguments, seconds, check)
    assert cli(*arguments).returncode == 0
    check()


def test_analyze(sample, tmp_path):
    photos = smear(tmp_path / "photos", range(24))
    shutil.copytree(sample.path, tmp_path / "unbroken")
    seconds = timed("analyze", photos, "--out", tmp_path / "unbroken")
    sample.review(1, "ShortTail")
    arguments, fields = ["analyze", photos, "--out", sample.path], [4]

    def check():
        now = sample.summary()
        assert now["cells_reviewed"] == 1 and now["fields"] >= fields[-1]
        assert now["fields"] in (4, 24) or now["unfinished"]
        assert json.loads((sample.path / "report.json").read_bytes())["fields"] in (4, 24)
        fields.append(now["fields"])

    with_full_disk(arguments, (sample.path / "sample.sqlite").stat().st_size + 100_000)
    check()
    killed(arguments, 0.7 * seconds, check)
    assert cli(*arguments).returncode == 0
    check()
    ours, unbroken = (
        [(c["field"], c["x"], c["rank"]) for c in rows(f / "cells.csv")] for f in (sample.path, tmp_path / "unbroken")
    )
    assert ours == unbroken


def test_adapt(crops, tmp_path):
    seconds = timed("adapt", crops, "--out", tmp_path / "unbroken" / "ours")
    arguments, whole = (
        ["adapt", crops, "--out", tmp_path / "ours"],
        spermorph.load_model(tmp_path / "unbroken" / "ours").manifest,
    )

    def check():
        assert (
            not (tmp_path / "ours").exists() or spermorph.load_model(tmp_path / "ours").manifest.scores == whole.scores
        )

    with_full_disk(arguments, 100_000)
    killed(arguments, 1.1 * seconds, check)
    assert cli(*arguments).returncode == 0 and (tmp_path / "ours").exists()
    check()
