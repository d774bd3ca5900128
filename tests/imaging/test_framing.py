import numpy as np
import pytest

import spermorph
from spermorph.data.synthetic.pictures import FIELD_SHAPE, lay_out_field, paint
from spermorph.imaging.framing import frame


def test_a_frame_for_a_tail_model_holds_the_tail():
    rng = np.random.default_rng(4)
    cells, centres = lay_out_field(["Normal", "TaperedHead"], rng)
    image = paint(cells, FIELD_SHAPE, 60, "Beslab", rng)
    found = [cell for cell in spermorph.load_finder().find(image).cells if not cell.excluded]
    assert len(found) == 2
    for one in found:
        drawn = cells[np.abs(np.array(centres) - complex(one.head.x, one.head.y)).argmin()].points
        span = np.hypot(np.ptp(drawn.real), np.ptp(drawn.imag))
        assert max(frame(image, one.head, 3, tails=False).crop.shape) == pytest.approx(3 * one.head.length, rel=0.25)
        assert span < np.hypot(*frame(image, one.head, 3, tails=True).crop.shape[:2]) < span + 4 * 60
