import csv
import json
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest
from fhir.resources.R4B.bundle import Bundle
from support import cli, put, rows

import spermorph
from spermorph.errors import SampleError
from spermorph.lab.missed import add_cell


def scored(sample):
    return [cell.id for cell in sample.scoring().scored]


def fhir(sample):
    """The bundle's resources, once a FHIR library has validated it."""
    text = (sample.path / "report.fhir.json").read_text()
    Bundle.model_validate_json(text)
    return [entry["resource"] for entry in json.loads(text)["entry"]]


def loinc(sample):
    return {
        r["code"]["coding"][0]["code"]: r.get("valueQuantity", {}).get("value")
        for r in fhir(sample)
        if "coding" in r.get("code", {})
    }


def save(sample, table, **dialect):
    with (sample.path / "cells.csv").open("w", encoding="utf-8-sig", newline="") as stream:
        writer = csv.DictWriter(stream, list(table[0]), **dialect)
        writer.writeheader()
        writer.writerows(table)


def test_confirming_cannot_rubber_stamp_an_unfamiliar_model(sample):
    sample.confirm(scored(sample))
    report = spermorph.report(sample)
    assert (report["status"], report["percent_normal"], report["assessed"]) == ("reviewed", 0, ["head", "midpiece"])
    assert report["indices"] is None and report["defects"]["primary_only"]


def test_the_figure_is_of_normal_forms_once_the_normal_cells_are_seen_whole(sample):
    cells = scored(sample)
    sample.review(cells[:4], "Normal")
    assert sample.summary()["status"] == "withheld"
    sample.confirm(cells)
    report = spermorph.report(sample)
    assert (report["percent_normal"], report["interval"], report["reference_limit"]) == (12, [3.5, 29.0], None)
    assert loinc(sample) == {"9704-8": None} and report["replicates"]["normal"] == [4, 0]
    sample.review(cells[:4], "Normal", complete=True)
    assert spermorph.report(sample)["reference_limit"] == 4 and loinc(sample) == {"9704-8": None, "10622-9": 12}


def test_indices_need_every_region_of_every_cell(sample):
    cells = scored(sample)
    sample.review(cells[:16], "Normal", complete=True)
    sample.review(cells[16:], "TaperedHead", "VacuolatedHead", "TailDefect", complete=True)
    report = spermorph.report(sample)
    assert report["indices"] == {"tzi": 2, "mai": 3, "sdi": 1.5}
    assert loinc(sample) == {"9704-8": None, "10622-9": 50, "10602-1": 50, "10603-9": 0, "10604-7": 50}
    sample.review(cells[-1], "TaperedHead")
    assert sample.summary()["indices"] is None


def test_only_a_whole_random_check_gives_an_estimate(sample):
    drawn = sample.draw_check(20)
    sample.review(drawn[0], "Normal")
    sample.confirm(drawn[:-1], blind=True)
    assert sample.summary()["status"] == "withheld"
    sample.confirm(drawn, blind=True)
    report = spermorph.report(sample)
    assert report["status"] == "estimated" and report["interval"][0] < report["percent_normal"] < report["interval"][1]
    assert sample.draw_check(20) == drawn and set(drawn) < set(sample.draw_check(26))


def test_pinheads_leave_the_denominator(sample):
    sample.review(scored(sample)[0], "PinHead")
    assert (sample.summary()["cells_scored"], sample.summary()["excluded"]["pinhead"]) == (31, 1)


@pytest.mark.parametrize(
    ("labels", "options"),
    [(["Nromal"], {}), (["Normal", "ShortTail"], {}), (["Abnormal"], {"complete": True}), ([], {})],
)
def test_a_verdict_that_makes_no_sense_is_refused(sample, labels, options):
    with pytest.raises(SampleError):
        sample.review(1, *labels, **options)


