import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest
from smears import fhir, loinc, scored
from support import cli, rows, smear

import spermorph
from spermorph.errors import ConflictError, SampleError
from spermorph.lab.analysis.add_cell import add_cell


def test_confirming_cannot_rubber_stamp_an_unfamiliar_model(sample):
    sample.confirm(scored(sample))
    report = spermorph.report(sample)
    assert (report["status"], report["percent_normal"], report["measure"]) == ("reviewed", 0, "normal forms")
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
    assert loinc(sample) == {"9704-8": None, "10622-9": 50, "10602-1": 50, "10603-9": 0, "10604-7": 50, "10608-8": 0}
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


def test_reviewers_and_the_command_line_at_once_lose_nothing(sample, photographs):
    with ThreadPoolExecutor(5) as pool:
        command = pool.submit(cli, "analyze", photographs, "--out", sample.path, "--um-per-pixel", "0.07")
        while not command.done():
            list(pool.map(lambda cell: sample.review(cell, "Normal"), scored(sample)))
    assert command.result().returncode == 0
    assert (sample.summary()["percent_normal"], sample.summary()["measurements"]["unit"]) == (100, "µm")


def test_a_tail_defect_never_lowers_a_figure_of_head_and_neck(sample):
    cells = scored(sample)
    sample.review(cells[:8], "Normal")
    sample.confirm(cells)
    for done, cell in enumerate(cells[:8]):
        assert (sample.summary()["percent_normal"], sample.summary()["measure"]) == (25, "normal head and neck")
        sample.review(cell, "ExcessCytoplasm" if done == 3 else "TailDefect", complete=done > 1)
    report = spermorph.report(sample)
    assert (report["percent_normal"], report["measure"], loinc(sample)["10622-9"]) == (0, "normal forms", 0)


def test_a_tail_defect_beside_abnormal_does_not_make_the_head_normal(sample):
    sample.review(1, "Normal")
    sample.review(2, "Abnormal", "TailDefect")
    sample.confirm(scored(sample))
    assert sample.summary()["counts"] == {"normal": 1, "of": 32}


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        (["HeadDefect", "TailDefect", "TaperedHead"], ("TaperedHead", "TailDefect")),
        (["TailDefect", "HeadDefect", "RoundHead", "ShortTail"], ("ShortTail", "RoundHead")),
    ],
)
def test_naming_a_defect_leaves_the_primary_one_first(sample, given, stored):
    sample.review(1, *given)
    assert sample.scoring().effective_verdicts[1].labels == stored


def test_a_verdict_has_a_finding_for_each_region_that_was_assessed(sample):
    sample.review(1, "Normal")
    sample.review(2, "ShortTail", complete=True)
    verdicts = sample.scoring().effective_verdicts
    assert verdicts[1].findings == {"head": "normal", "midpiece": "normal"}
    assert verdicts[2].findings == {"head": "normal", "midpiece": "normal", "tail": "abnormal", "cytoplasm": "normal"}


@pytest.mark.parametrize(("loose", "result"), [(5, {}), (6, {"loose head": {"cells": 6, "per_100": 23.1}})])
def test_loose_heads_above_20_per_100_are_a_result(sample, loose, result):
    sample.review(scored(sample)[:loose], excluded="loose head")
    sample.confirm(scored(sample))
    assert spermorph.report(sample)["loose_parts"] == result
    sent = {r["code"]["text"]: r["valueQuantity"]["value"] for r in fhir(sample) if "valueQuantity" in r}
    assert sent.get("Loose heads") == (23.1 if result else None)
    assert ("23.1 per 100" in (sample.path / "report.html").read_text(encoding="utf-8")) == bool(result)


def test_a_change_on_a_stale_cell_is_refused_and_says_who_changed_it(sample):
    seen = sample.review([1, 2], "Normal")
    defect = sample.review(1, "TailDefect", who="Ann", revision=seen)
    with pytest.raises(ConflictError, match=r"Ann changed cell 1 .* now TailDefect"):
        sample.review([2, 1], "Normal", complete=True, revision=seen)
    assert sample.summary()["revision"] == defect
    sample.review(2, "Normal", complete=True, revision=seen)
    sample.undo(defect, who="Bo")
    with pytest.raises(ConflictError, match=r"Bo changed cell 1 .* now Normal"):
        sample.review(1, "TailDefect", complete=True, revision=defect)


def test_a_page_is_not_confirmed_if_its_proposals_are_no_longer_those_shown(sample, trusted_model):
    shown = dict.fromkeys(scored(sample), "Abnormal")
    spermorph.sample(sample, set={"model": trusted_model})
    with pytest.raises(ConflictError, match="was shown as Abnormal"):
        sample.confirm(shown, shown=shown)
    assert sample.summary()["cells_reviewed"] == 0


