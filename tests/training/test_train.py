import json
import shutil

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file
from support import SHAPES, cli, crop, put, rows

import spermorph
from spermorph.data.dataset import open_dataset
from spermorph.errors import RecipeError, RunError, SpermorphError
from spermorph.files import locked
from spermorph.imaging.decode import encode
from spermorph.recipes.load import load_recipe
from spermorph.recipes.schema import Network, Phases
from spermorph.runs import Run
from spermorph.training import cost, loop, schedule
from spermorph.training.design import design_run
from spermorph.training.jobs import training_targets
from spermorph.training.networks import Classifier
from spermorph.training.pixels import Pixels, cut_all


def test_a_run_learns_and_leaves_its_report_and_model(run):
    scores, table = json.loads((run / "metrics.json").read_bytes()), rows(run / "predictions.csv")
    assert scores["n"] == len(table) == 120 and scores["synthetic"]
    assert scores["accuracy"] == np.mean([row["truth"] == row["label"] for row in table]) > 0.5
    assert "Folds are by image" in (run / "report.html").read_text(encoding="utf-8")
    assert set(spermorph.load_model(run / "model").classes) == set(SHAPES)


def test_a_finished_run_is_left_alone(run, crops, tiny_recipe):
    before = {path: path.stat().st_mtime_ns for path in run.rglob("[!.]*")}
    spermorph.train(crops, run, tiny_recipe, folds=2)
    for change in ({"seed": 1}, {"folds": 3}, {"overrides": {"epochs": 1}}):
        with pytest.raises(RunError, match="is left as it is"):
            spermorph.train(crops, run, tiny_recipe, **{"folds": 2} | change)
    with locked(run), pytest.raises(SpermorphError, match="Another command"):
        spermorph.train(crops, run, tiny_recipe, folds=2)
    assert {path: path.stat().st_mtime_ns for path in run.rglob("[!.]*")} == before


def test_a_changed_image_changes_every_job(crops, tiny_recipe, tmp_path):
    changed = shutil.copytree(crops, tmp_path / "crops")
    before = design_run(open_dataset(changed), load_recipe(tiny_recipe), 2, 0).jobs
    assert before == design_run(open_dataset(crops), load_recipe(tiny_recipe), 2, 0).jobs
    put(next(changed.rglob("*.png")), encode(crop(seed=999), ".png"))
    after = design_run(open_dataset(changed), load_recipe(tiny_recipe), 2, 0).jobs
    assert all(before[split]["net"] != after[split]["net"] for split in before)


def test_a_folder_of_the_users_is_not_trained_into(crops, tmp_path):
    put(tmp_path / "thesis.txt", "mine")
    with pytest.raises(SpermorphError, match="already holds other files"):
        spermorph.train(crops, tmp_path)


def test_a_job_that_resumes_from_its_checkpoint_equals_an_unbroken_one(run, tmp_path, monkeypatch):
    opened = Run.open(run)
    member = opened.members["net"]
    cut_all(opened.dataset, opened.design.hashes, opened.wanted_views, tmp_path)
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)

    def fit(checkpoint, stop_at=2):
        def tick(done):
            seen.append(done)
            if done > stop_at:
                raise KeyboardInterrupt

        network, seen = Classifier(member.settings, 3), []
        pixels = Pixels(tmp_path, member.settings.views, torch.device("cpu"))
        loop.Trainer(network, member.settings, pixels, training_targets(opened, opened.split(), member), 0).fit(
            checkpoint, tick
        )
        return network.state_dict(), seen[0]

    with pytest.raises(KeyboardInterrupt):
        fit(tmp_path / "checkpoint", stop_at=0.6)
    (resumed, started), (unbroken, _) = fit(tmp_path / "checkpoint"), fit(None)
    assert started > 0.5 and all(torch.equal(resumed[name], unbroken[name]) for name in unbroken)


