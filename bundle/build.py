"""Train the two bundled models, and copy them into the package.

python bundle/build.py SMIDS.zip HUSHEM_FOLDER RUNS [screen|head-shape]...
"""

import shutil
import sys
import zipfile
from pathlib import Path

import spermorph
from spermorph import taxonomy
from spermorph.data.dataset import open_dataset
from spermorph.files import write_csv

HERE = Path(__file__).parent


def both_laboratories(smids, hushem, runs):
    """One table of both sets, with each laboratory as a stain and HuSHeM's three defects as Abnormal."""
    unpacked = runs / "SMIDS-unpacked"
    with zipfile.ZipFile(smids) as archive:
        archive.extractall(unpacked)
    rows = [
        [str(data.source / item.path), taxonomy.ABNORMAL if item.label in taxonomy.REGION_OF else item.label, name]
        for name, data in (("SMIDS", open_dataset(unpacked)), ("HuSHeM", open_dataset(hushem)))
        for item in data.items
    ]
    write_csv(runs / "SMIDS+HuSHeM.csv", ["path", "label", "stain"], rows)
    return runs / "SMIDS+HuSHeM.csv"


def main(smids, hushem, runs, *names):
    for name in names or ("screen", "head-shape"):
        data = both_laboratories(smids, hushem, Path(runs)) if name == "screen" else hushem
        scores = spermorph.train(data, Path(runs) / name, HERE / f"{name}.toml")
        bundled = HERE.parent / "src" / "spermorph" / "models" / name
        shutil.rmtree(bundled, ignore_errors=True)
        shutil.copytree(Path(runs) / name / "model", bundled)
        print(f"{name}: accuracy {scores['accuracy']:.1%} on {scores['n']} images")


if __name__ == "__main__":
    main(*sys.argv[1:])
