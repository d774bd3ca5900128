import shutil

import pytest
from smears import reopen, save_sheet, scored, sign
from support import cli, put, rows

import spermorph
from spermorph.errors import SampleError, SheetError
from spermorph.lab import report_files


def sheet(sample):
    return rows(sample.path / "cells.csv")


def normal_cells(sample):
    return [cell for cell, verdict in sample.scoring().effective_verdicts.items() if verdict.is_normal]


@pytest.fixture
def confirmed(sample):
    sample.confirm(scored(sample))
    spermorph.report(sample)
    return sample


def test_corrections_typed_into_a_stale_sheet_add_to_those_made_meanwhile(sample, photographs):
    table = sheet(sample)
    sample.review(3, "ShortTail")
    table[0]["label"], table[1]["excluded"] = "tapered + tail defect", "Overlap"
    save_sheet(sample, table[::-1], delimiter=";")
    spermorph.analyze(photographs, sample.path)
    entries = [(row["label"], row["excluded"]) for row in sheet(sample)[:4]]
    assert entries == [("TaperedHead+TailDefect", ""), ("", "overlap"), ("ShortTail", ""), ("", "")]
    assert sample.summary()["cells_reviewed"] == 2


def test_a_second_edit_of_a_row_in_the_still_open_sheet_counts(confirmed):
    table = sheet(confirmed)
    for label, normal in (("Normal", 1), ("RoundHead", 0), ("Normal", 1)):
        table[0]["label"] = label
        save_sheet(confirmed, table)
        assert spermorph.report(confirmed)["counts"]["normal"] == normal


def test_a_row_that_is_typed_back_is_refused_until_its_author_says_that_it_was_meant(confirmed):
    """It cannot be told from the untouched row in a second person's copy of the sheet."""
    table = sheet(confirmed)
    save_sheet(confirmed, [table[0] | {"label": "Normal"}, *table[1:]])
    spermorph.report(confirmed)
    save_sheet(confirmed, table)
    with pytest.raises(SheetError, match=r"line 2: It makes cell 1 Abnormal.*type again under reviewed"):
        sign(confirmed)
    assert normal_cells(confirmed) == [1]
    table[0]["reviewed"] = "Again"
    save_sheet(confirmed, table)
    assert sign(confirmed)["counts"]["normal"] == 0


def test_clearing_a_row_withdraws_its_review_and_it_can_be_reviewed_anew(sample):
    for label, reviewed in (("Normal", 1), ("", 0), ("Normal", 1)):
        table = sheet(sample)
        table[0] |= {"label": label, "reviewed": ""}
        save_sheet(sample, table)
        assert spermorph.report(sample)["cells_reviewed"] == reviewed


def test_a_label_that_is_typed_on_an_excluded_row_is_not_dropped(sample):
    sample.review(1, excluded="edge")
    spermorph.report(sample)
    table = sheet(sample)
    table[0]["label"] = "Normal"
    save_sheet(sample, table)
    with pytest.raises(SheetError, match="still excluded as edge"):
        spermorph.report(sample)


def test_an_edit_that_was_taken_does_not_overwrite_a_later_review_when_it_is_saved_again(confirmed):
    table = sheet(confirmed)
    table[0]["label"] = "Normal"
    save_sheet(confirmed, table)
    spermorph.report(confirmed)
    confirmed.review(1, "ShortTail")
    table[1]["label"] = "Normal"
    save_sheet(confirmed, table)
    spermorph.report(confirmed)
    assert normal_cells(confirmed) == [2]


def test_an_edit_that_is_older_than_a_review_is_named_and_overwrites_nothing(confirmed):
    table = sheet(confirmed)
    table[0]["label"] = table[4]["label"] = "Normal"
    save_sheet(confirmed, table)
    confirmed.review(5, "ShortTail", who="Ann")
    for attempt in (spermorph.report, sign):
        with pytest.raises(SheetError, match=r"line 6: It makes cell 5 Normal.*Ann changed cell 5 .* now ShortTail"):
            attempt(confirmed)
    assert normal_cells(confirmed) == [] and "Normal" in (confirmed.path / "cells.csv").read_text(encoding="utf-8")
    table[4]["label"] = "short tail"
    save_sheet(confirmed, table)
    sign(confirmed)
    assert normal_cells(confirmed) == [1]


def test_an_edit_does_not_change_a_signed_sample_and_is_kept_until_it_is_reopened(confirmed):
    sign(confirmed)
    table = sheet(confirmed)
    table[0]["label"] = "Normal"
    save_sheet(confirmed, table)
    with pytest.raises(SheetError, match="already signed"):
        spermorph.report(confirmed)
    assert confirmed.summary()["stage"] == "final" and reopen(confirmed)["counts"]["normal"] == 1


def test_a_sheet_with_a_slip_is_refused_and_left_as_typed(sample):
    table = sheet(sample)
    table[4]["label"] = "Nromal"
    save_sheet(sample, table, "utf-8")
    with pytest.raises(SampleError, match="line 6: 'Nromal'"):
        spermorph.report(sample)
    renamed = cli("sample", sample.path, "--set", "name=Other")
    assert (renamed.returncode, sheet(sample)[4]["label"]) == (0, "Nromal") and "line 6" in renamed.stderr


def test_another_samples_sheet_is_refused(sample, photographs, tmp_path):
    twin = put(tmp_path / "photos" / "=1+1.jpg", (photographs / "synthetic-field-0.jpg").read_bytes())
    spermorph.analyze(twin, tmp_path / "other")
    assert rows(tmp_path / "other" / "cells.csv")[0]["field"] == "'=1+1.jpg"
    shutil.copy(tmp_path / "other" / "cells.csv", sample.path)
    with pytest.raises(SampleError, match="not one of this sample's"):
        spermorph.report(sample)
    assert spermorph.sample(tmp_path / "other", remove="'=1+1.jpg")["fields"] == 0


def test_a_column_that_was_added_in_excel_is_kept_with_its_accents(confirmed):
    table = [row | {"Bemerkung": ""} for row in sheet(confirmed)]
    table[2] |= {"label": "Normal", "Bemerkung": "später prüfen"}
    save_sheet(confirmed, table[::-1], "cp1252", delimiter=";")
    for repair in ("remove", "restore"):
        spermorph.sample(confirmed, **{repair: "synthetic-field-0.jpg"})
    assert sign(confirmed)["counts"]["normal"] == 1
    spermorph.report(confirmed)
    assert [row["Bemerkung"] for row in sheet(confirmed)[:4]] == ["", "", "später prüfen", ""]
    assert "Bemerkung" not in rows(confirmed.path / "signed" / "version-1" / "cells.csv")[0]


def test_a_sheet_that_excel_holds_open_blocks_neither_a_report_nor_a_sign_off(confirmed, monkeypatch):
    def write_text(path, text, write=report_files.write_text):
        if path == confirmed.path / "cells.csv":
            raise PermissionError(13, "The process cannot access the file because it is being used by another process")
        write(path, text)

    monkeypatch.setattr(report_files, "write_text", write_text)
    table = sheet(confirmed)
    table[0]["label"] = "Normal"
    save_sheet(confirmed, table)
    assert "open in another program" in report_files.write_files(confirmed).sheet_problem
    confirmed.review(2, "Normal")
    assert sign(confirmed)["counts"]["normal"] == 2 and spermorph.report(confirmed)["stage"] == "final"
    assert [row["label"] for row in rows(confirmed.path / "signed" / "version-1" / "cells.csv")[:2]] == ["Normal"] * 2
