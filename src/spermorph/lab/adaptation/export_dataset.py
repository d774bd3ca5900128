"""`dataset`: reviewed cells as a dataset for `train`."""

import os
import re
import uuid
from collections.abc import Iterable
from pathlib import Path

from spermorph.data.dataset import SYNTHETIC_PREFIX
from spermorph.files import PathLike, atomic_folder, require_vacant, write_csv
from spermorph.imaging import decode
from spermorph.lab.adaptation.reviewed_cells import class_of, reviewed_cells, without_overlap
from spermorph.lab.records import Contents
from spermorph.lab.reporting.build import is_synthetic
from spermorph.lab.review.sheet_edits import Entries
from spermorph.lab.sample import Sample

_NOT_IN_NAMES = re.compile(r"[^\w -]")
_HEADER = ("path", "label", "patient", "from_sample", "defects", "all_regions")


def dataset(samples: PathLike | Sample | Iterable[PathLike | Sample], out: PathLike) -> Path:
    """Write reviewed cells as class folders, with each sample as a patient, ready for `train`. Returns `out`.

    In labels.csv, `label` is a cell's one class, and `defects` has all of its defects, joined by `+`. To train on
    those, give several-labels.csv. Nothing that is written names a patient, a sample, a photograph or a person.

    Args:
        samples: The folders of reviewed samples.
        out: A new or empty folder.
    """
    given = [samples] if isinstance(samples, str | os.PathLike | Sample) else samples
    listed = [reviewed_cells(sample) for sample in given]
    require_vacant(Path(out))
    labels = iter(without_overlap([class_of(verdict) for one in listed for verdict in one.verdicts]))
    rows, every_defect = [], []
    with atomic_folder(Path(out)) as folder:
        for number, one in enumerate(listed, 1):
            contents, patient = one.scoring.contents, f"sample-{number}"
            prefix = SYNTHETIC_PREFIX if is_synthetic(contents) else ""
            # One framing serves all, or a network could learn the framing and with it the sample.
            for cell, verdict, frame in zip(one.cells, one.verdicts, one.frames(listed[0].scoring.model), strict=True):
                label = next(labels)
                path = f"{patient}/{_NOT_IN_NAMES.sub('-', label)}/{prefix}cell-{cell.id}.png"
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(decode.encode(frame.crop, ".png"))
                all_regions = Entries.of(verdict, reviewed=True).all_regions
                rows.append([path, label, patient, _pseudonym(contents), "+".join(verdict.defects), all_regions])
                every_defect.append([path, "+".join(verdict.defects) or label, patient])
        write_csv(folder / "labels.csv", _HEADER, rows)
        write_csv(folder / "several-labels.csv", ("path", "label", "patient"), every_defect)
    return Path(out)


def _pseudonym(contents: Contents) -> str:
    """A code that is the same in every export of a sample, and that only the sample's own file leads to.

    A sample's name will not do, since laboratories name samples after patients.
    """
    return f"code-{uuid.uuid5(uuid.UUID(contents.identity.uid), 'dataset').hex[:12]}"
