"""Several labels a cell, and several annotators, from a table to a model."""

import cv2
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score
from support import TINY, cli, crop, put, rows

import spermorph
from spermorph.data.dataset import open_dataset
from spermorph.imaging.decode import encode
from spermorph.imaging.views import View, cut_views
from spermorph.recipes.load import load_recipe
from spermorph.runs import Run
from spermorph.training.design import design_run
from spermorph.training.jobs import training_targets

RECIPE = TINY.replace('"head"', '"whole"') + '[members.net]\naugment = "none"\nclassifier_lr = 3e-2\n'


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    """Noise that is red or not and dark or not, which any network learns in a few steps."""
    folder, rng = tmp_path_factory.mktemp("marked"), np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(0, 2, (96, 2)), columns=["red", "dark"])
    table["path"] = [str(folder / f"synthetic-{row}.png") for row in table.index]
    for row in table.itertuples():
        pixels = rng.normal(170 - 90 * row.dark, 5, (32, 32, 3)) + np.array([50, -30, -30]) * row.red
        put(folder / row.path, encode(pixels.astype(np.uint8), ".png"))
    return table


@pytest.fixture(scope="module")
def several(marked, tmp_path_factory):
    folder = tmp_path_factory.mktemp("several")
    recipe = put(
        folder / "recipe.toml",
        "int8 = true\n" + RECIPE + '[student]\ndistil = "augmented"\nepochs = 10\nclassifier_lr = 3e-2\n',
    )
    spermorph.train(marked, folder / "run", recipe, folds=1)
    return folder / "run"


def test_one_run_learns_every_label_and_its_model_predicts_each(several, marked, tmp_path):
    scores = spermorph.open_report(several).metrics
    assert list(scores["labels"]) == ["red", "dark"] and all(of["accuracy"] > 0.9 for of in scores["labels"].values())
    assert cli("predict", *marked["path"][:12], "--model", several, "--out", tmp_path / "out.csv").returncode == 0
    for row, truth in zip(rows(tmp_path / "out.csv"), marked[:12].itertuples(), strict=True):
        assert (float(row["p_red"]) > 0.5, float(row["p_dark"]) > 0.5) == (truth.red, truth.dark)
        assert row["label"] == ("+".join(["red"] * truth.red + ["dark"] * truth.dark) or "none")
    assert spermorph.explain(marked["path"][0], several)[0].heat.shape == (32, 32)


def test_a_model_is_scored_on_the_labels_that_other_data_has_in_either_form(several, marked, tmp_path):
    scores = spermorph.evaluate(several, marked.drop(columns="red").assign(blue=0), tmp_path / "columns")
    assert list(scores["labels"]) == ["dark"] and scores["accuracy"] > 0.9 and "blue, red" in " ".join(scores["notes"])
    joined = ["+".join(["Dark"] * row.dark + ["red"] * row.red) or "Normal" for row in marked.itertuples()]
    scores = spermorph.evaluate(several, marked[["path"]].assign(label=joined), tmp_path / "joined")
    assert list(scores["labels"]) == ["red", "dark"] and scores["accuracy"] > 0.9


def test_several_labels_from_elsewhere_are_compared(several, marked, tmp_path):
    perfect = marked.rename(columns={"red": "p_red", "dark": "p_dark"})
    found = spermorph.compare({"run": several, "right": perfect, "none": marked.assign(label="none")}, tmp_path)["runs"]
    assert found["right"]["accuracy"] == 1 and found["none"]["macro_f1"] == 0


def test_what_needs_one_class_a_cell_says_so(several, marked, run, crops, photographs, tmp_path):
    marked.to_csv(tmp_path / "marked.csv")
    attempts = [
        *(lambda name=name: spermorph.train(marked, tmp_path / "run", name) for name in ("two-stage", "fusion-small")),
        lambda: spermorph.evaluate(run, marked, tmp_path / "out"),
        lambda: spermorph.analyze(photographs, tmp_path / "sample", several),
        lambda: spermorph.adapt(crops, tmp_path / "model", several),
        lambda: spermorph.adapt(tmp_path / "marked.csv", tmp_path / "model"),
    ]
    for attempt in attempts:
        with pytest.raises(spermorph.SpermorphError, match="several labels a cell"):
            attempt()


