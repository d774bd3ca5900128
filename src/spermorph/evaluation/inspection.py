"""`inspect`: what a dataset holds, and what in it could spoil a run."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from spermorph.data.dataset import Data, open_dataset
from spermorph.data.scan import scan
from spermorph.evaluation.annotators import annotator_agreement


def inspect(data: Data) -> dict[str, Any]:
    """Class counts, sizes, unreadable files, pixel duplicates, conflicting labels and the annotators' agreement.

    Args:
        data: Labelled images, in any form that `train` takes.
    """
    found = scan(open_dataset(data))
    items = found.dataset.items
    same = defaultdict(list)
    for item, digest in zip(items, found.hashes, strict=True):
        same[digest].append(item)
    duplicates = [group for group in same.values() if len(group) > 1]
    scheme = found.dataset.scheme
    counts = scheme.indicators(scheme.encode(item.label for item in items if not item.tied)).sum(axis=0)
    heights, widths = np.percentile(found.shapes, [0, 50, 100], axis=0).round().astype(int).T.tolist()
    return {
        "n": len(items),
        "synthetic": found.dataset.synthetic,
        "classes": {name: int(count) for name, count in zip(scheme.classes, counts, strict=True)},
        "several_labels": scheme.several,
        "annotators": annotator_agreement(found.dataset),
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
