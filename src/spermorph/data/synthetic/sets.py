"""`synth`: a synthetic dataset laid out as Hi-LabSpermMorpho is, and synthetic fields."""

from pathlib import Path

import numpy as np

from spermorph import taxonomy
from spermorph.data.dataset import SYNTHETIC_FIELD_PREFIX, SYNTHETIC_PREFIX
from spermorph.data.synthetic.looks import STAINS
from spermorph.data.synthetic.pictures import draw_crop, draw_field
from spermorph.errors import SpermorphError
from spermorph.files import PathLike, atomic_folder, require_vacant, write_csv, write_text
from spermorph.imaging.decode import encode
from spermorph.parallel import ordered_map

DEFAULT_CELLS = 1800
MAX_IMAGES = 1_000_000
TRUTH = f"fields/{SYNTHETIC_PREFIX}truth.csv"

# Hi-Lab's BesLab counts (the two-stage paper's Table 1), in the order of taxonomy.CLASSES_18.
_COUNTS = np.array([599, 3572, 1399, 257, 979, 1697, 48, 2055, 782, 1154, 1978, 192, 366, 42, 706, 1445, 200, 991])
_NOTICE = "These images are synthetic. spermorph drew them, and no score on them is evidence of accuracy.\n"


def class_counts(cells: int) -> list[int]:
    """The papers' imbalance, but with up to five of each class first, so that a small set has them all."""
    floor = min(5, cells // len(_COUNTS))
    bounds = np.rint(np.cumsum(_COUNTS) / _COUNTS.sum() * (cells - floor * len(_COUNTS))).astype(int)
    return [floor + int(count) for count in np.diff(bounds, prepend=0)]


def synth(out: PathLike, cells: int | None = None, fields: int = 0, seed: int = 0) -> Path:
    """Draw crops into a folder per stain and class, and fields into `fields/` with their truth in a CSV."""
    cells = (0 if fields else DEFAULT_CELLS) if cells is None else cells
    if min(cells, fields, seed) < 0 or not 0 < cells + fields <= MAX_IMAGES:
        raise SpermorphError(f"Ask for 1 to {MAX_IMAGES:,} cells and fields, and a seed of 0 or more.")
    require_vacant(Path(out))
    labels, stains = np.repeat(taxonomy.CLASSES_18, class_counts(cells)), list(STAINS)
    with atomic_folder(Path(out)) as folder:

        def crop(index: int) -> None:
            stain = stains[index % len(stains)]
            path = folder / f"{SYNTHETIC_PREFIX}{stain}" / labels[index] / f"{SYNTHETIC_PREFIX}{index:06}.jpg"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(encode(draw_crop(labels[index], stain, np.random.default_rng([seed, 0, index]))[0]))

        def field(index: int) -> list[list[object]]:
            rng, name = np.random.default_rng([seed, 1, index]), f"{SYNTHETIC_FIELD_PREFIX}{index + 1:04}.jpg"
            present = rng.choice(taxonomy.CLASSES_18, rng.integers(6, 11), p=_COUNTS / _COUNTS.sum()).tolist()
            image, centres = draw_field(present, stains[seed % len(stains)], rng)
            (folder / "fields").mkdir(exist_ok=True)
            (folder / "fields" / name).write_bytes(encode(image))
            return [[name, round(at.real), round(at.imag), label] for at, label in zip(centres, present, strict=True)]

        list(ordered_map(crop, range(cells)))
        if truth := [row for rows in ordered_map(field, range(fields)) for row in rows]:
            write_csv(folder / TRUTH, ["field", "x", "y", "label"], truth)
        write_text(folder / "SYNTHETIC.txt", _NOTICE)
    return Path(out)
