"""Views cut once and kept in flat files, from which every job and epoch draws its batches."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from spermorph.data.dataset import Dataset
from spermorph.data.folds import Rows
from spermorph.errors import DataError, ImageError
from spermorph.files import atomic_file
from spermorph.imaging.decode import Image, pixel_hash
from spermorph.imaging.views import View, cut_views

_RESIDENT_BYTES = 500_000_000


def cut_all(dataset: Dataset, hashes: Sequence[str], views: Collection[View], folder: Path) -> None:
    """Write the views that the folder lacks, in one pass over the images."""
    missing = [view for view in set(views) if not (folder / view.name).exists()]
    if not missing:
        return
    with ExitStack() as stack:
        streams = {view: stack.enter_context(atomic_file(folder / view.name)) for view in missing}
        results = dataset.map(lambda image: (pixel_hash(image), cut_views(image, missing)))
        for item, digest, result in zip(dataset.items, hashes, results, strict=True):
            if isinstance(result, ImageError) or result[0] != digest:
                raise DataError(f"{item.path} is missing or has changed since the run began. Restore it.")
            for view, pixels in result[1].items():
                streams[view].write(pixels.tobytes())


def read_rows(folder: Path, view: View, rows: Rows) -> Image:
    """Plain reads, not a memory map, whose pages would count against the job's memory limit."""
    pixels = np.empty((len(rows), view.size, view.size, 3), np.uint8)
    with (folder / view.name).open("rb") as stream:
        for row, target in zip(rows.tolist(), pixels, strict=True):
            stream.seek(row * target.nbytes)
            stream.readinto(target.data)
    return pixels


class Pixels:
    """Networks' inputs by row. Small sets stay on the device; large ones are read a batch at a time."""

    def __init__(self, folder: Path, views: Iterable[View], device: torch.device) -> None:
        self.folder, self.device = folder, device
        self.resident = {
            view: torch.from_numpy(np.fromfile(folder / view.name, np.uint8))
            .view(-1, view.size, view.size, 3)
            .to(device)
            for view in set(views)
            if (folder / view.name).stat().st_size <= _RESIDENT_BYTES
        }

    def of(self, views: Iterable[View], rows: Rows) -> list[Tensor]:
        # The copy blocks: Apple's GPUs would otherwise read an array that has already been freed.
        return [
            self.resident[view][torch.from_numpy(rows)]
            if view in self.resident
            else torch.from_numpy(read_rows(self.folder, view, rows)).to(self.device)
            for view in views
        ]
