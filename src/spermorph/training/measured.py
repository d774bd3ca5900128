"""The finder's measurements of a run's images, which one voter classifies."""

import shutil
from pathlib import Path

import numpy as np

from spermorph.errors import DataError, ImageError, ModelError
from spermorph.files import read_arrays, write_arrays
from spermorph.inference.manifest import FINDER_FOLDER, Measuring
from spermorph.runs import Run
from spermorph.segmentation.features import NAMES, measurement_features
from spermorph.segmentation.finder import load_finder
from spermorph.segmentation.manifest import BUNDLED


def measure_all(run: Run) -> None:
    """Measure each image once. No label is used, so all splits share the result."""
    finder, rows = load_finder(), []
    found = run.dataset.map(lambda crop: measurement_features(finder, crop, NAMES))
    for item, row in zip(run.dataset.items, found, strict=True):
        if isinstance(row, ImageError):
            raise DataError(f"{item.path} can no longer be read ({row}). Restore it.")
        rows.append(row)
    write_arrays(run.measurements, {"values": np.stack(rows), "names": np.array(NAMES), "finder": finder.identity})


def copy_finder(run: Run, model_folder: Path) -> Measuring:
    """A model takes its finder along, since another one would measure differently."""
    stored = read_arrays(run.finished(run.measurements))
    if str(stored["finder"]) != load_finder().identity:
        raise ModelError(f"{run.path} was measured by the finder of another release. Export it with that release.")
    shutil.copytree(BUNDLED, model_folder / FINDER_FOLDER)
    return Measuring(finder=str(stored["finder"]), names=stored["names"].tolist())
