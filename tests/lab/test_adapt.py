import shutil

import numpy as np
import pytest
from support import field, labelled_folder, put, smear

import spermorph
from spermorph.data.dataset import open_dataset
from spermorph.data.synthetic.pictures import draw_field
from spermorph.errors import DataError
from spermorph.imaging.decode import encode


def reviewed(folder, seeds, share=1.0):
    """A sample whose cells are reviewed as they were drawn: normal and tapered by turns."""
    spermorph.analyze(smear(folder / "photos", seeds), folder / "sample")
    sample = spermorph.open_sample(folder / "sample")
    cells = sample.scoring().scored
    for cell in cells[: round(share * len(cells))]:
        centres = np.array(field(seeds[cell.field - 1])[1])
        sample.review(
            cell.id, ("Normal", "TaperedHead")[np.abs(centres - complex(cell.head.x, cell.head.y)).argmin() % 2]
        )
    return sample.path


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    return [reviewed(tmp_path_factory.mktemp("reviewed"), seeds) for seeds in ([0, 1, 2], [3, 4, 5])]


def test_few_cells_agree_well_but_give_no_automatic_figure(samples, tmp_path):
    scores = spermorph.adapt(samples, tmp_path / "ours")
    assert (scores["n"], scores["grouped_by"], scores["automatic"]) == (48, "sample", False)
    assert scores["after"]["agreement"] > 0.8 and spermorph.adapt(samples, tmp_path / "ours") == scores
    report = spermorph.analyze(smear(tmp_path / "photos", [0, 3]), tmp_path / "S", tmp_path / "ours")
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
    scores = spermorph.adapt(reviewed(tmp_path, [0, 1, 2], share=0.8), tmp_path / "ours")
    assert "no sample was reviewed in full" in scores["withheld_because"]


def test_a_copy_of_a_cell_adds_nothing_to_the_error_rates(tmp_path):
    data = labelled_folder(tmp_path / "data", {"Normal": 6, "RoundHead": 9})
    spermorph.adapt([data, shutil.copytree(data, tmp_path / "copy")], tmp_path / "ours")
    (counts,) = spermorph.load_model(tmp_path / "ours").manifest.normal_counts.values()
    assert (counts.normal, counts.abnormal) == (6, 9)


def test_too_few_normal_cells_are_refused(tmp_path):
    with pytest.raises(DataError, match="2 Normal cells and 9 others"):
        spermorph.adapt(labelled_folder(tmp_path / "data", {"Normal": 2, "RoundHead": 9}), tmp_path / "ours")


def test_reviewed_cells_export_grouped_by_sample(samples, tmp_path):
    folder = spermorph.dataset(samples, tmp_path / "dataset")
    for data in (open_dataset(folder), open_dataset(folder / "labels.csv")):
        assert (len(data.items), data.classes, data.synthetic) == (48, ("Normal", "TaperedHead"), True)
        assert len({item.patient for item in data.items}) == 2
