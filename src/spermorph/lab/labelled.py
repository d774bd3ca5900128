"""A laboratory's labelled cells, from samples and datasets, as a base model sees them."""

from collections.abc import Sequence
from dataclasses import dataclass

from spermorph import taxonomy
from spermorph.data.dataset import open_dataset
from spermorph.files import PathLike
from spermorph.imaging.decode import pixel_hash
from spermorph.imaging.views import cut_views
from spermorph.inference.model import Answers, Model
from spermorph.inference.predict_dataset import joined, predict_dataset
from spermorph.lab.reviewed import exclusive, reviewed_cells
from spermorph.lab.sample import is_sample
from spermorph.lab.summary import is_synthetic
from spermorph.parallel import batches


@dataclass(frozen=True)
class Labelled:
    """The lists have an entry per cell. `fair` is unset where a reviewer, or a weighted draw, picked the cell."""

    labels: list[str]
    patients: list[str]
    stains: list[str]
    hashes: list[str]
    fair: list[bool]
    answers: Answers
    regions: set[str]
    synthetic: bool
    failures: dict[str, str]


def read_labelled(base: Model, sources: Sequence[PathLike]) -> Labelled:
    parts = [_from_sample(base, source) if is_sample(source) else _from_dataset(base, source) for source in sources]
    return Labelled(
        labels=exclusive([label for part in parts for label in part.labels]),
        patients=[patient for part in parts for patient in part.patients],
        stains=[stain for part in parts for stain in part.stains],
        hashes=[digest for part in parts for digest in part.hashes],
        fair=[fair for part in parts for fair in part.fair],
        answers=joined([part.answers for part in parts]),
        regions=set.intersection(*(part.regions for part in parts)),
        synthetic=any(part.synthetic for part in parts),
        failures={path: cause for part in parts for path, cause in part.failures.items()},
    )


def _from_sample(base: Model, path: PathLike) -> Labelled:
    found = reviewed_cells(path)
    hashes, answers = [], []
    for batch in batches(found.frames(base.manifest), base.batch):
        hashes += [pixel_hash(frame.crop) for _, frame in batch]
        answers.append(base.answer([cut_views(frame.crop, base.views, frame.head) for _, frame in batch]))
    whole, cells = found.scoring.figure.status == "reviewed", len(hashes)
    return Labelled(
        labels=list(found.labels.values()),
        patients=[found.scoring.contents.uid] * cells,
        stains=[""] * cells,
        hashes=hashes,
        fair=[whole] * cells,
        answers=joined(answers),
        regions=set(found.scoring.assessed if whole else taxonomy.HEAD_AND_NECK),
        synthetic=is_synthetic(found.scoring.contents),
        failures={},
    )


def _from_dataset(base: Model, path: PathLike) -> Labelled:
    seen = predict_dataset(base, open_dataset(path))
    items = seen.dataset.items
    return Labelled(
        labels=[item.label for item in items],
        patients=[item.patient for item in items],
        stains=[item.stain for item in items],
        hashes=seen.hashes,
        fair=[True] * len(items),
        answers=seen.answers,
        regions=taxonomy.regions_taught(seen.dataset.classes),
        synthetic=seen.dataset.synthetic,
        failures=seen.failures,
    )