def test_undo_withdraws_one_change_and_the_record_only_grows(sample):
    first, second = sample.review([1, 2], "Normal"), sample.review(2, "ShortTail")
    sample.undo(first)
    assert [cell.verdict and cell.verdict.labels for cell in sample.scoring().contents.cells[:2]] == [
        None,
        ("ShortTail",),
    ]
    assert [entry["kind"] for entry in sample.history()][-3:] == ["review", "review", "undo"] and second > first
    with (
        sqlite3.connect(sample.path / "sample.sqlite") as db,
        pytest.raises(sqlite3.IntegrityError, match="append-only"),
    ):
        db.execute("UPDATE answers SET label = 'Normal'")


def test_a_missed_cell_is_added_once_and_can_be_undone(sample):
    change, cell = add_cell(sample, spermorph.load_model(), 1, 20, 20)
    assert cell in scored(sample)
    with pytest.raises(SampleError, match="already has"):
        add_cell(sample, None, 1, 21, 21)
    sample.undo(change)
    assert cell not in scored(sample)


def test_a_signed_report_is_kept_when_a_correction_follows(sample):
    with pytest.raises(SampleError, match="no figure to sign"):
        spermorph.sign_off(sample, "A")
    seen = sample.confirm(scored(sample))
    assert spermorph.sign_off(sample, "<b>Ünal</b>", seen)["stage"] == fhir(sample)[0]["status"] == "final"
    signed = (sample.path / "report.html").read_bytes()
    assert "&lt;b&gt;Ünal".encode() in signed and fhir(sample)[0]["performer"] == [{"display": "<b>Ünal</b>"}]
    sample.review(scored(sample)[0], "Normal")
    assert (spermorph.report(sample)["stage"], sample.summary()["version"]) == ("preliminary", 2)
    with pytest.raises(SampleError, match="changed since"):
        spermorph.sign_off(sample, "B", seen)
    assert cli("report", sample.path, "--sign", "B").returncode == 0 and fhir(sample)[0]["status"] == "corrected"
    assert (sample.path / "signed" / "version-1" / "report.html").read_bytes() == signed


def test_corrections_typed_into_a_stale_sheet_add_to_those_made_meanwhile(sample, photographs):
    table = rows(sample.path / "cells.csv")
    sample.review(3, "ShortTail")
    table[0]["label"], table[1]["excluded"] = "tapered + tail defect", "Overlap"
    save(sample, table[::-1], delimiter=";")
    spermorph.analyze(photographs, sample.path)
    entries = [(row["label"], row["excluded"]) for row in rows(sample.path / "cells.csv")[:4]]
    assert entries == [("TaperedHead+TailDefect", ""), ("", "overlap"), ("ShortTail", ""), ("", "")]
    assert sample.summary()["cells_reviewed"] == 2


def test_a_sheet_with_a_slip_is_refused_and_left_as_typed(sample):
    table = rows(sample.path / "cells.csv")
    table[4]["label"] = "Nromal"
    save(sample, table)
    with pytest.raises(SampleError, match="line 6: 'Nromal'"):
        spermorph.report(sample)
    assert rows(sample.path / "cells.csv")[4]["label"] == "Nromal"


def test_another_samples_sheet_is_refused(sample, photographs, tmp_path):
    twin = put(tmp_path / "photos" / "=1+1.jpg", (photographs / "synthetic-field-0.jpg").read_bytes())
    spermorph.analyze(twin, tmp_path / "other")
    assert rows(tmp_path / "other" / "cells.csv")[0]["field"] == "'=1+1.jpg"
    shutil.copy(tmp_path / "other" / "cells.csv", sample.path)
    with pytest.raises(SampleError, match="not one of this sample's"):
        spermorph.report(sample)


def test_reviewers_and_the_command_line_at_once_lose_nothing(sample, photographs):
    with ThreadPoolExecutor(5) as pool:
        command = pool.submit(cli, "analyze", photographs, "--out", sample.path, "--um-per-pixel", "0.07")
        while not command.done():
            list(pool.map(lambda cell: sample.review(cell, "Normal"), scored(sample)))
    assert command.result().returncode == 0
    assert (sample.summary()["percent_normal"], sample.summary()["measurements"]["unit"]) == (100, "µm")