@pytest.fixture(scope="module")
def votes(marked):
    """Two annotators are right. The third says the opposite of every fourth image. The first six have a tied vote."""
    right = np.array(["pale", "dark"])[marked["dark"]]
    third = np.where(marked.index % 4 == 0, np.array(["dark", "pale"])[marked["dark"]], right)
    said = {
        "a": right,
        "b": np.where(marked.index < 6, "unsure", right),
        "c": np.where(marked.index < 6, "lost", third),
    }
    return pd.concat(marked[["path"]].assign(label=labels, annotator=name) for name, labels in said.items())


def test_annotators_are_votes_on_the_same_images(votes, tmp_path):
    found = spermorph.inspect(votes)
    a, _, c = (of["label"] for _, of in votes.groupby("annotator"))
    assert (found["n"], found["annotators"]["tied"], found["conflicts"]) == (96, 6, [])
    assert found["annotators"]["pairs"][1]["kappa"] == pytest.approx(cohen_kappa_score(a, c))
    scores = spermorph.train(votes, tmp_path / "run", put(tmp_path / "recipe.toml", RECIPE), folds=2)
    assert scores["n"] == 90 and {level: of["n"] for level, of in scores["by_agreement"].items()} == {
        "3 of 3": 68,
        "2 of 3": 22,
    }
    assert spermorph.evaluate(tmp_path / "run", votes, tmp_path / "again")["n"] == 90


@pytest.mark.parametrize(("kind", "shares"), [("soft", {0, 1, 2, 3}), ("majority", {0, 3})])
def test_targets_are_the_shares_of_the_votes_or_the_majority(votes, kind, shares, tmp_path):
    recipe = load_recipe(put(tmp_path / "recipe.toml", RECIPE), {"targets": kind})
    run = Run(tmp_path, design_run(open_dataset(votes), recipe, 1, 0))
    training = training_targets(run, run.split(), run.members["net"])
    assert set(np.round(3 * training.targets, 6).flat) == shares and (training.train.min() < 6) == (kind == "soft")
    assert min(run.split().test.min(), run.split().tune.min()) >= 6


def unstained_head(angle, brightness=-30, centre=(34, 29)):
    picture = cv2.ellipse(
        np.full((64, 64, 3), 128, np.uint8), centre, (17, 10), angle, 0, 360, (128 + brightness,) * 3, -1
    )
    return cv2.GaussianBlur(picture, (0, 0), 1.5)


@pytest.mark.parametrize("brightness", [-30, 8])
def test_the_level_view_is_the_same_however_a_dark_or_faint_bright_head_lies(brightness):
    view = View("level", 48)
    level, *turned = (
        cut_views(unstained_head(angle, brightness, centre), [view])[view].astype(int) - 128
        for angle, centre in ((0, (32, 32)), (50, (27, 35)), (90, (36, 30)))
    )
    assert all(np.abs(other - level).sum() < 0.25 * np.abs(level).sum() for other in turned)


def test_quick_changes_for_grey_heads_alone_and_the_users_settings_still_hold(tmp_path):
    def settled(name, pictures, overrides=None):
        for row, picture in enumerate(pictures):
            put(tmp_path / name / "ab"[row % 2] / f"{row}.png", encode(picture, ".png"))
        return design_run(open_dataset(tmp_path / name), load_recipe("quick", overrides), 1, 0).recipe.members["joined"]

    heads = [unstained_head(15 * turn) for turn in range(10)]
    assert settled("heads", heads).view == "level"
    assert (
        settled(
            "cells", [cv2.cvtColor(crop(seed=seed), cv2.COLOR_RGB2GRAY)[..., None].repeat(3, 2) for seed in range(10)]
        ).view
        == "both"
    )
    assert settled("heads", heads, {"for_grey_heads": False}).view == "both"
    own = settled("heads", heads, {"epochs": 2, "backbone": "test_vit"})
    assert (own.view, own.epochs, own.min_steps, own.backbone, own.lr) == ("level", 2, 0, "test_vit", None)
