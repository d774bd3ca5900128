import shutil

import numpy as np
import pytest
from smears import reviewed_as_drawn, scored
from support import labelled_folder, put, rows, smear

import spermorph
from spermorph.data.dataset import open_dataset
from spermorph.data.synthetic.pictures import draw_field
from spermorph.errors import DataError
from spermorph.imaging.decode import encode


def test_few_cells_agree_well_but_give_no_automatic_figure(reviewed_samples, tmp_path):
    scores = spermorph.adapt(reviewed_samples, tmp_path / "ours")
    assert (scores["n"], scores["grouped_by"], scores["automatic"]) == (48, "sample", False)
    assert scores["after"]["agreement"] > 0.8 and spermorph.adapt(reviewed_samples, tmp_path / "ours") == scores
    report = spermorph.analyze(smear(tmp_path / "photos", [10, 13]), tmp_path / "S", tmp_path / "ours")
    assert report["status"] == "withheld" and "not precise enough" in report["withheld_because"]


def test_enough_cells_make_a_new_stain_automatic(tmp_path):
    def cells(name, seeds):
        for seed in seeds:
            labels = ["Normal"] * 4 + ["DoubleHead", "RoundHead"] * 8
            image, centres = draw_field(labels, "GBL", np.random.default_rng(seed))
            for index, (label, at) in enumerate(zip(labels, centres, strict=True)):
                x, y = round(at.real), round(at.imag)
                put(
                    tmp_path / name / f"sample-{seed}" / label / f"synthetic-{seed}-{index}.png",
                    encode(image[y - 90 : y + 90, x - 90 : x + 90], ".png"),
                )
        return tmp_path / name

    assert spermorph.adapt(cells("labelled", range(40)), tmp_path / "ours")["automatic"]
    unseen = cells("unseen", range(40, 50))
    assert spermorph.analyze(unseen, tmp_path / "S", crops=True)["status"] == "withheld"
    report = spermorph.analyze(unseen, tmp_path / "S", tmp_path / "ours", crops=True)
    assert report["status"] == "automatic" and report["percent_normal"] == pytest.approx(20, abs=4)


def test_cells_that_a_reviewer_picked_do_not_measure_error_rates(tmp_path):
    scores = spermorph.adapt(reviewed_as_drawn(tmp_path, [0, 1, 2], share=0.8), tmp_path / "ours")
    assert "no sample was reviewed in full" in scores["withheld_because"]


def test_a_copy_of_a_cell_adds_nothing_to_the_error_rates(tmp_path):
    data = labelled_folder(tmp_path / "data", {"Normal": 6, "RoundHead": 9})
    spermorph.adapt([data, shutil.copytree(data, tmp_path / "copy")], tmp_path / "ours")
    (counts,) = spermorph.load_model(tmp_path / "ours").manifest.normal_counts.values()
    assert (counts.normal, counts.abnormal) == (6, 9)


def test_too_few_normal_cells_are_refused(tmp_path):
    with pytest.raises(DataError, match="2 Normal cells and 9 others"):
        spermorph.adapt(labelled_folder(tmp_path / "data", {"Normal": 2, "RoundHead": 9}), tmp_path / "ours")


def test_reviewed_cells_export_grouped_by_sample(reviewed_samples, tmp_path):
    folder = spermorph.dataset(reviewed_samples, tmp_path / "dataset")
    for data in (open_dataset(folder), open_dataset(folder / "labels.csv")):
        assert (len(data.items), data.classes, data.synthetic) == (48, ("Normal", "TaperedHead"), True)
        assert len({item.patient for item in data.items}) == 2


def test_a_dataset_keeps_a_cells_several_defects(sample, tmp_path):
    sample.review(1, "TaperedHead", "ShortTail", complete=True)
    sample.review(2, "Normal")
    listed = rows(spermorph.dataset(sample, tmp_path / "dataset") / "labels.csv")
    assert [(row["label"], row["defects"], row["all_regions"]) for row in listed] == [
        ("TaperedHead", "TaperedHead+ShortTail", "yes"),
        ("Normal", "", ""),
    ]


def test_adapting_twice_scores_the_first_model_on_held_out_cells_too(sample, tmp_path):
    """The labels are random, so a model can only recite them."""
    cells = np.random.default_rng(0).permutation(scored(sample)).tolist()
    sample.review(cells[:16], "Normal")
    sample.confirm(cells)
    first = spermorph.adapt(sample.path, tmp_path / "first")
    second = spermorph.adapt(sample.path, tmp_path / "second", tmp_path / "first")
    assert second["before"] == first["after"] and second["before"]["agreement"] < 0.75


def test_cells_that_are_new_to_an_adapted_model_get_its_real_calls(reviewed_samples, tmp_path):
    spermorph.adapt(reviewed_samples[0], tmp_path / "first")
    exported = spermorph.dataset(reviewed_samples[1], tmp_path / "new")
    listed = rows(exported / "labels.csv")
    calls = spermorph.load_model(tmp_path / "first").predict([exported / row["path"] for row in listed])
    agreed = np.mean([call.label == row["label"] for call, row in zip(calls, listed, strict=True)])
    assert spermorph.adapt(exported, tmp_path / "second", tmp_path / "first")["before"]["agreement"] == agreed


def test_a_model_that_sees_no_tails_does_not_learn_a_tail_defect_as_abnormal(sample, tmp_path):
    cells = scored(sample)
    sample.review(cells[:10], "ShortTail")
    sample.review(cells[10:], "TailDefect", "TaperedHead")
    spermorph.adapt(sample.path, tmp_path / "ours")
    assert spermorph.load_model(tmp_path / "ours").manifest.data.counts == {"Normal": 10, "TaperedHead": 22}


def test_a_model_with_classes_that_it_cannot_see_gives_no_figure(tmp_path):
    data = labelled_folder(tmp_path / "data", {"Normal": 6, "RoundHead": 6, "ShortTail": 6})
    assert "does not see the tail" in spermorph.adapt(data, tmp_path / "ours")["withheld_because"]
