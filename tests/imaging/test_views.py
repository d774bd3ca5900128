import numpy as np
import pytest
from real import whole_cell_scores
from support import crop, needs_data

from spermorph import taxonomy
from spermorph.data.synthetic.looks import STAINS
from spermorph.data.synthetic.pictures import draw_crop
from spermorph.imaging.heads import find_head
from spermorph.imaging.views import View, cut_views

HEAD, WHOLE = View("head", 64), View("whole", 64)


@pytest.mark.parametrize("stain", STAINS)
def test_the_head_is_found_in_whole_synthetic_cells(stain):
    rng, found = np.random.default_rng(1), []
    for label in sorted(set(taxonomy.CLASSES_18) - {taxonomy.PINHEAD}) * 4:
        image, centre = draw_crop(label, stain, rng)
        head = find_head(image)
        found.append(abs(complex(head.x, head.y) - centre) < 13)
    assert np.mean(found) > 0.95


@needs_data
def test_the_head_is_found_among_real_neighbours():
    scores = whole_cell_scores(step=6)
    assert scores["found"] > 0.85 and scores["pointed"] > 0.9 and scores["tail_in_box"] > 0.7


def test_the_head_view_does_not_depend_on_how_the_cell_lies():
    views = [cut_views(np.ascontiguousarray(np.rot90(crop(), turn)), [HEAD])[HEAD].astype(int) for turn in range(4)]
    assert max(np.abs(view - views[0]).mean() for view in views) < 4


def test_a_thick_midpiece_is_not_taken_for_part_of_the_head():
    heads = [find_head(crop(seed=seed)) for seed in range(40)]
    assert np.mean([head.length / head.width < 2 for head in heads]) >= 0.9


def test_a_crop_with_no_head_is_shown_whole():
    views = cut_views(np.full((40, 90, 3), (200, 190, 180), np.uint8), [HEAD, WHOLE])
    assert np.array_equal(views[HEAD], views[WHOLE])
    assert (views[WHOLE] == (200, 190, 180)).all()