def test_overturned_calls_move_an_automatic_figure_and_then_end_trust_in_the_model(sample, trusted_model):
    before = spermorph.sample(sample, set={"model": trusted_model})
    called_normal = [cell for cell, verdict in sample.scoring().effective_verdicts.items() if verdict.is_normal]
    assert before["status"] == "automatic" and len(called_normal) > 10
    sample.review(called_normal[1], "TailDefect")
    assert sample.summary()["percent_normal"] == before["percent_normal"]
    sample.review(called_normal[0], "Abnormal")
    moved = sample.summary()
    assert moved["status"] == "automatic" and moved["percent_normal"] == pytest.approx(
        before["percent_normal"] - 3, abs=1
    )
    assert moved["counts"]["normal"] == before["counts"]["normal"] - 1
    sample.review(called_normal, "Abnormal")
    assert sample.summary()["status"] == "withheld" and "overturned" in sample.summary()["withheld_because"]
    with pytest.raises(SampleError, match="no figure to sign"):
        spermorph.sign_off(sample, "A", reason="few cells")


def test_normal_cells_that_the_model_missed_end_trust_too(sample, trusted_model):
    spermorph.sample(sample, set={"model": trusted_model})
    sample.review([cell for cell, said in sample.scoring().effective_verdicts.items() if said.defects], "Normal")
    assert "calls of abnormal" in sample.summary()["withheld_because"]


def finished_check(sample):
    drawn = sample.draw_check(20)
    sample.review(drawn[::4], "Normal")
    sample.confirm(drawn, blind=True)
    return drawn


def test_a_random_check_outlasts_a_change_of_model(sample, photographs, run):
    drawn, before = finished_check(sample), sample.summary()
    after = spermorph.analyze(photographs, sample.path, run)
    assert after["model"]["name"] == "tiny" and sample.draw_check(20) == drawn
    assert [after[key] for key in ("status", "percent_normal", "interval")] == [
        "estimated",
        before["percent_normal"],
        before["interval"],
    ]


def test_the_sheet_of_an_estimate_has_the_weights_that_give_it(sample):
    finished_check(sample)
    report = spermorph.report(sample)
    weighted = [(float(row["weight"]), row["label"]) for row in rows(sample.path / "cells.csv") if row["weight"]]
    assert len(weighted) == 20 and sum(weight for weight, _ in weighted) == pytest.approx(32)
    normal = sum(weight for weight, label in weighted if label == "Normal")
    assert report["percent_normal"] == pytest.approx(100 * normal / 32, abs=0.501)


def test_a_random_check_stands_for_every_cell_as_photographs_come_and_go(sample, tmp_path):
    drawn = finished_check(sample)
    report = spermorph.analyze(smear(tmp_path / "more", range(5, 9)), sample.path)
    weights = sample.scoring().drawn
    assert (report["status"], report["random_check"]) == ("withheld", {"drawn": 40, "left": 20})
    assert set(drawn) < set(weights) and sum(weights.values()) == pytest.approx(64)
    spermorph.sample(sample, remove="synthetic-field-0.jpg")
    assert sum(sample.scoring().drawn.values()) == pytest.approx(56)


def test_a_random_check_can_be_taken_back_only_before_anything_else_happens(sample):
    drawn = sample.draw_check(20)
    sample.undo(sample.summary()["revision"])
    assert sample.summary()["random_check"]["drawn"] == 0 and sample.draw_check(20) == drawn
    change = sample.summary()["revision"]
    sample.review(drawn[0], "Normal")
    with pytest.raises(SampleError, match="straight after"):
        sample.undo(change)


def test_undoing_a_repair_brings_a_finished_random_check_back(sample):
    finished_check(sample)
    before = sample.scoring().drawn
    spermorph.sample(sample, set={"crops": True})
    assert spermorph.sample(sample, set={"crops": False})["status"] == "estimated" and sample.scoring().drawn == before
    spermorph.sample(sample, remove="synthetic-field-0.jpg")
    assert spermorph.sample(sample, restore="synthetic-field-0.jpg")["status"] == "estimated"
    assert sample.scoring().drawn == before


def test_normal_cells_outside_a_random_check_bound_its_figure_and_decide_its_measure(sample):
    drawn = sample.draw_check(20)
    sample.confirm(drawn, blind=True)
    sample.review([cell for cell in scored(sample) if cell not in drawn][:8], "Normal")
    report = sample.summary()
    assert (report["status"], report["percent_normal"], report["measure"]) == ("estimated", 25, "normal head and neck")
    assert "bounded" in [warning["code"] for warning in report["warnings"]]