@pytest.mark.parametrize("backbone", ["test_resnet", "test_vit", "test_nfnet", "test_efficientnet", "test_convnext"])
def test_phases_thaw_any_family_from_the_last_layers_to_the_first(backbone):
    settings = Network(
        backbone=backbone, weights="random", view="whole", size=32, phases=Phases(), first_layer_rate=0.1
    )
    network = Classifier(settings, 2)
    groups = schedule.make_optimizer(network, settings).param_groups
    learning = [
        sum(p.numel() for g in groups if schedule.is_learning(settings, epoch, g["depth"]) for p in g["params"])
        for epoch in range(12)
    ]
    everything, classifier = (sum(p.numel() for p in part.parameters()) for part in (network, network.linear))
    assert learning[:5] == [everything] * 2 + [classifier] * 3
    assert learning[5:] == sorted(learning[5:]) and classifier < learning[5] < learning[11] == everything
    peaks = {group["depth"]: group["peak"] for group in groups}
    assert peaks[0] == pytest.approx(peaks[1] / 10)


def test_weights_load_from_a_local_file(tmp_path):
    donor = timm.create_model("test_resnet")
    save_file(donor.state_dict(), tmp_path / "donor.safetensors")
    network = Classifier(Network(backbone="test_resnet", weights=str(tmp_path / "donor.safetensors"), view="head"), 2)
    assert torch.equal(next(network.parameters()), next(donor.parameters()))


def test_weights_that_cannot_be_had_name_the_remedy(crops, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "empty"))
    done = cli("train", crops, "--out", tmp_path / "run")
    assert done.returncode == 2 and "--set weights=FILE" in done.stderr and "Traceback" not in done.stderr
    with pytest.raises(RecipeError, match="no backbone 'resnot'"):
        spermorph.train(crops, tmp_path / "other", overrides={"backbone": "resnot"})


def test_auto_adds_and_enlarges_the_whole_view_where_tails_show(crops):
    members = design_run(open_dataset(crops), load_recipe("best"), 1, 0).recipe.members
    assert (members["convnext"].view, members["joined"].whole_size) == ("both", 96)


@pytest.mark.parametrize(
    ("overrides", "style"),
    [({}, "wide"), ({"epochs": 40}, "wide"), ({"epochs": 39}, "stain"), ({"augment": "mild"}, "mild")],
)
def test_auto_augments_widely_only_over_many_epochs(crops, overrides, style):
    recipe = design_run(open_dataset(crops), load_recipe("best", {"augment": "auto"} | overrides), 1, 0).recipe
    assert recipe.members["joined"].augment == recipe.student.augment == style


def test_best_shares_its_teachers_with_quick_and_fusion_small(crops):
    best, quick, fusion = (
        design_run(open_dataset(crops), load_recipe(name), 1, 0).jobs["1"] for name in ("best", "quick", "fusion-small")
    )
    assert best == quick | {name: fusion[name] for name in ("efficientnetv2", "convnext")} | {
        "student": best["student"]
    }


def test_a_run_that_this_machine_cannot_finish_is_warned_of(crops, tmp_path):
    planned = Run(tmp_path, design_run(open_dataset(crops), load_recipe("two-stage"), 5, 0))
    pending = [(split, member) for split in planned.design.splits for member in planned.members.values()]
    assert "Use a GPU" in cost.forecast(planned, pending, [torch.device("cpu")])[0]


def test_the_demo_ends_with_a_synthetic_report(tmp_path):
    tiny = {"backbone": "test_resnet", "weights": "random", "size": 32, "whole_size": 32, "epochs": 1, "flips": False}
    done = spermorph.demo(tmp_path, 180, **tiny)
    truth = [
        row["label"]
        for row in rows(tmp_path / "synthetic-smear/fields/synthetic-truth.csv")
        if row["label"] != "PinHead"
    ]
    assert len(rows(done.predictions)) == 36 and done.report["synthetic"] and done.report["status"] == "reviewed"
    assert done.report["counts"]["normal"] == truth.count("Normal")
    assert done.report["cells_scored"] == pytest.approx(len(truth), rel=0.03)
