"""A researcher's own backbone, losses and sampling, the finder's measurements, and a student for each stain."""

import shutil
import sys

import numpy as np
import pytest
import torch
from sklearn.utils.class_weight import compute_sample_weight
from support import SHAPES, TINY, cli, labelled_folder, put, rows
from torch.nn import functional

import spermorph
from spermorph.data.dataset import open_dataset
from spermorph.errors import ModelError, RecipeError
from spermorph.imaging.views import View
from spermorph.labels import SeveralLabels, numbered
from spermorph.recipes.load import load_recipe
from spermorph.recipes.schema import Network
from spermorph.runs import Run
from spermorph.training.augment import augment_views, mixed
from spermorph.training.design import design_run
from spermorph.training.jobs import training_targets
from spermorph.training.objective import Objective, TrainingTargets

OWN = """
from torch import nn

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Conv2d(3, 8, 5, 4), nn.BatchNorm2d(8), nn.ReLU(), nn.AdaptiveAvgPool2d(2))
        self.dropout = nn.Dropout(0.1)

    def forward(self, pixels):
        return self.dropout(self.layers(pixels).view(pixels.shape[0], -1)) * 1.0

class Needy(nn.Linear):
    pass
"""


@pytest.fixture
def own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield put(tmp_path / "my_nets.py", OWN)
    sys.modules.pop("my_nets", None)


def test_an_own_backbone_trains_and_its_model_and_report_need_none_of_its_code(own, crops, tmp_path):
    changes = {"backbone": "my_nets:Net", "epochs": 2, "size": 32, "view": "head"}
    spermorph.train(crops, tmp_path / "run", folds=1, overrides=changes | {"int8": False})
    own.write_text("raise SystemExit('The code was run.')")
    first = rows(tmp_path / "run" / "predictions.csv")[0]
    assert cli("evaluate", "run").returncode == 0
    assert cli("predict", crops / first["path"], "--model", "run", "--out", "said.csv").returncode == 0
    assert float(rows("said.csv")[0]["confidence"]) == pytest.approx(float(first["confidence"]), abs=1e-3)


def test_a_changed_class_is_another_job_but_a_changed_comment_is_not(own, crops):
    def keys(code):
        own.write_text(code)
        sys.modules.pop("my_nets", None)
        return design_run(open_dataset(crops), load_recipe("quick", {"backbone": "my_nets:Net"}), 1, 0).jobs

    first = keys(OWN)
    assert keys("# A comment.\n" + OWN) == first
    assert keys(OWN.replace("* 1.0", "* 2.0")) != first != keys(OWN.replace("Dropout(0.1)", "Dropout(0.2)"))


@pytest.mark.parametrize(
    ("name", "cause"),
    [("nowhere:Net", "could not be imported"), ("my_nets:Needy", "with no arguments"), ("os:getcwd", "not a subclass")],
)
def test_a_backbone_that_cannot_be_used_names_the_cause(own, crops, name, cause, tmp_path):
    with pytest.raises(RecipeError, match=cause):
        spermorph.train(crops, tmp_path / "run", overrides={"backbone": name})


LABELS = np.repeat([0, 1, 2], [80, 15, 5])
LOGITS = torch.randn(100, 3, generator=torch.Generator().manual_seed(0))


def objective(scheme, answers, **settings):
    training = TrainingTargets(scheme, np.arange(100), scheme.indicators(answers), LABELS[:0], LABELS[:0])
    return Objective(training, Network(backbone="", **{"smoothing": 0} | settings), torch.device("cpu"))


def test_the_losses_are_the_usual_ones():
    def loss(**settings):
        return float(objective(numbered(3), LABELS, **settings).loss(LOGITS, np.eye(3)[LABELS]))

    truth = torch.from_numpy(LABELS)
    each = functional.cross_entropy(LOGITS, truth, reduction="none").numpy()
    assert loss(smoothing=0.1) == pytest.approx(float(functional.cross_entropy(LOGITS, truth, label_smoothing=0.1)))
    assert loss(class_weights="balanced") == pytest.approx(np.mean(compute_sample_weight("balanced", LABELS) * each))
    assert loss(focal=2) == pytest.approx(np.mean((1 - np.exp(-each)) ** 2 * each), rel=1e-5)


def test_several_labels_have_the_loss_and_gradient_of_binary_cross_entropy():
    truth = np.random.default_rng(0).integers(0, 2, (100, 3))
    ours, theirs = LOGITS.clone().requires_grad_(), LOGITS.clone().requires_grad_()
    objective(SeveralLabels(tuple("abc")), truth).loss(ours, truth.astype(float)).backward()
    functional.binary_cross_entropy_with_logits(theirs, torch.from_numpy(truth).float()).backward()
    assert torch.allclose(ours.grad, theirs.grad, atol=1e-7)


