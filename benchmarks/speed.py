"""Time and peak memory of each feature through the command line, Python and HTTP, on small and large inputs.

python -m benchmarks.speed SCRATCH [SECTION...]

The command line's time includes start-up. Python's is a second call in one process, or the first where that takes
over five seconds. HTTP's is from the upload to the answer, on a server that has answered before.
"""

import sys
import time
from pathlib import Path

import cv2
import httpx
import numpy as np
import psutil
from support import COMMAND, FIELDS, TINY, put, served

from benchmarks.common import measured, real_crops, run_sections, seconds_of, synthetic, vacant
from spermorph.imaging import decode
from spermorph.parallel import batches

IN_PYTHON = """
import pathlib, shutil, sys, time, spermorph
for _ in range(2):
    shutil.rmtree(sys.argv[2], ignore_errors=True)
    started = time.perf_counter()
    eval(sys.argv[1])
    if (seconds := time.perf_counter() - started) > 5:
        break
pathlib.Path(sys.argv[3]).write_text(str(seconds))
"""


def row(scratch, title, arguments=None, call=None, request=None):
    """`arguments` and `call` may write to scratch/out. `request` takes an HTTP client."""
    out, found = scratch / "out", {}
    if arguments:
        vacant(out)
        found["command line"] = measured(*COMMAND, *arguments)
    if call:
        peak = measured(sys.executable, "-c", IN_PYTHON, call, out, scratch / "seconds")[1]
        found["Python"] = float((scratch / "seconds").read_text()), peak
    if request:
        found["HTTP"] = over_http(scratch, request)
    print(f"{title:42}", "; ".join(f"{way} {seconds:.3g} s, {peak:.0f} MB" for way, (seconds, peak) in found.items()))


def over_http(scratch, request):
    with (
        served(vacant(scratch / "served")) as (address, server),
        httpx.Client(base_url=address, trust_env=False, timeout=3600) as web,
    ):
        classify(web, real_crops(scratch, 1))
        seconds = seconds_of(request, web)
        status = Path(f"/proc/{server.pid}/status")
        if status.exists():
            return seconds, int(status.read_text().partition("VmHWM:")[2].split()[0]) / 1024
        return seconds, psutil.Process(server.pid).memory_info().rss / 2**20


def uploads(folder):
    for paths in batches(sorted(path for path in folder.rglob("*") if path.suffix in (".bmp", ".jpg")), 1000):
        yield [("files", (path.name, path.read_bytes())) for path in paths]


def classify(web, folder):
    for files in uploads(folder):
        web.post("/api/classify", files=files).raise_for_status()


def analyse(web, folder, name="S"):
    for index, files in enumerate(uploads(folder)):
        address = f"/api/samples/{name}/fields" if index else "/api/samples"
        web.post(address, data={"name": name}, files=files).raise_for_status()
        while (state := web.get(f"/api/samples/{name}").json())["progress"]:
            time.sleep(0.05)
        assert not state["error"], state
    web.get(f"/api/samples/{name}/report").raise_for_status()


def crops(scratch):
    out = scratch / "out"
    row(scratch, "--help", ["--help"])
    for count in (1, 200, 100_000):
        folder = real_crops(scratch, count)
        call = f"sum(1 for _ in spermorph.load_model().iter_predict({str(folder)!r}))"
        arguments = ["predict", folder, "--out", out / "cells.csv"]
        row(scratch, f"predict, {count:,} crops", arguments, call, lambda web, folder=folder: classify(web, folder))
    folder = real_crops(scratch, 200)
    call = f"spermorph.explain({str(folder)!r}, out={str(out)!r})"
    row(scratch, "explain, 200 crops", ["explain", folder, "--out", out], call)
    folder = synthetic(scratch, 500)
    call = f"spermorph.adapt({str(folder)!r}, {str(out)!r})"
    row(scratch, "adapt, 500 synthetic crops", ["adapt", folder, "--out", out], call)


def fields(scratch):
    for count in (1, 30):
        for path in FIELDS[:count]:
            put(scratch / f"fields-{count}" / path.name, path.read_bytes())
    for path in FIELDS[:4]:
        # The heads become 200 px long, which is the most that the finder takes.
        large = np.tile(cv2.resize(decode.read(path), None, fx=2.3, fy=2.3), (3, 3, 1))[:6144, :8192]
        put(scratch / "fields-large" / path.name, decode.encode(large))
    out = scratch / "out"
    for title, folder in {
        "1 field": scratch / "fields-1",
        "30 fields": scratch / "fields-30",
        "4 photographs of 50 megapixels": scratch / "fields-large",
        "200 synthetic fields": synthetic(scratch, fields=200),
        "2,000 synthetic fields": synthetic(scratch, fields=2000),
    }.items():
        arguments, call = ["analyze", folder, "--out", out], f"spermorph.analyze({str(folder)!r}, {str(out)!r})"
        row(scratch, f"analyze, {title}", arguments, call, lambda web, folder=folder: analyse(web, folder))
        sample = out.rename(vacant(scratch / "sample"))
        row(scratch, f"report, {title}", ["report", sample], f"spermorph.report({str(sample)!r})")


def _train(scratch, data, out, *changes):
    """A network of a few layers and a few steps, so that the time is that of everything around the training."""
    recipe = put(scratch / "tiny.toml", TINY + "[members.net]\nepochs = 1\nepoch_length = 0.02\n")
    return ["train", data, "--out", out, "--recipe", recipe, "--folds", 1, *(f"--set={change}" for change in changes)]


def datasets(scratch):
    for count in (5000, 49_000):
        data, out, runs = synthetic(scratch, count), scratch / "out", vacant(scratch / "runs")
        row(scratch, f"inspect, {count:,} synthetic crops", ["inspect", data], f"spermorph.inspect({str(data)!r})")
        row(scratch, f"train's loading and export, {count:,}", _train(scratch, data, runs / "a"))
        measured(*COMMAND, *_train(scratch, data, runs / "b", "balance=1"))
        pair = [str(runs / "a"), str(runs / "b")]
        row(scratch, f"evaluate RUN, {count:,}", ["evaluate", pair[0]], f"spermorph.evaluate({pair[0]!r})")
        row(scratch, f"evaluate MODEL DATA, {count:,}", ["evaluate", pair[0], data, "--out", out])
        row(
            scratch, f"compare, {count:,}", ["compare", *pair, "--out", out], f"spermorph.compare({pair}, {str(out)!r})"
        )


def full_size(scratch):
    """It writes 22 GB of views."""
    arguments = _train(scratch, synthetic(scratch, 49_000), vacant(scratch / "runs") / "a", "view=whole", "size=384")
    row(scratch, "train, 49,000 crops at 384 px", arguments)


if __name__ == "__main__":
    run_sections({"crops": crops, "fields": fields, "datasets": datasets, "full-size": full_size})
