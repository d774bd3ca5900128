"""Decoding a whole dataset, for each image's hash and size."""

from dataclasses import dataclass

from spermorph.data.dataset import Dataset
from spermorph.errors import DataError, ImageError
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
