"""The bundled finder on synthetic fields, whose truth is exact. These tests are no evidence of accuracy."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest
from finder_scores import counted, dice, with_scale_bar
from real import filled, resized
from sklearn.datasets import load_sample_images
from support import field

from spermorph import taxonomy
from spermorph.data.synthetic.cells import build_cell
from spermorph.data.synthetic.looks import STAINS
from spermorph.data.synthetic.pictures import FIELD_SHAPE, draw_crop, draw_field, lay_out_field, paint
from spermorph.data.synthetic.traits import Traits
from spermorph.errors import ImageError, ModelError, SpermorphError
from spermorph.segmentation import refusal
from spermorph.segmentation.finder import load_finder
from spermorph.segmentation.manifest import BUNDLED
from spermorph.segmentation.measurement_table import MEASUREMENTS

HEAD = 60
FINDER = load_finder()


def cell_at(at, degrees=0, seed=0, **traits):
    """A cell with a nearly straight tail, which points in the given direction."""
    cell = build_cell(replace(Traits(tail_waves=0.03), **traits), np.random.default_rng(seed))
    return cell.moved(HEAD * np.exp(1j * np.radians(degrees)), at)


def picture(*cells, shape=FIELD_SHAPE):
    return paint(cells, shape, HEAD, "Beslab", np.random.default_rng(0))


def nearest(cells, at):
    return min(cells, key=lambda cell: abs(complex(cell.head.x, cell.head.y) - at))


def assert_found(result, centres, within):
    heads = [complex(cell.head.x, cell.head.y) for cell in counted(result)]
    assert len(heads) == len(centres)
    assert all(min(abs(head - centre) for head in heads) < within for centre in centres)


@pytest.mark.parametrize(("stain", "head"), list(zip([*STAINS, "Beslab"], [20, 45, 110, 200], strict=True)))
def test_the_magnification_is_worked_out_and_every_head_found(stain, head):
    image, centres = field(1, stain=stain)
    image = resized(head / HEAD)(image)[0]
    assert head < 1.1 * FINDER.head_length(image) < 1.45 * head
    assert_found(FINDER.find(image), [centre * head / HEAD for centre in centres], 0.2 * head)


def test_a_field_of_every_class_gives_exactly_its_cells():
    image, centres = draw_field(taxonomy.CLASSES_18, "GBL", np.random.default_rng(2))
    result, by_label = FINDER.find(image, HEAD), dict(zip(taxonomy.CLASSES_18, centres, strict=True))
    assert nearest(result.cells, by_label.pop(taxonomy.PINHEAD)).excluded == "pinhead"
    assert_found(result, list(by_label.values()), 0.5 * HEAD)
    assert nearest(result.cells, by_label["DoubleHead"]).measurements["heads"] == 2


def test_each_part_lies_where_it_was_drawn():
    rng = np.random.default_rng(3)
    cells, centres = lay_out_field(["Normal", "VacuolatedHead"] * 3, rng)
    found = FINDER.find(paint(cells, FIELD_SHAPE, HEAD, "Histoplus", rng), HEAD).cells
    pairs = [(cell.outlines(), nearest(found, at).outlines) for cell, at in zip(cells, centres, strict=True)]
    for part, least in {"Acrosome": 0.88, "Nucleus": 0.88, "Vacuole": 0.75, "Midpiece": 0.75, "Tail": 0.8}.items():
        masks = [[filled(one.get(part, []), FIELD_SHAPE) for one in pair] for pair in pairs if part in pair[0]]
        assert np.median([dice(*pair) for pair in masks]) > least, part


def test_measurements_are_those_that_were_drawn():
    (cell,) = FINDER.find(picture(cell_at(200 + 500j, 10)), HEAD).cells
    sizes = cell.measurements
    assert set(sizes) == {measurement.name for measurement in MEASUREMENTS}
    expected = {"length": 1, "width": 0.65, "tail_length": Traits.tail_length}
    assert {name: sizes[name] / HEAD for name in expected} == pytest.approx(expected, rel=0.05)
    assert (sizes["midpiece_length"], sizes["midpiece_width"]) == pytest.approx((HEAD, 0.13 * HEAD), rel=0.25)
    assert sizes["acrosome_share"] == pytest.approx(0.53, abs=0.06)
    assert min(sizes["ellipticity"], sizes["symmetry"]) > 0.95
    assert max(sizes["midpiece_angle"], sizes["tail_bend"], sizes["tail_turn"]) < 20
    assert np.degrees(cell.head.angle) % 360 == pytest.approx(10, abs=4)
    assert (sizes["heads"], sizes["tails"], sizes["vacuoles"], sizes["cytoplasm_area"]) == (1, 1, 0, 0)


@pytest.mark.parametrize(
    ("traits", "name", "low", "high"),
    [
        ({"length": 1.35, "width": 0.5}, "ratio", 2.4, 2.9),
        ({"pear": 0.55}, "taper", 0.2, 0.45),
        ({"lumps": 0.13}, "ellipticity", 0.7, 0.93),
        ({"acrosome": 0.2}, "acrosome_share", 0.08, 0.25),
        ({"vacuole": 0.34}, "vacuole_share", 0.12, 0.24),
        ({"neck_bend": 1.4}, "midpiece_angle", 50, 100),
        ({"neck_offset": 0.24}, "midpiece_insertion", 0.25, 0.45),
        ({"neck_width": 0.36}, "midpiece_width", 0.24 * HEAD, 0.4 * HEAD),
        ({"cytoplasm": 0.75}, "cytoplasm_area", 0.3 * HEAD**2, 0.55 * HEAD**2),
        ({"tail_length": 3}, "tail_length", 2.7 * HEAD, 3.3 * HEAD),
        ({"tail_kink": 1.6}, "tail_bend", 60, 105),
        ({"tail_coil": 1.1}, "tail_turn", 270, 600),
        ({"tail_fork": 0.5}, "tails", 2, 2),
    ],
)
def test_a_defect_shows_in_its_measurement(traits, name, low, high):
    (cell,) = counted(FINDER.find(picture(cell_at(640 + 640j, **traits), shape=(1280, 1280)), HEAD))
    assert low <= cell.measurements[name] <= high


def test_crossing_tails_keep_to_their_own_cells():
    cells = [cell_at(200 + 300j, 20), cell_at(200 + 520j, -25, seed=1), cell_at(480 + 150j, 85, seed=2)]
    found = FINDER.find(picture(*cells), HEAD).cells
    for cell in cells:
        ours = nearest(found, cell.heads[0].centre).outlines["Tail"]
        assert dice(filled(ours, FIELD_SHAPE), filled(cell.outlines()["Tail"], FIELD_SHAPE)) > 0.75


def test_touching_heads_are_parted_and_the_rest_set_aside_with_their_reasons():
    whole, cut = [300 + 300j, 300 + 339j], 1000 + 500j
    others = cell_at(5 + 700j), cell_at(500 + 850j, tail_length=0), cell_at(300 + 100j, heads=0)
    result = FINDER.find(picture(cell_at(whole[0], -8), cell_at(whole[1], 8), cell_at(cut), *others), HEAD)
    assert_found(result, [*whole, cut], 6)
    assert sorted(cell.excluded for cell in result.cells if cell.excluded) == ["edge", "loose head", "pinhead"]
    assert [nearest(result.cells, at).tail_cut for at in (*whole, cut)] == [False, False, True]
    assert "tail_length" not in nearest(result.cells, cut).measurements
    assert "length" not in nearest(result.cells, 5 + 700j).measurements


def test_a_phone_photograph_through_the_eyepiece_with_a_scale_bar():
    image, centres = field(2)
    glass = np.median(image, (0, 1))
    photograph = cv2.copyMakeBorder(with_scale_bar(image), 588, 588, 760, 760, cv2.BORDER_CONSTANT, value=glass)
    radius = np.float32(np.hypot(*np.ogrid[-1100:1100, -1400:1400]) / 1050)
    photograph = np.uint8(photograph * (np.clip(30 * (1 - radius), 0, 1) * (1 - 0.4 * radius**2))[..., None])
    assert_found(FINDER.find(photograph), [centre + 760 + 588j for centre in centres], 12)


def test_a_field_of_150_cells_or_of_loose_heads_is_a_smear():
    places = [complex(x, y) for x in range(100, 2000, 130) for y in range(100, 1400, 130)]
    crowd = [cell_at(at, 37 * index, index, tail_length=4) for index, at in enumerate(places)]
    assert 145 <= len(counted(FINDER.find(picture(*crowd, shape=(1400, 2050))))) <= 150
    loose = [cell_at(at, 37 * index, index, tail_length=0) for index, at in enumerate(places[:7])]
    assert [cell.excluded for cell in FINDER.find(picture(*loose)).cells] == ["loose head"] * 7


def page_of_text():
    page = np.full((1000, 1300, 3), 245, np.uint8)
    for y in range(60, 1000, 60):
        cv2.putText(page, "Specimen 9080: good, or no good.", (20, y), 0, 1.8, (20, 20, 20), 5)
    return page


def dots():
    page = np.full((900, 900, 3), 235, np.uint8)
    for x in range(100, 900, 150):
        cv2.circle(page, (x, x), 30, (90, 20, 140), cv2.FILLED)
    return page


def embossed():
    grey = cv2.cvtColor(field()[0], cv2.COLOR_RGB2GRAY).astype(int)
    return np.dstack([np.uint8(np.clip(130 + grey - np.roll(grey, 5, axis=0), 0, 255))] * 3)


@pytest.mark.parametrize(
    ("make", "problem"),
    [
        (lambda: np.random.default_rng(0).normal(220, 4, (900, 900, 3)).astype(np.uint8), refusal.BLANK),
        (lambda: np.zeros((900, 900, 3), np.uint8), refusal.BLANK),
        (lambda: np.full((9, 3000, 3), 200, np.uint8), refusal.BLANK),
        (lambda: np.full((8, 8, 3), 200, np.uint8), refusal.BLANK),
        (lambda: cv2.GaussianBlur(field()[0], (0, 0), 9), refusal.BLURRED),
        (lambda: cv2.GaussianBlur(field()[0], (0, 0), 20), refusal.BLURRED),
        (lambda: cv2.subtract(np.full_like(field()[0], 200), field()[0]), refusal.DARK),
        (embossed, refusal.UNSTAINED),
        (lambda: load_sample_images().images[0], refusal.NOT_A_SMEAR),
        (lambda: load_sample_images().images[1], refusal.NOT_A_SMEAR),
        (page_of_text, refusal.NOT_A_SMEAR),
        (dots, refusal.NOT_A_SMEAR),
    ],
)
@pytest.mark.parametrize("head_length", [None, HEAD])
def test_what_is_no_smear_gives_no_cells_and_the_reason(make, problem, head_length):
    result = FINDER.find(make(), head_length)
    assert (result.cells, result.problem) == ((), problem)


def test_a_sample_is_judged_by_few_photographs_and_not_by_a_stray_one():
    images, asked = [field(seed)[0] for seed in range(3)], []

    def read(index):
        asked.append(index)
        if index == 0:
            raise ImageError("damaged")
        return resized(0.5)(images[0])[0] if len(asked) == 2 else images[index % 3]

    assert FINDER.sample_head_length(range(2000), read) == pytest.approx(1.1 * HEAD, rel=0.15)
    assert len(asked) <= 12 and max(asked) > 1000
    assert FINDER.sample_head_length([], read) is None


@pytest.mark.parametrize(("zoom", "noticed"), [(0.4, True), (0.6, True), (1.1, False), (2.5, True)])
def test_a_field_of_another_magnification_is_noticed(zoom, noticed):
    image = field(5)[0]
    usual, other = FINDER.head_length(image), resized(zoom)(image)[0]
    own = FINDER.other_head_length(other, FINDER.find(other, usual), usual)
    assert own == (pytest.approx(zoom * usual, rel=0.1) if noticed else None)


def test_a_crop_gives_its_own_cell():
    rng, found = np.random.default_rng(4), []
    for label in sorted(set(taxonomy.CLASSES_18) - {taxonomy.PINHEAD}):
        image, centre = draw_crop(label, "Beslab", rng)
        (cell,) = FINDER.find_in_crop(image).cells
        found.append(abs(complex(cell.head.x, cell.head.y) - centre) < 13 and not cell.excluded)
    assert all(found)
    assert FINDER.find_in_crop(np.full((90, 90, 3), 210, np.uint8)).problem == refusal.BLANK


def test_a_click_outlines_the_head_under_it_and_nothing_on_bare_glass():
    image = picture(cell_at(300 + 300j, -8), cell_at(300 + 339j, 8))
    cell = FINDER.outline_at(image, 312, 346, HEAD)
    assert (cell.head.x, cell.head.y) == pytest.approx((300, 339), abs=4)
    assert not cell.excluded and "Tail" in cell.outlines
    assert FINDER.outline_at(image, 900, 900, HEAD) is None
    assert FINDER.outline_at(image, -500, 5000, HEAD) is None


def test_threads_that_share_a_finder_get_the_same_cells():
    image = field(6)[0]
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda _: [cell.measurements for cell in FINDER.find(image, HEAD).cells], range(3)))
    assert len(results[0]) == 8 and results[0] == results[1] == results[2]


def test_a_wrong_head_length_or_folder_is_refused(tmp_path):
    with pytest.raises(SpermorphError, match="at least"):
        FINDER.find(field()[0], 0)
    with pytest.raises(ModelError, match="holds no finder"):
        load_finder(tmp_path)
    copy = shutil.copytree(BUNDLED, tmp_path / "copy")
    assert load_finder(copy).identity == FINDER.identity
    assert sum(file.stat().st_size for file in copy.iterdir()) <= 5_000_000
    (copy / "field.onnx").write_bytes(b"other")
    with pytest.raises(ModelError, match="damaged"):
        load_finder(copy)


def test_a_picture_with_more_heads_than_the_limit_gives_none_and_not_the_surest(monkeypatch):
    monkeypatch.setattr("spermorph.segmentation.finder.MAX_CELLS", 5)
    result = FINDER.find(field(cells=8)[0], HEAD)
    assert not result.cells and result.problem
