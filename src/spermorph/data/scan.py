"""What decoding a whole dataset shows: sizes, unreadable files, duplicates and conflicting labels."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from spermorph.data.dataset import Dataset, open_dataset
from spermorph.errors import DataError, ImageError
from spermorph.files import PathLike
from spermorph.imaging.decode import pixel_hash


@dataclass(frozen=True)
class Scan:
    """`dataset` holds the readable images, which `hashes` and `shapes` follow. `failures` maps path to cause."""

    dataset: Dataset
    hashes: tuple[str, ...]
    shapes: tuple[tuple[int, ...], ...]
    failures: dict[str, str]


def scan(dataset: Dataset) -> Scan:
    results = list(dataset.map(lambda image: (pixel_hash(image), image.shape[:2])))
    failures = {i.path: str(r) for i, r in zip(dataset.items, results, strict=True) if isinstance(r, ImageError)}
    readable = {row: result for row, result in enumerate(results) if not isinstance(result, ImageError)}
    if not readable:
        path, cause = next(iter(failures.items()))
        raise DataError(f"None of the {len(results)} images can be read. The first is {path}: {cause}.")
    hashes, shapes = zip(*readable.values(), strict=True)
    return Scan(dataset.subset(readable), hashes, shapes, failures)


def inspect(data: PathLike) -> dict[str, Any]:
    """Class counts, sizes, unreadable files, pixel duplicates and conflicting labels of a dataset."""
    found = scan(open_dataset(data))
    items = found.dataset.items
    same = defaultdict(list)
    for item, digest in zip(items, found.hashes, strict=True):
        same[digest].append(item)
    duplicates = [group for group in same.values() if len(group) > 1]
    counts = Counter(item.label for item in items)
    heights, widths = np.percentile(found.shapes, [0, 50, 100], axis=0).round().astype(int).T.tolist()
    return {
        "n": len(items),
        "synthetic": found.dataset.synthetic,
        "classes": {name: counts[name] for name in found.dataset.classes},
        "patients": len({item.patient for item in items if item.patient}),
        "stains": dict(Counter(item.stain for item in items if item.stain)),
        "folds": dict(Counter(item.fold for item in items if item.fold)),
        "width": dict(zip(("min", "median", "max"), widths, strict=True)),
        "height": dict(zip(("min", "median", "max"), heights, strict=True)),
        "unreadable": found.failures,
        "duplicates": [[item.path for item in group] for group in duplicates],
        "conflicts": [
            [{"path": item.path, "label": item.label} for item in group]
            for group in duplicates
            if len({item.label for item in group}) > 1
        ],
        "notes": list(found.dataset.notes),
    }
