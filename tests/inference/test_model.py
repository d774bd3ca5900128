import json
import pickle
import shutil

import cv2
import numpy as np
import pytest
from real import DATA
from sklearn.datasets import load_sample_images
from support import HUSHEM, cli, crop, needs_data, put, rows

import spermorph
from spermorph.data.dataset import open_dataset
from spermorph.errors import ModelError
from spermorph.imaging import decode
from spermorph.imaging.heads import find_head
from spermorph.inference.explain import heat_map, hidden
from spermorph.inference.manifest import seal, verified_manifest
from spermorph.inference.model import BUNDLED, UNFAMILIAR, bundled_models


@pytest.fixture
def folder(run, tmp_path):
    return shutil.copytree(run / "model", tmp_path / "model")


def test_predict_writes_a_row_per_input_and_lists_what_failed(tmp_path):
    put(tmp_path / "in" / "細胞.PNG", decode.encode(crop(), ".png"))
    put(tmp_path / "=cmd().jpg", decode.encode(crop(), ".bmp"))
    put(tmp_path / "in" / "cut.jpg", decode.encode(crop())[:900])
    done = cli("predict", "in", "=cmd().jpg", "--out", "cells.csv", cwd=tmp_path)
    cut, foreign, formula = rows(tmp_path / "cells.csv")
    assert done.returncode == 1 and "cut.jpg" in done.stderr and cut["error"] and not cut["label"]
    assert list(cut) == ["path", "label", "confidence", "review", "error", "p_Normal", "p_Abnormal", "p_NotSperm"]
    assert foreign["path"].endswith("細胞.PNG") and formula["path"] == "'=cmd().jpg"
    assert foreign["confidence"] == formula["confidence"]


def test_predict_does_not_replace_a_runs_or_a_samples_own_table(run, sample, crops):
    for table in (run / "predictions.csv", sample.path / "cells.csv"):
        before, done = table.read_bytes(), cli("predict", crops, "--out", table)
        assert (done.returncode, table.read_bytes()) == (2, before) and "belongs to" in done.stderr


def test_a_wrong_model_path_is_refused_and_never_replaced_by_the_default(crops, tmp_path):
    done = cli("predict", crops, "--model", tmp_path / "nowhere")
    assert (done.returncode, done.stdout) == (2, "") and "There is no model at" in done.stderr


@pytest.mark.parametrize("bundled", [True, False])
def test_an_answer_does_not_depend_on_the_batch(run, bundled):
    model, images = spermorph.load_model(None if bundled else run), [crop(seed=seed) for seed in range(40)]
    for together, image in zip(model.predict(images)[::7], images[::7], strict=True):
        assert together.probabilities == pytest.approx(model.predict(image)[0].probabilities, abs=1e-5)


def test_export_writes_a_fold_that_gives_its_evaluated_labels(run, crops, tmp_path):
    evaluated = [row for row in rows(run / "predictions.csv") if row["fold"] == "2"]
    model = spermorph.load_model(spermorph.export(run, tmp_path / "fold", fold=2))
    assert [cell.label for cell in model.predict([crops / row["path"] for row in evaluated])] == [
        r["label"] for r in evaluated
    ]


@pytest.mark.parametrize("name", ["net.onnx", "familiarity.npz"])
def test_a_changed_byte_is_refused(folder, name):
    content = bytearray((folder / name).read_bytes())
    content[len(content) // 2] ^= 1
    put(folder / name, content)
    with pytest.raises(ModelError, match=f"{name} has changed"):
        spermorph.load_model(folder)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"Normal"', '"Nornal"', "checksum"),
        ('"file": "net.onnx"', '"file": "../net.onnx"', "leaves its folder"),
        ('"format": 3', '"format": 4', "newer than 3"),
    ],
)
def test_a_changed_manifest_is_refused(folder, old, new, cause):
    put(folder / "manifest.json", (folder / "manifest.json").read_text().replace(old, new))
    with pytest.raises(ModelError, match=cause):
        spermorph.load_model(folder)


def test_loading_runs_no_code_from_the_model(folder, tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    manifest = verified_manifest(folder)
    put(folder / "familiarity.npz", pickle.dumps(Trap()))
    seal(manifest, folder)
    with pytest.raises(ModelError, match="plain arrays"):
        spermorph.load_model(folder)
    assert not (tmp_path / "sprung").exists()


def test_the_bundled_models_are_small_and_credited():
    assert bundled_models() == ["head-shape", "screen"]
    assert sum(path.stat().st_size for path in BUNDLED.rglob("*.*")) < 25e6
    assert all("CC BY 4.0" in spermorph.load_model(name).manifest.data.credit[0] for name in bundled_models())


def test_evaluate_flags_another_stain(run, tmp_path):
    other = tmp_path / "other"
    for seed in range(10):
        put(
            other / ("Normal", "Abnormal")[seed % 2] / f"{seed}.png",
            decode.encode(crop(seed=seed, stain="GBL"), ".png"),
        )
    scores = spermorph.evaluate(run / "model", other, tmp_path / "out")
    assert scores["unfamiliar"] == 1 and list(scores["classes"]) == ["Normal", "Abnormal"]
    assert json.loads((tmp_path / "out" / "metrics.json").read_bytes())["n"] == 10


@needs_data
def test_blur_and_other_pictures_are_flagged_but_the_models_own_images_are_not():
    model, smids = spermorph.load_model(), open_dataset(DATA / "SMIDS.zip")
    own = list(
        smids.subset(row for row in range(0, 2500, 12) if smids.items[row].label != "NotSperm").map(lambda image: image)
    )

    def flagged(images):
        return np.mean([UNFAMILIAR in cell.review for cell in model.predict(images)])

    assert flagged(own) <= 0.05
    assert flagged([cv2.GaussianBlur(image, (0, 0), 6) for image in own]) > 0.9
    assert flagged(load_sample_images().images) == 1


@needs_data
def test_hiding_the_hottest_part_costs_more_than_hiding_a_random_part():
    model, rng, losses = spermorph.load_model(), np.random.default_rng(0), []
    for path in sorted(HUSHEM.glob("*/*.BMP"))[::12]:
        image = decode.read(path)
        head, heat = find_head(image), heat_map(model, image)
        hottest = np.unravel_index(heat.argmax(), heat.shape)[::-1]
        elsewhere = [(head.x, head.y) + rng.uniform(-0.6, 0.6, 2) * head.length for _ in range(5)]
        spots = [
            cv2.circle(np.zeros_like(heat), np.int_(at).tolist(), int(head.length / 4), 1, -1)
            for at in (hottest, *elsewhere)
        ]
        decision = model.answer(
            [model.prepare(one, head) for one in (image, *(hidden(image, s) for s in spots))]
        ).decision
        plain, hot, *others = decision.probabilities[:, decision.labels[0]]
        losses.append((plain - hot, plain - np.mean(others)))
    hot, random = np.mean(losses, axis=0)
    assert hot > 1.3 * random > 0


def test_explain_keeps_a_file_name_as_text(tmp_path):
    path = put(tmp_path / "a&lt;b.png", decode.encode(crop(), ".png"))
    assert cli("explain", path, "--out", tmp_path / "out").returncode == 0
    assert "a&amp;lt;b.png" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