def test_balanced_sampling_draws_each_class_as_often():
    order = objective(numbered(3), LABELS, sampling="balanced").order(np.random.default_rng(0), 6000)
    assert np.bincount(LABELS[order]) == pytest.approx([2000] * 3, rel=0.08)


def test_a_teacher_of_another_size_sees_the_students_picture_and_none_changes_nothing():
    large = torch.full((8, 64, 64, 3), 200, dtype=torch.uint8)
    large[:, 8:32, 16:32] = 60
    pixels = {View("whole", 32): large[:, ::2, ::2], View("whole", 64): large}
    small, seen = augment_views(pixels, "stain", torch.Generator().manual_seed(0)).values()
    assert (functional.avg_pool2d(seen, 2) - small).abs().mean() < 1 < (small - small.flip(0)).abs().mean() / 10
    assert torch.equal(augment_views(pixels, "none", torch.Generator())[View("whole", 64)].permute(0, 2, 3, 1), large)


def test_mixup_blends_pictures_and_targets_alike():
    view, levels = View("whole", 2), np.array([0.0, 1.0, 1.0, 0.0, 1.0, 1.0])
    pictures = {view: torch.tensor(levels, dtype=torch.float32).view(-1, 1, 1, 1).expand(-1, 3, 2, 2)}
    blends, targets = mixed(pictures, levels[:, None], torch.Generator().manual_seed(0))
    assert blends[view][:, 0, 0, 0].numpy() == pytest.approx(targets[:, 0], abs=1e-6)
    assert 0 < np.abs(targets[:, 0] - levels).max() <= 0.5


def test_a_setting_changes_the_key_only_when_it_is_used(crops, tiny_recipe):
    def key(**changes):
        return design_run(open_dataset(crops), load_recipe(tiny_recipe, changes), 1, 0).jobs["1"]["net"]

    assert key() == key(focal=0, class_weights=False, sampling="shuffled", targets="majority")
    assert len({key(), key(focal=2), key(class_weights=True), key(sampling="balanced"), key(augment="none")}) == 5


def test_the_finders_measurements_vote_and_travel_with_the_model(tmp_path):
    data = labelled_folder(tmp_path / "data", {"RoundHead": 14, "TaperedHead": 14})
    recipe = put(tmp_path / "recipe.toml", "measurements = true\n" + TINY + "[members.net]\nepochs = 1\nlr = 1e-9\n")
    scores = spermorph.train(data, tmp_path / "run", recipe, folds=1)
    assert scores["combinations"]["measurements"]["accuracy"] == scores["accuracy"] == 1
    evaluated, moved = (
        rows(tmp_path / "run" / "predictions.csv"),
        shutil.copytree(tmp_path / "run" / "model", tmp_path / "m"),
    )
    predicted = spermorph.load_model(moved).predict([data / row["path"] for row in evaluated])
    assert [cell.confidence for cell in predicted] == pytest.approx(
        [float(row["confidence"]) for row in evaluated], abs=1e-3
    )
    put(moved / "finder" / "field.onnx", b"other")
    with pytest.raises(ModelError, match="missing or damaged"):
        spermorph.load_model(moved)


def test_each_stain_gets_a_student_of_the_teachers_of_all(tmp_path):
    for seed, stain in enumerate(("Beslab", "GBL")):
        labelled_folder(tmp_path / "data" / stain, dict.fromkeys(SHAPES, 8), seed, stain)
    text = "student_per_stain = true\n" + TINY + '[members.net]\n[student]\nsize = 24\ndistil = "augmented"\n'
    spermorph.train(tmp_path / "data", tmp_path / "run", put(tmp_path / "recipe.toml", text), folds=1)
    run = Run.open(tmp_path / "run")
    split, own = run.split(), run.by_stain["GBL"]
    stains_seen = {
        name: {run.dataset.items[row].stain for row in training_targets(run, split, member).train}
        for name, member in run.members.items()
    }
    assert stains_seen["student.GBL"] == {"GBL"} and stains_seen["net"] == stains_seen["student"] == {"Beslab", "GBL"}
    tested = own.split().test
    model = spermorph.load_model(spermorph.export(run.path, tmp_path / "exported", stain="GBL"))
    predicted = model.predict([tmp_path / "data" / run.dataset.items[row].path for row in tested])
    expected = own.decide(own.split(), own.deployed(own.split())[1], tested).probabilities
    assert np.array([list(cell.probabilities.values()) for cell in predicted]) == pytest.approx(expected, abs=1e-3)
    assert np.array_equal(own.output(own.split(), "student"), run.output(split, "student.GBL"))
    assert spermorph.load_model(run.path / "stain-models" / "gbl").manifest.scores["n"] == len(tested)
