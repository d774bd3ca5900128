"""The papers' seven architectures, and best-large, through training, export and prediction, with random weights."""

import os
import shutil

import pytest
from support import labelled_folder, rows

import spermorph
from spermorph.recipes.load import load_recipe
from spermorph.recipes.schema import Phases, Recipe
from spermorph.training import train

NETWORKS = {net.backbone: net for name in ("two-stage", "fusion") for net in load_recipe(name).members.values()}

pytestmark = pytest.mark.skipif("SPERMORPH_FULL_SIZE" not in os.environ, reason="set SPERMORPH_FULL_SIZE; needs 20 GB")


@pytest.mark.parametrize("backbone", NETWORKS)
def test_a_full_size_network(backbone, tmp_path, monkeypatch):
    phases = Phases(warm_up=1, classifier_only=1, stages=2, stage_every=1)
    short = {"weights": "random", "epochs": 4, "batch": 2, "accumulate": 1, "epoch_length": 0.1, "patience": 0}
    recipe = Recipe(name="full", members={"net": NETWORKS[backbone].model_copy(update=short | {"phases": phases})})
    monkeypatch.setattr(train, "load_recipe", lambda *_: recipe)
    monkeypatch.setattr("spermorph.training.loop.CHECKPOINT_SECONDS", float("inf"))
    data = labelled_folder(tmp_path / "data", {"Normal": 3, "DoubleHead": 3})
    spermorph.train(data, tmp_path / "run", folds=1)
    evaluated = rows(tmp_path / "run" / "predictions.csv")
    predicted = spermorph.load_model(tmp_path / "run").predict([data / row["path"] for row in evaluated])
    assert [cell.confidence for cell in predicted] == pytest.approx(
        [float(row["confidence"]) for row in evaluated], abs=1e-3
    )
    shutil.rmtree(tmp_path / "run")


def test_best_large_teaches_a_student_for_each_stain(tmp_path, monkeypatch):
    monkeypatch.setattr("spermorph.training.loop.CHECKPOINT_SECONDS", float("inf"))
    for seed, stain in enumerate(("Beslab", "GBL")):
        for number, part in enumerate(("train", "val", "test")):
            labelled_folder(tmp_path / "data" / stain / part, {"Normal": 1, "DoubleHead": 1}, 3 * seed + number, stain)
    short = {"weights": "random", "epochs": 1, "batch": 2, "epoch_length": 0.1, "flips": False}
    spermorph.train(tmp_path / "data", tmp_path / "run", "best-large", folds=1, overrides=short)
    evaluated = rows(tmp_path / "run" / "predictions.csv")
    paths = [tmp_path / "data" / row["path"] for row in evaluated]
    assert [cell.confidence for cell in spermorph.load_model(tmp_path / "run").predict(paths)] == pytest.approx(
        [float(row["confidence"]) for row in evaluated], abs=1e-3
    )
    for stain in ("beslab", "gbl"):
        assert all(
            cell.label for cell in spermorph.load_model(tmp_path / "run" / "stain-models" / stain).predict(paths)
        )
    shutil.rmtree(tmp_path / "run")
