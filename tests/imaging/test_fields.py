import cv2
import numpy as np
import pytest
from real import finding_scores, resized, restained, through_eyepiece
from sklearn.datasets import load_sample_images
from support import field, needs_data

from spermorph.data.synthetic.cells import build_cell
from spermorph.data.synthetic.looks import STAINS
from spermorph.data.synthetic.pictures import FIELD_SHAPE, lay_out_field, paint
from spermorph.data.synthetic.traits import LOOSE_HEAD, traits_with
from spermorph.imaging.fields import BLANK, BLURRED, NOT_A_SMEAR, find_cells
from spermorph.imaging.framing import frame


def counted(image):
    return [cell.outlined for cell in find_cells(image).cells if not cell.excluded]


def assert_found(image, centres, within):
    heads = [complex(one.head.x, one.head.y) for one in counted(image)]
    assert len(heads) == len(centres)
    assert all(min(abs(head - centre) for head in heads) < within for centre in centres)


@pytest.mark.parametrize("zoom", [25 / 60, 1, 200 / 60])
@pytest.mark.parametrize("stain", STAINS)
def test_every_head_is_found_at_any_size_and_stain(stain, zoom):
    image, centres = field(1, stain=stain)
    assert_found(resized(zoom)(image)[0], [centre * zoom for centre in centres], 12 * zoom)


def test_a_phone_photograph_through_the_eyepiece():
    image, centres = field(2)
    photograph = cv2.copyMakeBorder(image, 988, 988, 1360, 1360, cv2.BORDER_CONSTANT, value=np.median(image, (0, 1)))
    ys, xs = np.ogrid[:3000, :4000]
    radius = np.float32(np.hypot(ys - 1500, xs - 2000) / 1400)
    photograph = np.uint8(photograph * (np.clip(30 * (1 - radius), 0, 1) * (1 - 0.4 * radius**2))[..., None])
    for place, colour in (((100, 2900), 255), ((1500, 2500), 255), ((1500, 600), 30)):
        cv2.putText(photograph, "Shot on Phone 80", place, 0, 3, (colour,) * 3, 6)
    assert_found(photograph, [centre + 1360 + 988j for centre in centres], 12)


def test_touching_heads_are_parted_and_the_rest_tallied_apart():
    rng = np.random.default_rng(3)

    def lying(at, defect="Normal"):
        return build_cell(traits_with({defect: 1}, rng), rng).moved(60, at)

    touching = [300 + 300j, 300 + 339j]
    alone = [700 + 200j, 700 + 500j, 900 + 800j]
    cells = [*(lying(at) for at in (*touching, *alone)), lying(5 + 700j), lying(200 + 950j, LOOSE_HEAD)]
    image = paint(cells, (1024, 1280), 60, "Beslab", rng)
    assert_found(image, touching + alone, 10)
    assert sorted(cell.excluded for cell in find_cells(image).cells if cell.excluded) == ["edge", "loose head"]


def test_sizes_are_those_that_were_drawn():
    image = np.full((600, 800, 3), 225, np.uint8)
    cv2.line(image, (400, 300), (700, 300), (170, 170, 200), 6)
    cv2.ellipse(image, ((400, 300), (90, 60), 0), (150, 110, 190), cv2.FILLED)
    cv2.ellipse(image, (400, 300), (45, 30), 0, -90, 90, (60, 20, 140), cv2.FILLED)
    (one,) = counted(image)
    assert (one.shape.length, one.shape.width) == pytest.approx((91, 61), rel=0.04)
    assert one.shape.area == pytest.approx(np.pi * 91 * 61 / 4, rel=0.05)
    assert one.shape.acrosome == pytest.approx(0.5, abs=0.06) and one.shape.ellipticity > 0.93


def page_of_text():
    page = np.full((1000, 1300, 3), 245, np.uint8)
    for y in range(60, 1000, 60):
        cv2.putText(page, "Sample 8090 of good food, or bad.", (20, y), 0, 1.8, (20, 20, 20), 5)
    return page


def dots():
    page = np.full((900, 900, 3), 235, np.uint8)
    for x in range(100, 900, 150):
        cv2.circle(page, (x, x), 30, (90, 20, 140), cv2.FILLED)
    return page


@pytest.mark.parametrize(
    ("make", "problem"),
    [
        (lambda: np.random.default_rng(0).normal(220, 4, (900, 900, 3)).astype(np.uint8), BLANK),
        (lambda: np.zeros((900, 900, 3), np.uint8), BLANK),
        (lambda: np.full((9, 3000, 3), 200, np.uint8), BLANK),
        (lambda: cv2.GaussianBlur(field()[0], (0, 0), 9), BLURRED),
        (lambda: load_sample_images().images[0], NOT_A_SMEAR),
        (lambda: load_sample_images().images[1], NOT_A_SMEAR),
        (page_of_text, NOT_A_SMEAR),
        (dots, NOT_A_SMEAR),
    ],
)
def test_what_is_no_smear_gives_no_cells_and_a_reason(make, problem):
    search = find_cells(make())
    assert (search.cells, search.problem) == ([], problem)


def test_a_frame_for_a_tail_model_holds_the_tail():
    rng = np.random.default_rng(4)
    cells, centres = lay_out_field(["Normal", "TaperedHead"], rng)
    image = paint(cells, FIELD_SHAPE, 60, "Beslab", rng)
    assert_found(image, centres, 12)
    for one in counted(image):
        drawn = cells[np.abs(np.array(centres) - complex(one.head.x, one.head.y)).argmin()].points
        span = np.hypot(np.ptp(drawn.real), np.ptp(drawn.imag))
        assert max(frame(image, one.head, 3, tails=False).crop.shape) == pytest.approx(3 * one.head.length, rel=0.25)
        assert span < np.hypot(*frame(image, one.head, 3, tails=True).crop.shape[:2]) < span + 4 * 60


@needs_data
def test_real_heads_are_found_and_outlined():
    scores = finding_scores()
    assert scores["f1"] >= 0.98 and scores["dice"] >= 0.93
    assert max(scores["length_error"], scores["width_error"]) <= 0.05


@needs_data
@pytest.mark.parametrize("change", [resized(0.5), resized(2), through_eyepiece, restained([1, 0, 2])])
def test_real_heads_are_found_in_changed_fields(change):
    assert finding_scores(change, step=2)["f1"] >= 0.96
