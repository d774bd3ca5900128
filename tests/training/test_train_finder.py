import json

import numpy as np
import pytest
import torch
from support import field, put

import spermorph
from spermorph.data.synthetic.pictures import FIELD_SHAPE, lay_out_field, paint
from spermorph.errors import DataError
from spermorph.imaging.decode import encode
from spermorph.segmentation.labelme import write_outlines
from spermorph.segmentation.maps import CloseUpMap, FieldMap
from spermorph.training.finder.examples import close_up_example, field_example
from spermorph.training.finder.loop import train_network, varied
from spermorph.training.finder.outlined import read_outlined_fields
from spermorph.training.finder.targets import field_targets, known_from_drawing
from spermorph.training.finder.train import TASKS

CPU = torch.device("cpu")


@pytest.fixture
def outlined(tmp_path):
    rng = np.random.default_rng(0)
    cells, _ = lay_out_field(["Normal"] * 5, rng)
    put(tmp_path / "fields" / "one.jpg", encode(paint(cells, FIELD_SHAPE, 60, "GBL", rng)))
    write_outlines(
        tmp_path / "outlines" / "one.json", "one.jpg", FIELD_SHAPE, dict(enumerate(cell.outlines() for cell in cells))
    )
    return tmp_path / "fields"


def test_a_trained_finder_loads_and_says_what_it_learned_from(tmp_path, outlined):
    folder = spermorph.train_finder(tmp_path / "ours", outlined, steps=2, batch=2, device="cpu")
    assert json.loads((folder / "manifest.json").read_bytes())["outlined_fields"] == 1
    finder = spermorph.load_finder(folder)
    assert finder.identity.startswith("ours@")
    # Two steps teach it nothing, and it must say so rather than fail.
    assert finder.find(field()[0], 60).problem


def test_the_seed_decides_the_weights_and_training_lowers_the_loss():
    task = TASKS["close-up.onnx"]
    first, again, other = (train_network(task, [], 2, 2, seed, CPU).last[1].weight for seed in (0, 0, 1))
    assert torch.equal(first, again) and not torch.equal(first, other)
    examples = [task.example([], np.random.default_rng(index)) for index in range(8)]
    pictures, maps, trusted, drawn = torch.utils.data.default_collate(examples)
    before, after = (
        task.loss(
            train_network(task, [], steps, 2, 0, CPU).train()(pictures), maps / 255, trusted[:, None].float(), drawn
        )
        for steps in (1, 40)
    )
    assert after < 0.8 * before


@pytest.mark.parametrize("symmetry", range(8))
def test_directions_turn_with_the_picture(symmetry):
    side = 128
    cell = known_from_drawing(lay_out_field(["CurlyTail"], np.random.default_rng(1), 12)[0][0])
    cell = cell.moved(1, 64 + 64j - cell.neck)
    maps = torch.from_numpy(field_targets([cell], (side, side)))[None]
    turned = varied(torch.zeros(1, side, side, 3), maps.clone(), torch.ones(1, side, side), symmetry)[1][0].numpy()

    def mirrored(line):
        x, y = (side - 1 - along if symmetry & bit else along for along, bit in ((line.real, 1), (line.imag, 2)))
        return y + 1j * x if symmetry & 4 else x + 1j * y

    expected = field_targets([type(cell)([], cell.parts, None, list(map(mirrored, cell.lines)))], (side, side))
    on_ridge = expected[FieldMap.RIDGE] > 128
    assert on_ridge.sum() > 100
    assert np.abs(turned.astype(int) - expected)[FieldMap.COSINE :, on_ridge].max() <= 2


def test_examples_from_outlines_have_their_maps_on_the_stain(outlined):
    fields = read_outlined_fields([outlined])
    assert fields[0].head_length == pytest.approx(60, rel=0.1)
    for make, name in ((field_example, FieldMap.FLAGELLUM), (close_up_example, CloseUpMap.HEAD)):
        examples = [make(fields, np.random.default_rng(index)) for index in range(12)]
        from_outlines = [example for example in examples if not example.drawn]
        assert 0 < len(from_outlines) < len(examples)
        for picture, maps, trusted, _ in from_outlines:
            assert np.median(picture[(maps[name] > 200) & (trusted > 0)]) < 0.88 * np.median(picture)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{", "not a LabelMe file"),
        ('{"shapes": []}', "has a LabelMe file with a Nucleus"),
        ('{"shapes": [{"label": "Nucleus", "points": [[0, 0], [9, 0], [9, 9]]}]}', "no group_id"),
    ],
)
def test_bad_outlines_are_refused(tmp_path, outlined, content, cause):
    put(tmp_path / "outlines" / "one.json", content)
    with pytest.raises(DataError, match=cause):
        spermorph.train_finder(tmp_path / "ours", outlined, steps=1)
