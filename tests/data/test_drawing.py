import numpy as np
import pytest

from spermorph.data.synthetic.cells import draw_cell
from spermorph.data.synthetic.slide import Slide
from spermorph.data.synthetic.smears import draw_smear
from spermorph.imaging.geometry import Ribbon, area_of, as_points, coverage


def test_the_same_seed_draws_the_same_smear():
    first, again, other = (draw_smear((128, 160), 32, np.random.default_rng(seed)).image for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_acrosome_and_nucleus_make_up_the_head():
    rng = np.random.default_rng(0)
    for label in ("Normal", "PyriformHead", "NarrowAcrosome"):
        cell = draw_cell(label, rng).moved(60, 0)
        parts = [area_of(as_points(cell.outlines()[part][0])) for part in ("Acrosome", "Nucleus")]
        assert sum(parts) == pytest.approx(area_of(cell.heads[0].outline), rel=0.01)


def test_a_looping_tail_is_stained_exactly_where_its_outlines_are():
    along = np.linspace(-2.2, 2.2, 200)
    loop = Ribbon(64 + 40j + 9 * (along**3 - 3 * along) + 14j * along**2, np.full(200, 5.0))
    slide = Slide((128, 128), 32, np.random.default_rng(0))
    slide.stain_ribbon(loop, np.ones(3))
    assert slide.density[0].sum() == pytest.approx(5 * loop.length, rel=0.01)
    assert np.abs(np.minimum(slide.density[0], 1) - coverage(loop.outlines(), slide.shape) / 255).max() < 0.4
