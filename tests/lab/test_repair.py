import base64
import shutil

import pytest
from smears import fhir, reopen, resealed, scored, sign
from support import cli, field, put, rows, smear

import spermorph
from spermorph.errors import ModelError, SampleError
from spermorph.imaging.decode import encode
from spermorph.lab.store import cells, fields

FIRST = "synthetic-field-0.jpg"


def test_a_removed_photograph_is_in_no_new_report_or_export(sample, photographs, tmp_path):
    spermorph.analyze(put(tmp_path / "twin.jpg", (photographs / FIRST).read_bytes()), sample.path)
    sample.review([1, 2, 9], "Normal")
    sample.confirm(scored(sample))
    sign(sample)
    with sample.reading() as db:
        pictures = [base64.b64encode(picture).decode() for picture in (fields.preview(db, 1), cells.tile(db, 1))]
    assert all(picture in (sample.path / "report.html").read_text(encoding="utf-8") for picture in pictures)
    done = cli("sample", sample.path, "--reopen", "--remove", FIRST.upper(), "--reason", "Another slide")
    assert done.returncode == 0 and spermorph.analyze(photographs, sample.path)["fields"] == 3
    assert sign(sample)["counts"] == {"normal": 1, "of": 24}
    for file in ("report.html", "report.json", "report.fhir.json", "cells.csv"):
        text = (sample.path / file).read_text(encoding="utf-8")
        assert not any(trace in text for trace in (FIRST, *pictures))
    assert len(rows(spermorph.dataset(sample, tmp_path / "dataset") / "labels.csv")) == 24
    assert reopen(sample, restore=FIRST)["counts"] == {"normal": 3, "of": 32}


def test_a_repair_is_made_wholly_or_not_at_all_and_is_recorded(sample):
    before = sample.history()
    for asked in (
        {"set": {"name": "S-2"}, "remove": [FIRST, "absent.jpg"]},
        {"set": {"name": "S-2", "birth_date": "01/02/1990"}},
        {"set": {"name": "a/b"}},
        {"set": {"nmae": "S-2"}},
        {"set": {"crops": "perhaps"}},
        {"restore": FIRST},
        {"reopen": True, "who": "Bo", "reason": "It is open"},
    ):
        with pytest.raises(SampleError):
            spermorph.sample(sample, **asked)
    assert sample.history() == before and sample.summary()["fields"] == 4
    settings = ["--set", "name=S-2", "--set", "um_per_pixel=0,07 µm", "--set", "model=head-shape"]
    assert cli("sample", sample.path, *settings, "--by", "Bo", "--reason", "Typed in haste").returncode == 0
    recorded = sample.history()[len(before) :]
    assert [(change["who"], change["reason"]) for change in recorded] == [("Bo", "Typed in haste")] * 3
    report = sample.summary()
    assert (report["sample"], report["um_per_pixel"], report["model"]["name"]) == ("S-2", [0.07], "head-shape")


def test_details_reach_the_report_as_text(sample):
    details = {"patient_name": "<i>Σοφία</i>", "birth_date": "1990-02-01", "collected": "2026-12-30 08:15"}
    assert spermorph.sample(sample, set=details)["details"] == details
    assert "&lt;i&gt;Σοφία" in (sample.path / "report.html").read_text(encoding="utf-8")
    assert list(spermorph.sample(sample, set={"patient_name": "", "collected": None})["details"]) == ["birth_date"]


def test_whole_fields_given_as_crops_are_noticed_and_repaired(photographs, tmp_path):
    report = spermorph.analyze(photographs, tmp_path / "S", crops=True, um_per_pixel=0.07)
    assert report["cells_scored"] == 0 and "a whole field, not one cell" in report["warnings"][-1]["text"]
    assert cli("sample", tmp_path / "S", "--set", "crops=no").returncode == 0
    found = rows(tmp_path / "S" / "cells.csv")
    assert sum(bool(cell["rank"]) for cell in found) == 32 and {cell["unit"] for cell in found} == {"um"}


def test_a_cell_keeps_its_review_when_its_picture_becomes_a_crop_and_back(tmp_path):
    spermorph.analyze(put(tmp_path / "synthetic-two.png", encode(field(cells=2)[0], ".png")), tmp_path / "S")
    sample = spermorph.open_sample(tmp_path / "S")
    sample.review(scored(sample), "RoundHead", who="Ann")
    report = spermorph.sample(sample, set={"crops": True})
    assert (report["cells_scored"], report["cells_reviewed"], report["reviewers"]) == (1, 1, ["Ann"])
    sample.review(scored(sample), "Normal")
    assert spermorph.sample(sample, set={"crops": False})["counts"] == {"normal": 1, "of": 2}


def test_a_samples_identity_does_not_depend_on_its_folder(sample):
    before = fhir(sample)
    moved = spermorph.open_sample(sample.path.rename(sample.path.with_name("elsewhere")))
    report = spermorph.report(moved)
    assert (report["sample"], report["copy_of"], fhir(moved)) == ("S-1", None, before)
    spermorph.sample(moved, set={"name": "S-2"})
    assert fhir(moved)[0]["identifier"] == before[0]["identifier"]


def test_a_copied_folder_is_noticed_until_it_is_renamed(sample):
    copy = spermorph.open_sample(shutil.copytree(sample.path, sample.path.with_name("S-2")))
    assert (spermorph.report(copy)["copy_of"], sample.summary()["copy_of"]) == ("S-1", None)
    assert "copy of the folder S-1" in fhir(copy)[0]["conclusion"]
    assert spermorph.sample(copy, set={"name": "S-2"})["copy_of"] is None
    assert fhir(copy)[0]["identifier"] != fhir(sample)[0]["identifier"]
    with pytest.raises(SampleError, match="already called S-1"):
        spermorph.sample(copy, set={"name": "s-1"})


def test_a_samples_folder_can_be_moved_with_its_models(sample, trusted_model, tmp_path):
    shutil.copytree(trusted_model, sample.path.parent / "models" / "ours")
    spermorph.sample(sample, set={"model": "Ours"})
    moved, more = sample.path.parent.rename(tmp_path / "moved") / "S-1", smear(tmp_path / "more", [9])
    report = spermorph.analyze(more, moved)
    assert (report["fields"], report["model"]["name"], report["status"]) == (5, "ours", "automatic")
    shutil.rmtree(moved.parent / "models")
    assert spermorph.report(moved) == report
    with pytest.raises(ModelError, match="moved or changed"):
        spermorph.analyze(more, moved)


def test_a_sample_survives_new_bundled_weights(sample, tmp_path, monkeypatch):
    before = sample.scoring().predictions
    resealed(shutil.copytree(spermorph.load_model("head-shape").folder, tmp_path / "new" / "screen"), name="screen")
    for module in ("inference.model", "lab.analysis.models"):
        monkeypatch.setattr(f"spermorph.{module}.BUNDLED", tmp_path / "new")
    report = spermorph.analyze(smear(tmp_path / "more", [9]), sample.path)
    after = sample.scoring().predictions
    assert report["model"]["checksum"] == spermorph.load_model().manifest.checksum
    assert before.items() < after.items() and len(after) == report["cells_scored"] == 40
