"""Make the fixture of a new format version, once: PYTHONPATH=tests python tests/stored/make.py tests/stored/format-N"""

import sys
import tempfile
from pathlib import Path

from support import TINY, field, labelled_folder, put

import spermorph
from spermorph.files import read_json, require_vacant, write_json
from spermorph.imaging.decode import encode


def make(folder, scratch):
    require_vacant(folder)
    crops = labelled_folder(folder / "crops", {"Normal": 5, "DoubleHead": 5})
    spermorph.train(
        crops, folder / "run", put(scratch / "tiny.toml", TINY + "[members.net]\ndrop_stages = 2\n"), folds=1
    )
    write_json(folder / "run" / "run.json", read_json(folder / "run" / "run.json") | {"source": "crops"})
    spermorph.analyze(put(scratch / "synthetic-field-1.jpg", encode(field(cells=4)[0], quality=60)), folder / "sample")
    sample = spermorph.open_sample(folder / "sample")
    sample.review(1, "Normal", complete=True)
    sample.undo(sample.review(2, "ShortTail"))
    sample.confirm(cell.id for cell in sample.scoring().scored)
    spermorph.sign_off(sample, "Fixture", reason="It has few cells, to stay small.")
    for lock in list(folder.rglob("*.lock")):
        lock.unlink()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        make(Path(sys.argv[1]), Path(scratch))
