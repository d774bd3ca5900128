"""Reviewed cells as labelled crops, for adapting a model and for training one."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from spermorph import taxonomy
from spermorph.data.dataset import SYNTHETIC_PREFIX
from spermorph.errors import SampleError
from spermorph.files import PathLike, atomic_folder, require_vacant, write_csv
from spermorph.imaging import decode
from spermorph.imaging.framing import Frame
from spermorph.inference.manifest import Manifest
from spermorph.lab import who
from spermorph.lab.reading import framed
from spermorph.lab.records import Cell
from spermorph.lab.sample import Sample, open_sample
from spermorph.lab.scoring import Scoring
from spermorph.lab.sheet import take_edits
from spermorph.lab.summary import is_synthetic
from spermorph.parallel import ordered_map

_NOT_IN_NAMES = re.compile(r"[^\w -]")
_CLASS_OF = {reason: name for name, reason in taxonomy.UNCOUNTED.items()}


@dataclass(frozen=True)
class Reviewed:
    """`labels` maps the reviewed cells that have a class to it: a cell cut by the edge has none."""

    sample: Sample
    scoring: Scoring
    labels: dict[int, str]

    def frames(self, model: Manifest) -> Iterator[tuple[int, Frame]]:
        """In the order of `labels`."""
        cells: dict[int, list[Cell]] = defaultdict(list)
        for cell in _by_field(self.scoring):
            if cell.id in self.labels:
                cells[cell.field].append(cell)

        def of_field(field: int) -> list[tuple[int, Frame]]:
            image, is_crop = self.sample.photograph(field), self.scoring.contents.fields[field].is_crop
            return [(cell.id, framed(model, image, is_crop, cell.head)) for cell in cells[field]]

        for frames in ordered_map(of_field, cells, 2):
            yield from frames


def _by_field(scoring: Scoring) -> list[Cell]:
    return sorted(scoring.contents.cells, key=lambda cell: cell.field)


def reviewed_cells(sample: PathLike | Sample) -> Reviewed:
    opened = open_sample(sample)
    with opened.writing() as db:
        take_edits(opened, db)
    scoring = opened.scoring()
    named = {
        c.id: c.verdict.labels[0] if c.verdict.labels else _CLASS_OF.get(c.verdict.excluded)
        for c in _by_field(scoring)
        if c.verdict
    }
    labels = {cell: taxonomy.ABNORMAL if name in who.UNNAMED_DEFECTS else name for cell, name in named.items() if name}
    if not labels:
        raise SampleError(f"Nobody has reviewed a cell of {opened.path}. Review it in spermorph serve first.")
    return Reviewed(opened, scoring, labels)


def exclusive(labels: Sequence[str]) -> list[str]:
    """Abnormal includes every defect, so where some cells have no finer class, none can."""
    if taxonomy.ABNORMAL not in labels:
        return list(labels)
    return [name if name in (taxonomy.NORMAL, *taxonomy.UNCOUNTED) else taxonomy.ABNORMAL for name in labels]


def dataset(samples: PathLike | Iterable[PathLike | Sample], out: PathLike) -> Path:
    """Write reviewed cells as class folders, with each sample as a patient, ready for `train`."""
    listed = [reviewed_cells(sample) for sample in ([samples] if isinstance(samples, str | os.PathLike) else samples)]
    require_vacant(Path(out))
    labels = iter(exclusive([name for one in listed for name in one.labels.values()]))
    rows = []
    with atomic_folder(Path(out)) as folder:
        for number, one in enumerate(listed, 1):
            # One framing for all, or a network could learn the framing and with it the sample.
            for cell, frame in one.frames(listed[0].scoring.model):
                label, prefix = next(labels), SYNTHETIC_PREFIX * is_synthetic(one.scoring.contents)
                path = f"sample-{number}/{_NOT_IN_NAMES.sub('-', label)}/{prefix}cell-{cell}.png"
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(decode.encode(frame.crop, ".png"))
                rows.append([path, label, f"sample-{number}", one.scoring.contents.name])
        write_csv(folder / "labels.csv", ["path", "label", "patient", "from_sample"], rows)
    return Path(out)
