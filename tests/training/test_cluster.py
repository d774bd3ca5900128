"""A real scheduler and two worker processes on 127.0.0.1."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil
import pytest
from distributed import Client, LocalCluster
from support import TINY, put

import spermorph
from spermorph.errors import RunError
from spermorph.runs import Run


@pytest.fixture(scope="module")
def client():
    scheduler = LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address=None, scheduler_kwargs={"dashboard": False}
    )
    with scheduler, Client(scheduler, set_as_default=False) as client, ExitStack() as workers:
        for _ in range(2):
            options = ["--nthreads", "1", "--no-nanny", "--no-dashboard", "--host", "127.0.0.1"]
            command = [sys.executable, "-m", "dask", "worker", scheduler.scheduler_address, *options]
            worker = workers.enter_context(subprocess.Popen(command))
            workers.callback(worker.kill)
        client.wait_for_workers(2, timeout=120)
        yield client


def test_a_failed_job_is_reported_and_the_others_kept(client, crops, tmp_path):
    recipe = put(tmp_path / "recipe.toml", TINY + "[members.sound]\nepochs = 1\n[members.wild]\nlr = 1e30\n")
    with pytest.raises(RunError, match=r"1 of the jobs failed.*wild.*diverged"):
        spermorph.train(crops, tmp_path / "run", recipe, folds=1, device="cpu", cluster=client.scheduler.address)
    run = Run.open(tmp_path / "run")
    assert run.job(run.split(), "sound").exists() and not run.job(run.split(), "wild").exists()


def test_a_cluster_that_loses_a_worker_mid_job_equals_a_local_run(client, run, crops, tiny_recipe, tmp_path):
    pids = client.run(os.getpid)
    with ThreadPoolExecutor(1) as pool:
        training = pool.submit(
            spermorph.train, crops, tmp_path / "run", tiny_recipe, 2, device="cpu", cluster=client.scheduler.address
        )
        while not (busy := [worker for worker, tasks in client.processing().items() if tasks]):
            assert not training.done()
            time.sleep(0.02)
        time.sleep(0.1)
        psutil.Process(pids[busy[0]]).kill()
        training.result()
    assert len(client.nthreads()) == 1
    assert (tmp_path / "run" / "predictions.csv").read_bytes() == (run / "predictions.csv").read_bytes()
