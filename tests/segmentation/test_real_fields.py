"""The bundled finder on real images. The limits lie a little under what benchmarks/finder.py measures."""

import finder_scores as scores
import pytest
from real import DATA, outlined_fields, resized, through_eyepiece
from support import HUSHEM, needs_data

from spermorph.imaging.decode import read
from spermorph.segmentation import refusal
from spermorph.segmentation.finder import load_finder

pytestmark = needs_data
FINDER = load_finder()


def test_every_part_agrees_with_the_publishers_outlines():
    found = scores.parsing_scores(FINDER)
    least = {"f1": 0.98, "dice head": 0.945, "dice acrosome": 0.83, "dice midpiece": 0.72, "tails followed": 0.66}
    assert {name: found[name] for name in least if found[name] < least[name]} == {}
    assert found["error ratio"] < 0.06 and found["error acrosome share"] < 0.05 and found["error midpiece angle"] < 5


@pytest.mark.parametrize("change", [resized(0.5), resized(2), through_eyepiece])
def test_heads_are_found_in_changed_fields(change):
    assert scores.parsing_scores(FINDER, change, list(outlined_fields(4)), parts=False)["f1"] >= 0.96


@pytest.mark.parametrize("nuisance", ["with a scale bar", "with a round cell"])
def test_pale_heads_are_found_beside_something_dark(nuisance):
    assert scores.scian_scores(FINDER, scores.NUISANCES[nuisance])["found"] >= 0.97


def test_the_head_is_found_in_every_crop_of_hushem():
    for path in sorted(HUSHEM.glob("*/*.BMP")):
        (cell,) = FINDER.find_in_crop(read(path)).cells
        assert cell.excluded in ("", "loose head") and 25 < cell.head.length < 75, path


def test_unstained_and_fluorescent_pictures_are_refused_as_such():
    problems = {path.stem: FINDER.find(read(path)).problem for path in (DATA / "NotSmears").iterdir()}
    assert problems == {
        "fluorescence": refusal.DARK,
        "unstained-1": refusal.UNSTAINED,
        "unstained-2": refusal.UNSTAINED,
    }
