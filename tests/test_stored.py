"""A run, a model and a sample of each format version, all synthetic, which every later release must open whole."""

import json
import shutil
import sqlite3
from pathlib import Path

import pytest
from support import TINY, put, rows

import spermorph
from spermorph.criteria.learned import inputs_of
from spermorph.runs import Run
from spermorph.training.keys import job_keys

STORED = Path(__file__).with_name("stored")


@pytest.fixture(params=[path.parent.name for path in STORED.glob("format-*/run")])
def stored(request, tmp_path):
    return shutil.copytree(STORED / request.param, tmp_path / "stored")


@pytest.fixture(params=[path.parent.name for path in STORED.glob("format-*/sample")])
def stored_sample(request, tmp_path):
    return shutil.copytree(STORED / request.param / "sample", tmp_path / "sample")


def test_the_run_gives_its_scores_again(stored):
    before = rows(stored / "run" / "predictions.csv")
    assert spermorph.evaluate(stored / "run")["n"] == len(before)
    for old, new in zip(before, rows(stored / "run" / "predictions.csv"), strict=True):
        assert new["label"] == old["label"] and float(new["confidence"]) == pytest.approx(
            float(old["confidence"]), abs=1e-3
        )


def test_the_runs_jobs_keep_their_keys_so_that_it_can_resume_and_teach(stored):
    run = Run.open(stored / "run")
    assert job_keys(run.design) == run.design.jobs
    data, seeds = stored / run.dataset.source, {"folds": 1, "training_seed": run.design.training_seed}
    assert "baseline" in spermorph.train(data, stored / "run", stored / "run", **seeds)
    (stored / "run" / "metrics.json").unlink()
    assert spermorph.train(data, stored / "run", stored / "run", **seeds)["n"] == len(run.split().test)
    recipe = put(stored / "student.toml", TINY + '[members.unused]\n[student]\nepochs = 1\ndistil = "augmented"\n')
    spermorph.train(data, stored / "student", recipe, overrides={"teacher": str(stored / "run")}, **seeds)
    assert len(list((stored / "student" / "jobs").glob("[!.]*"))) == 2


def test_the_model_gives_its_answers_again(stored):
    for row in rows(stored / "run" / "predictions.csv"):
        (cell,) = spermorph.load_model(stored / "run" / "model").predict(stored / "crops" / row["path"])
        assert cell.confidence == pytest.approx(float(row["confidence"]), abs=0.02)


@pytest.mark.parametrize("adapted", sorted(STORED.glob("format-*/adapted")))
def test_the_region_model_gives_its_chances_again(adapted):
    model, before = spermorph.load_model(adapted / "model"), json.loads((adapted / "chances.json").read_bytes())
    chances = model.manifest.region_model.chances([inputs_of(*cell) for cell in before["cells"]])
    assert chances == pytest.approx(before["chances"]) and chances.min() < 0.1 < chances.max()


def test_the_sample_keeps_its_reviews_and_signed_version(stored_sample):
    before, sample = json.loads((stored_sample / "report.json").read_bytes()), spermorph.open_sample(stored_sample)
    assert spermorph.report(sample) == before
    assert json.loads((stored_sample / "signed" / "version-1" / "report.json").read_bytes())["stage"] == "final"
    assert sample.photograph(1).ndim == 3 and len(sample.history()) == before["revision"]
    # A signed report is stored as text. Reopening works it out again from the cells and their reviews.
    after = spermorph.sample(sample, reopen=True, who="A", reason="To check it")
    for key in ("status", "percent_normal", "interval", "counts", "defects", "excluded", "measurements"):
        assert after[key] == before[key]


def test_a_newer_run_or_sample_is_refused(stored):
    record = stored / "run" / "run.json"
    put(record, json.dumps(json.loads(record.read_bytes()) | {"format": 99}))
    with sqlite3.connect(stored / "sample" / "sample.sqlite") as db:
        db.execute("PRAGMA user_version = 99")
    for attempt in (lambda: spermorph.evaluate(stored / "run"), lambda: spermorph.report(stored / "sample")):
        with pytest.raises(spermorph.SpermorphError, match="format 99"):
            attempt()
