"""What a sample makes of retakes, neighbouring fields, other magnifications and a microscope's own files."""

import cv2
import numpy as np
import pytest
from real import DATA
from smears import scored
from support import FIELDS, cli, field, microscope_file, needs_data, put, rows

import spermorph
from spermorph.imaging.decode import encode, read
from spermorph.lab import gallery


def photograph(folder, name, image):
    return put(folder / f"synthetic-{name}.jpg", encode(np.ascontiguousarray(image)))


def resized(image, zoom):
    return cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)


def counted_in(folder):
    return [row["field"] for row in rows(folder / "cells.csv") if not row["excluded"]]


def test_a_retake_that_drifted_counts_once_and_the_report_says_so(tmp_path):
    image = field(0)[0]
    spermorph.analyze(photograph(tmp_path, "first", image[:-6, :-6]), tmp_path / "S")
    done = cli("analyze", photograph(tmp_path, "retake", image[6:, 6:]), "--out", tmp_path / "S")
    report = spermorph.report(tmp_path / "S")
    assert (report["cells_scored"], report["fields"]) == (8, 2) and report["repeated_cells"] >= 8
    assert "Each cell counts once" in done.stdout and "fewer than the 200" in done.stdout
    elsewhere = [outline.counted_elsewhere for outline in gallery.outlines(spermorph.open_sample(tmp_path / "S"), 2)]
    assert np.mean(elsewhere) > 0.8


def test_the_sharper_view_counts_unless_the_other_was_reviewed_or_it_is_removed(tmp_path):
    image = field(0)[0]
    spermorph.analyze(photograph(tmp_path, "soft", cv2.GaussianBlur(image, (0, 0), 2.5)[:-6, :-6]), tmp_path / "S")
    sample = spermorph.open_sample(tmp_path / "S")
    reviewed, unreviewed = scored(sample)[:2]
    sample.review(reviewed, "Normal")
    report = spermorph.analyze(photograph(tmp_path, "sharp", image[6:, 6:]), sample.path)
    assert sorted(counted_in(sample.path)) == ["synthetic-sharp.jpg"] * 7 + ["synthetic-soft.jpg"]
    assert report["cells_reviewed"] == 1
    with pytest.raises(spermorph.SpermorphError, match="counted in another photograph"):
        sample.review(unreviewed, "Normal")
    spermorph.sample(sample, remove="synthetic-sharp.jpg")
    assert counted_in(sample.path) == ["synthetic-soft.jpg"] * 8


def test_a_head_that_one_field_cuts_is_counted_in_its_neighbour(tmp_path):
    image, centres = field(1, cells=16)
    cut_at = round(sorted(centre.real for centre in centres)[11])
    halves = [photograph(tmp_path, "left", image[:, :cut_at]), photograph(tmp_path, "right", image[:, cut_at - 450 :])]
    assert spermorph.analyze(halves, tmp_path / "S")["cells_scored"] == 16


def test_different_fields_with_one_centred_cell_and_a_scale_bar_all_count(tmp_path):
    for seed in range(6):
        image, (centre, _) = field(seed, cells=2)
        around = cv2.getRectSubPix(image, (240, 240), (centre.real, centre.imag))
        around[215:230, 20:140] = 0
        photograph(tmp_path / "photos", seed, around)
    report = spermorph.analyze(tmp_path / "photos", tmp_path / "S")
    assert (report["fields"], report["repeated_fields"], report["repeated_cells"]) == (6, {}, 0)


@needs_data
def test_real_fields_count_once_however_they_were_saved_again(tmp_path):
    before = spermorph.analyze(FIELDS[:8], tmp_path / "S")
    for number, path in enumerate(FIELDS[:8]):
        put(tmp_path / "copies" / path.name, encode(resized(read(path), (1, 0.5, 0.75, 1.5)[number % 4]), quality=60))
    after = spermorph.analyze(tmp_path / "copies", tmp_path / "S")
    assert (after["cells_scored"], len(after["repeated_fields"])) == (before["cells_scored"], 8)


def test_a_photograph_of_another_magnification_is_caught_and_gives_no_wrong_size(sample, tmp_path):
    before = spermorph.sample(sample, set={"um_per_pixel": 0.07})
    smaller = photograph(tmp_path, "smaller", resized(field(9)[0], 0.5))
    report = spermorph.analyze(smaller, sample.path)
    assert (report["cells_scored"], report["other_magnification"]) == (40, [smaller.name])
    assert report["measurements"] == before["measurements"] and "magnification" in str(report["warnings"])
    assert {row["unit"] for row in rows(sample.path / "cells.csv") if row["field"] == smaller.name} == {"px"}
    report = spermorph.analyze(smaller, sample.path, um_per_pixel=0.14)
    assert (report["other_magnification"], report["measurements"]["cells"]) == ([], 40)


def test_each_page_of_a_microscopes_file_is_a_field_at_its_recorded_scale(tmp_path):
    file = put(tmp_path / "synthetic-slide.ome.tif", microscope_file(range(3), 0.07))
    report = spermorph.analyze(file, tmp_path / "S")
    assert (report["fields"], report["cells_scored"], report["um_per_pixel"]) == (3, 24, [0.07])
    assert spermorph.analyze(file, tmp_path / "S") == report
    assert spermorph.sample(tmp_path / "S", remove=f"{file.name} page 2")["cells_scored"] == 16
    assert np.abs(spermorph.open_sample(tmp_path / "S").photograph(3) - field(2)[0].astype(int)).max() <= 1


@pytest.mark.parametrize(("given", "recorded", "used"), [(0.08, 0.07, [0.08]), (None, 0.6, [])])
def test_a_recorded_scale_gives_way_to_a_given_one_and_is_ignored_if_absurd(tmp_path, given, recorded, used):
    file = put(tmp_path / "slide.ome.tif", microscope_file([0], recorded))
    assert spermorph.analyze(file, tmp_path / "S", um_per_pixel=given)["um_per_pixel"] == used


def test_analyze_stores_what_measure_gives(sample, photographs, tmp_path):
    spermorph.measure(photographs, tmp_path / "measured")
    measured, stored = rows(tmp_path / "measured" / "cells.csv"), rows(sample.path / "cells.csv")
    for ours, theirs in zip(stored, measured, strict=True):
        assert theirs.items() - ours.items() <= {("id", theirs["id"])}
    assert sample.summary()["finders"] == [spermorph.load_finder().identity]


@needs_data
@pytest.mark.parametrize("crops", [False, True])
def test_pictures_that_are_no_stained_smear_give_no_cells(tmp_path, crops):
    report = spermorph.analyze(DATA / "NotSmears", tmp_path / "S", crops=crops)
    assert (report["cells_scored"], len(report["fields_without_cells"])) == (0, 3)


def test_a_crop_in_which_no_head_can_be_outlined_is_still_shown_to_the_reviewer(tmp_path):
    smudge = cv2.GaussianBlur(
        cv2.circle(np.full((160, 160, 3), 220, np.uint8), (80, 80), 8, (120, 60, 160), -1), (0, 0), 9
    )
    assert spermorph.analyze(photograph(tmp_path, "smudge", smudge), tmp_path / "S", crops=True)["cells_scored"] == 1
