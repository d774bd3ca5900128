import json
import shutil
import sqlite3

import cv2
import numpy as np
import pytest
from real import DATA
from smears import resealed, scored
from support import FIELDS, HUSHEM, cli, field, needs_data, put, rows, smear

import spermorph
from spermorph.data.dataset import open_dataset
from spermorph.errors import SampleError, SpermorphError
from spermorph.imaging.decode import encode, read
from spermorph.lab.analysis.sources import distinct_names
from spermorph.segmentation.scale import parse_scale


def test_an_unfamiliar_sample_has_its_cells_but_no_figure_in_any_output(sample):
    report, cells = json.loads((sample.path / "report.json").read_bytes()), rows(sample.path / "cells.csv")
    assert (report["status"], report["percent_normal"], report["interval"], report["cells_scored"]) == (
        "withheld",
        None,
        None,
        32,
    )
    assert (
        report["counts"] is report["defects"] is report["replicates"] is None and "unlike" in report["withheld_because"]
    )
    assert {cell["label"] for cell in cells} == {""} and sorted(
        int(cell["rank"]) for cell in cells if cell["rank"]
    ) == [*range(1, 33)]
    assert '"%"' not in (sample.path / "report.fhir.json").read_text()
    page = (sample.path / "report.html").read_text(encoding="utf-8")
    assert "No figure" in page and "fewer than the 200" in page and "Synthetic" in page


def test_cells_are_where_they_were_drawn(sample):
    found = [
        complex(float(c["x"]), float(c["y"]))
        for c in rows(sample.path / "cells.csv")
        if c["field"] == "synthetic-field-2.jpg"
    ]
    assert all(min(abs(cell - centre) for cell in found) < 10 for centre in field(2)[1])


def test_bad_blank_and_repeated_files_are_named_and_the_rest_finish(tmp_path):
    photos = smear(tmp_path / "photos", [0])
    image = read(photos / "synthetic-field-0.jpg")
    put(photos / "z-same.png", encode(image, ".png"))
    put(
        photos / "z-smaller.jpg",
        encode(cv2.resize(image, None, fx=0.7, fy=0.7, interpolation=cv2.INTER_AREA), quality=70),
    )
    put(photos / "blank.png", encode(np.full((600, 800, 3), 220, np.uint8), ".png"))
    put(photos / "cut.jpg", encode(image)[:5000])
    done = cli("analyze", photos, "--out", tmp_path / "S")
    report = json.loads((tmp_path / "S" / "report.json").read_bytes())
    assert (done.returncode, report["cells_scored"], list(report["unreadable"])) == (1, 8, ["cut.jpg"])
    assert list(report["repeated_fields"]) == ["z-same.png", "z-smaller.jpg"] and "blank.png: blank" in done.stdout
    (photos / "cut.jpg").unlink()
    assert cli("analyze", photos, "--out", tmp_path / "S").returncode == 0


def test_files_of_one_name_in_two_folders_are_told_apart(tmp_path):
    content = (smear(tmp_path / "photos" / "second", [0]) / "synthetic-field-0.jpg").read_bytes()
    put(tmp_path / "photos" / "first" / "synthetic-field-0.jpg", content[:5000])
    done = cli("analyze", tmp_path / "photos", "--out", tmp_path / "S")
    report = json.loads((tmp_path / "S" / "report.json").read_bytes())
    assert (done.returncode, list(report["unreadable"])) == (1, ["first/synthetic-field-0.jpg"]) and report["synthetic"]
    assert {cell["field"] for cell in rows(tmp_path / "S" / "cells.csv")} == {"second/synthetic-field-0.jpg"}


def test_uploads_of_one_name_are_numbered():
    assert distinct_names(["a.jpg", "C:\\photos\\b.jpg", "A.JPG"]) == ["a.jpg", "b.jpg", "A.JPG (2)"]


