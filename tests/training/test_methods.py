"""The two papers and distillation from end to end, on 18 synthetic classes laid out as Hi-LabSpermMorpho is."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import softmax
from support import TINY, put, rows

import spermorph
from spermorph.data.dataset import Dataset
from spermorph.evaluation.published import beside_published
from spermorph.evaluation.results import every_combination, pooled
from spermorph.runs import Run
from spermorph.training import hardware
from spermorph.training.augment import augment_views
from spermorph.training.distil import Teachers
from spermorph.training.jobs import training_targets
from spermorph.training.pixels import Pixels, cut_all

SHORT = TINY.replace(
    "epochs = 6",
    'epochs = 12\naugment = "mild"\nclassifier_lr = 3e-2\nmin_steps = 0\nflips = false\ncheckpointing = false',
)
RECIPES = {
    "two-stage": f"""extends = "two-stage-small"
{SHORT}
[members.a]
epochs = 20
[members.b]
view = "whole"
checkpointing = true
accumulate = 2
[two_stage]
splitter = "a"
ablation = true
""",
    "fusion": f"""extends = "fusion-small"
{SHORT}
[members.a]
[members.b]
view = "whole"
optimizer = "sgd"
[fusion]
deploy = "svm+attention+forest@a+b"
trees = 10
steps = 20
""",
}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("methods")
    spermorph.synth(home / "data", 240)
    for name, text in RECIPES.items():
        spermorph.train(home / "data", home / name, put(home / f"{name}.toml", text), folds=1)
    return home


def tables_of(run):
    return " ".join(table["title"] for table in json.loads((run / "metrics.json").read_bytes())["tables"])


@pytest.mark.parametrize("name", RECIPES)
def test_the_exported_fold_gives_the_labels_that_were_evaluated(home, name):
    evaluated = rows(home / name / "predictions.csv")
    predicted = spermorph.load_model(home / name).predict([home / "data" / row["path"] for row in evaluated])
    assert [cell.label for cell in predicted] == [row["label"] for row in evaluated]
    assert len({cell.label for cell in predicted}) > 1
    assert [cell.confidence for cell in predicted] == pytest.approx(
        [float(row["confidence"]) for row in evaluated], abs=1e-3
    )


def test_the_reports_have_the_papers_tables(home):
    assert all(name in tables_of(home / "two-stage") for name in ("Tables 2 and 3", "Table 4", "Table 5"))
    page = (home / "two-stage" / "report.html").read_text(encoding="utf-8")
    assert "Figure 4" in page and "Figure 3" not in page
    assert all(f"Table {number}" in tables_of(home / "fusion") for number in range(2, 10))


def test_a_two_stage_prediction_shows_its_route_votes_and_round(home):
    (cell,) = spermorph.load_model(home / "two-stage").predict(next((home / "data").rglob("*.jpg")))
    assert cell.details["votes"].count(cell.details["route"]) == 2 and cell.details["round"]


def test_nothing_is_chosen_on_a_test_part(home):
    honest, scrambled = Run.open(home / "fusion"), Run.open(home / "fusion")
    split = honest.split()
    scrambled.labels[split.test] = scrambled.labels[split.test][::-1]
    assert honest.offered(split) == scrambled.offered(split)


def test_published_figures_stand_only_beside_hi_lab(home):
    run = Run.open(home / "two-stage")
    results, offered = pooled(run), every_combination(run)
    assert not beside_published(results, offered)
    renamed = Dataset(run.dataset.source, tuple(replace(item, path="cell.jpg") for item in run.dataset.items))
    (table,) = beside_published(replace(results, dataset=renamed), offered)
    assert {"69.43", "71.34", "68.41"} <= set(next(row for row in table.rows if row[0] == "Two-stage"))


def test_any_run_can_teach_a_student_without_training_again(home):
    recipe = put(home / "student.toml", TINY + "[members.unused]\n[student]\n")
    scores = spermorph.train(
        home / "data", home / "student", recipe, folds=1, overrides={"teacher": str(home / "two-stage")}
    )
    taught = json.loads((home / "two-stage" / "metrics.json").read_bytes())
    assert scores["combinations"]["teachers"]["accuracy"] == taught["accuracy"]
    assert list(spermorph.load_model(home / "student").manifest.graphs) == ["student"]
    run = Run.open(home / "student")
    training = training_targets(run, run.split(), run.members["student"])
    assert training.targets.max() < 1 and not np.isin(training.train, run.split().test).any()
    with pytest.raises(spermorph.SpermorphError, match="has seen this run's test images"):
        spermorph.train(
            home / "data", home / "leak", recipe, folds=1, seed=1, overrides={"teacher": str(home / "two-stage")}
        )


@pytest.mark.parametrize("teacher", RECIPES)
def test_live_teachers_answer_about_plain_pictures_as_their_stored_outputs_do(home, teacher, tmp_path, monkeypatch):
    monkeypatch.setattr(hardware, "fast_dtype", lambda device: torch.float32)
    run, cpu = Run.open(home / teacher), torch.device("cpu")
    split = run.split()
    cut_all(run.dataset, run.design.hashes, run.wanted_views, tmp_path)
    teachers = Teachers(run, split, cpu)
    pixels = dict(
        zip(teachers.views, Pixels(tmp_path, teachers.views, cpu).of(teachers.views, split.tune), strict=True)
    )
    live = teachers.probabilities(split.tune, augment_views(pixels, "none", torch.Generator()))
    assert live == pytest.approx(run.decide(split, run.teachers(split), split.tune).probabilities, abs=0.02)


def test_the_papers_soft_vote_is_the_sum_of_raw_probabilities(home):
    stored = Run.open(home / "fusion")
    run = Run(stored.path, replace(stored.design, recipe=stored.recipe.model_copy(update={"protocol": "paper"})))
    split, everyone = run.split(), np.arange(len(run.labels))
    raw = sum(softmax(run.output(split, name), axis=1) for name in "ab").argmax(axis=1)
    assert np.array_equal(run.decide(split, run.offered(split)["a+b"], everyone).labels, raw)
    assert [voter.temperature for voter in run.offered(split)["a+b"].branches[0].voters] == [1, 1]
    assert 1 not in [voter.temperature for voter in stored.offered(split)["a+b"].branches[0].voters]


def test_compare_pairs_runs_and_refuses_other_folds(home, run):
    found = spermorph.compare([home / name for name in RECIPES], home / "compared")
    (pair,), (first, second) = found["pairs"], found["runs"].values()
    assert pair["difference"] == pytest.approx(first["accuracy"] - second["accuracy"])
    assert pair["interval"][0] <= pair["difference"] <= pair["interval"][1] and first["milliseconds"] > 0
    with pytest.raises(spermorph.SpermorphError, match=r"folds of .* differ"):
        spermorph.compare([home / "fusion", run], home / "refused")


def test_the_paper_protocol_says_so_in_every_output(crops, tiny_recipe, tmp_path):
    scores = spermorph.train(crops, tmp_path, tiny_recipe, folds=1, overrides={"protocol": "paper", "epochs": 1})
    split = Run.open(tmp_path).split()
    assert np.array_equal(split.tune, split.test) and "Paper protocol" in (tmp_path / "report.html").read_text(
        encoding="utf-8"
    )
    marks = scores, rows(tmp_path / "predictions.csv")[0], spermorph.load_model(tmp_path).manifest.scores
    assert [mark["protocol"] for mark in marks] == ["paper"] * 3
