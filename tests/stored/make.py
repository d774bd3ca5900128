"""Make the fixture of a new format version, once, for the kind that has changed.

PYTHONPATH=tests python tests/stored/make.py tests/stored/format-N run|sample|adapted
"""

import shutil
import sys
import tempfile
from pathlib import Path

from drawn_laboratory import MANY, Smear, review
from support import TINY, field, labelled_folder, put

import spermorph
from spermorph.criteria.learned import inputs_of
from spermorph.files import read_json, require_vacant, write_csv, write_json
from spermorph.imaging.decode import encode, shrunk


def make_run(folder, scratch):
    """It has several labels a cell, three annotators and a training seed of its own."""
    crops = labelled_folder(folder / "crops", {"Normal": 4, "DoubleHead": 4, "ShortTail": 4})
    votes = [
        [path.relative_to(crops).as_posix(), path.parent.name.replace("Short", also), annotator]
        for path in sorted(crops.rglob("*.png"))
        for annotator, also in (("a", "ThickNeck+Short"), ("b", "ThickNeck+Short"), ("c", "Short"))
    ]
    write_csv(crops / "labels.csv", ["path", "label", "annotator"], votes)
    recipe = put(scratch / "tiny.toml", TINY + "[members.net]\ndrop_stages = 2\n")
    spermorph.train(crops / "labels.csv", folder / "run", recipe, folds=1, training_seed=1)
    # The report is rebuilt from the rest, and is most of the folder's size.
    for name in ("figures", "tables"):
        shutil.rmtree(folder / "run" / name)
    for name in ("report.html", "report.tex", "methods.tex", "methods.txt", ".contents.json"):
        (folder / "run" / name).unlink()
    write_json(folder / "run" / "run.json", read_json(folder / "run" / "run.json") | {"source": "crops/labels.csv"})


def make_sample(folder, scratch):
    """It has a retake, a removed photograph, a rejected file, a random check, an undo and two signed versions."""
    images = [shrunk(field(seed, cells=12)[0], 640) for seed in range(3)]
    for number, image in enumerate([*images, images[0][6:, 6:]]):
        put(scratch / f"synthetic-field-{number}.jpg", encode(image, quality=60))
    put(scratch / "synthetic-wrecked.jpg", b"junk")
    spermorph.analyze(scratch, folder / "sample", um_per_pixel=0.14)
    sample = spermorph.open_sample(folder / "sample")
    drawn = sample.draw_check(20, who="Fixture")
    sample.review(drawn[:3], "Normal", complete=True, who="Fixture")
    sample.undo(sample.review(drawn[3], "ShortTail"))
    sample.review(drawn[4], "Normal", tail_cut=True, who="Fixture")
    sample.confirm(drawn, blind=True, who="Fixture")
    spermorph.sign_off(sample, "Fixture", reason="It has few cells, to stay small.")
    repair = {"set": {"patient_id": "0"}, "remove": "synthetic-field-2.jpg"}
    spermorph.sample(sample, **repair, reopen=True, who="Fixture", reason="It shows a correction.")
    sample.confirm(sample.scoring().drawn, blind=True, who="Fixture")
    spermorph.sign_off(sample, "Fixture", reason="It has few cells, to stay small.")


def make_adapted(folder, scratch):
    """A model of all four regions, and its chance of normal for some cells. Its network is the stored run's."""
    smear = Smear(seed=1, share=0.3, tail_defects=MANY, fields=6)
    sample = smear.analysed(scratch / "sample")
    review(sample, smear.truth(sample))
    spermorph.adapt(sample.path, folder / "adapted" / "model", Path(__file__).with_name("format-1") / "run")
    scoring, model = sample.scoring(), spermorph.load_model(folder / "adapted" / "model").manifest.region_model
    cells = [(scoring.proposed.quantities[cell.id], cell.tail_cut, 0.5) for cell in scoring.scored[:8]]
    chances = model.chances([inputs_of(*cell) for cell in cells])
    write_json(folder / "adapted" / "chances.json", {"cells": cells, "chances": chances.tolist()})


if __name__ == "__main__":
    folder, kind = Path(sys.argv[1]), sys.argv[2]
    require_vacant(folder / kind)
    with tempfile.TemporaryDirectory() as scratch:
        {"run": make_run, "sample": make_sample, "adapted": make_adapted}[kind](folder, Path(scratch))
    for lock in list(folder.rglob("*.lock")):
        lock.unlink()