def test_a_blank_field_alone_is_no_error(tmp_path):
    report = spermorph.analyze(
        put(tmp_path / "b.png", encode(np.full((600, 800, 3), 220, np.uint8), ".png")), tmp_path / "S"
    )
    assert (report["status"], report["cells_scored"]) == ("withheld", 0)


def test_further_photographs_take_the_samples_scale(sample, photographs, tmp_path):
    pixels = sample.summary()["measurements"]
    scaled = spermorph.analyze(photographs, sample.path, um_per_pixel=0.07)["measurements"]
    assert (pixels["unit"], scaled["unit"]) == ("px", "µm")
    assert scaled["width"]["median"] == pytest.approx(0.07 * pixels["width"]["median"], abs=0.01)
    report = spermorph.analyze(smear(tmp_path / "more", [9]), sample.path)
    assert (report["fields"], report["measurements"]["unit"], report["um_per_pixel"]) == (5, "µm", [0.07])
    assert "scale of 0.07 µm a pixel" in (sample.path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("typed", [0.07, "0.07", "0,07", " .07 ", "0.07 µm", "0,07μm/px", "0.07 um per pixel", "70 nm"])
def test_a_scale_is_read_as_people_type_it(typed):
    assert parse_scale(typed) == 0.07


@pytest.mark.parametrize("typed", [14, 0, float("nan"), "-0.07", "0.07 mm", "1.4 px/µm", "100x"])
def test_what_is_no_scale_is_refused(typed):
    with pytest.raises(SampleError, match="µm a pixel"):
        parse_scale(typed)


@pytest.mark.parametrize("scale", [0.7, 0.007])
def test_a_scale_that_makes_the_heads_absurd_is_refused_before_anything_is_stored(sample, photographs, tmp_path, scale):
    before = sample.summary()
    for attempt in (
        lambda: spermorph.analyze(photographs, tmp_path / "new", um_per_pixel=scale),
        lambda: spermorph.analyze(photographs, sample.path, um_per_pixel=scale),
        lambda: spermorph.sample(sample, set={"um_per_pixel": scale, "comment": "lost with the rest"}),
    ):
        with pytest.raises(SampleError, match="median head"):
            attempt()
    assert sample.summary() == before and not (tmp_path / "new").exists()


def test_files_are_told_apart_by_content_and_not_by_name(sample, tmp_path):
    name = "synthetic-field-0.jpg"
    assert cli("analyze", put(tmp_path / "a" / "x.jpg", b"junk"), "--out", sample.path).returncode == 1
    spermorph.analyze(put(tmp_path / "b" / "x.jpg", b"other junk"), sample.path)
    assert cli("analyze", put(tmp_path / "c" / "X.JPG", encode(field(8)[0])), "--out", sample.path).returncode == 0
    report = spermorph.analyze(put(tmp_path / "d" / name, encode(field(9)[0])), sample.path)
    assert (list(report["unreadable"]), report["fields"]) == (["x.jpg", "x.jpg (2)"], 6)
    assert {"X.JPG (3)", name, f"{name} (2)"} < {cell["field"] for cell in rows(sample.path / "cells.csv")}


def test_a_stopped_analysis_stays_unfinished_until_its_own_files_are_done(sample, tmp_path):
    def stop(done, total):
        raise KeyboardInterrupt

    sample.confirm(scored(sample))
    many = smear(tmp_path / "many", range(20, 44))
    with pytest.raises(KeyboardInterrupt):
        spermorph.analyze(many, sample.path, progress=stop)
    report = spermorph.analyze(smear(tmp_path / "one", [9]), sample.path)
    assert (report["unfinished"], report["status"]) == (True, "withheld")
    with pytest.raises(SampleError, match="has not finished"):
        spermorph.sign_off(sample, "A", reason="in a hurry")
    report = spermorph.analyze(many, sample.path)
    assert (report["unfinished"], report["fields"]) == (False, 29)


def test_more_fields_and_another_model_keep_corrections_and_earlier_answers(sample, photographs, run, tmp_path):
    sample.review(3, "TaperedHead")
    report = spermorph.analyze([photographs, smear(tmp_path / "more", [9])], sample.path, run)
    assert (report["fields"], report["model"]["name"]) == (5, "tiny")
    assert rows(sample.path / "cells.csv")[2]["label"] == "TaperedHead"
    with sqlite3.connect(sample.path / "sample.sqlite") as db:
        assert db.execute("SELECT count(DISTINCT model) FROM answers WHERE cell = 3").fetchone() == (2,)
    assert spermorph.analyze(photographs, sample.path)["revision"] == report["revision"]


def test_a_folder_of_the_users_is_not_made_a_sample(photographs):
    with pytest.raises(SpermorphError, match="already holds"):
        spermorph.analyze(photographs, photographs)


@pytest.fixture(scope="module")
def familiar(tmp_path_factory):
    """Crops that the bundled model was trained on. They test the paths, and say nothing of its accuracy."""
    smids, folder = open_dataset(DATA / "SMIDS.zip"), tmp_path_factory.mktemp("familiar")
    for label, count in (("Normal", 40), ("Abnormal", 180), ("NotSperm", 10)):
        chosen = smids.subset([row for row, item in enumerate(smids.items) if item.label == label][:count])
        for index, content in enumerate(chosen.map(lambda image: encode(image, ".png"))):
            put(folder / f"{index}-{label}.png", content)
    return folder


@needs_data
def test_a_bundled_model_gives_no_figure_even_for_its_own_laboratorys_cells(familiar, tmp_path):
    copy = shutil.copytree(spermorph.load_model().folder, tmp_path / "ours")
    for number, model in enumerate((None, copy)):
        report = spermorph.analyze(familiar, tmp_path / f"S-{number}", model, crops=True)
        assert (report["status"], report["excluded"]) == ("withheld", {}) and "bundled" in report["withheld_because"]
        assert report["model"]["unfamiliar_cells"] < 0.1 * report["cells_scored"]
    cells = rows(tmp_path / "S-0" / "cells.csv")
    assert {cell["label"] for cell in cells} == {""} and all(cell["rank"] for cell in cells)


@needs_data
def test_a_users_own_model_gives_a_corrected_figure_until_a_fifth_of_the_cells_are_foreign(familiar, crops, tmp_path):
    own = resealed(shutil.copytree(spermorph.load_model().folder, tmp_path / "ours"), name="ours")
    report = spermorph.analyze(familiar, tmp_path / "S", own, crops=True)
    rates, counts = report["model"]["corrected_for"], report["counts"]
    separation = rates["sensitivity"] - rates["false_normal"]
    expected = (counts["normal"] / counts["of"] - rates["false_normal"]) / separation
    assert (report["status"], report["percent_normal"]) == ("automatic", round(100 * expected))
    assert (report["measure"], report["reference_limit"]) == ("normal head and neck", None)
    assert report["excluded"]["debris"] >= 7 and "10622-9" not in (tmp_path / "S" / "report.fhir.json").read_text()
    report = spermorph.analyze(crops / "Normal", tmp_path / "S", crops=True)
    assert report["status"] == "withheld" and not report["excluded"]


@needs_data
def test_a_third_laboratorys_fields_are_withheld(tmp_path):
    assert spermorph.analyze(FIELDS[:6], tmp_path / "S")["status"] == "withheld"


@needs_data
def test_a_model_with_no_normal_class_gives_no_figure(tmp_path):
    for name in ("02_Tapered", "03_Pyriform"):
        shutil.copytree(HUSHEM / name, tmp_path / "data" / name)
    spermorph.adapt(tmp_path / "data", tmp_path / "model")
    report = spermorph.analyze(tmp_path / "data", tmp_path / "S", tmp_path / "model", crops=True)
    assert (report["status"], report["withheld_because"]) == ("withheld", "The model has no Normal class.")
