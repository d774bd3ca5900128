"""A laboratory's labelled cells, from samples and datasets, as a base model sees them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from spermorph import taxonomy
from spermorph.data.dataset import Dataset, open_dataset
from spermorph.errors import DataError
from spermorph.files import PathLike
from spermorph.imaging.decode import pixel_hash
from spermorph.inference.model import Answers, Model
from spermorph.inference.predict_dataset import joined, predict_dataset
from spermorph.lab.adaptation.measured_cells import MeasuredSample, measured_sample
from spermorph.lab.adaptation.reviewed_cells import ReviewedCells, class_of, reviewed_cells, without_overlap
from spermorph.lab.analysis.models import require_one_class
from spermorph.lab.reporting.build import is_synthetic
from spermorph.lab.review.figure import percent_normal
from spermorph.lab.sample import is_sample
from spermorph.parallel import batches


@dataclass(frozen=True)
class TrainingCells:
    """The lists have an entry for each cell, and `regions` are those that the labels and the base model both cover.

    A cell `is_typical` unless a reviewer, or a weighted draw, picked it. Only typical cells can measure error rates.
    `measured` holds the same cells with their measurements, and is empty unless every source is a sample with outlines.
    """

    labels: list[str]
    patients: list[str]
    stains: list[str]
    hashes: list[str]
    is_typical: list[bool]
    answers: Answers
    regions: list[str]
    synthetic: bool
    failures: dict[str, str]
    measured: Sequence[MeasuredSample] = ()


def read_training_cells(base: Model, paths: Sequence[PathLike]) -> TrainingCells:
    require_one_class(base)
    sources = [reviewed_cells(path) if is_sample(path) else _labelled_crops(path) for path in paths]
    covered = [_regions_covered(source) for source in sources]
    regions = [region for region in base.manifest.assessed if all(region in of_source for of_source in covered)]
    parts = [
        _from_dataset(base, source, regions) if isinstance(source, Dataset) else _from_sample(base, source, regions)
        for source in sources
    ]
    measured = [sample for part in parts for sample in part.measured]
    return TrainingCells(
        labels=without_overlap([label for part in parts for label in part.labels]),
        patients=[patient for part in parts for patient in part.patients],
        stains=[stain for part in parts for stain in part.stains],
        hashes=[digest for part in parts for digest in part.hashes],
        is_typical=[is_typical for part in parts for is_typical in part.is_typical],
        answers=joined([part.answers for part in parts]),
        regions=regions,
        synthetic=any(part.synthetic for part in parts),
        failures={path: cause for part in parts for path, cause in part.failures.items()},
        measured=measured if len(measured) == len(parts) else (),
    )


def _labelled_crops(path: PathLike) -> Dataset:
    dataset = open_dataset(path).without_ties()
    if dataset.scheme.several:
        raise DataError(f"{path} has several labels a cell, and adapting needs one class a cell. Give the samples.")
    return dataset


def _regions_covered(source: ReviewedCells | Dataset) -> Collection[str]:
    if isinstance(source, Dataset):
        return taxonomy.regions_taught(source.classes)
    figure = percent_normal(source.scoring)
    return figure.assessed if figure.status == "reviewed" else taxonomy.HEAD_AND_NECK


def _from_sample(base: Model, reviewed: ReviewedCells, regions: list[str]) -> TrainingCells:
    hashes, answers = [], []
    for batch in batches(reviewed.frames(base.manifest), base.batch):
        hashes += [pixel_hash(frame.crop) for frame in batch]
        answers.append(base.answer([base.prepare(frame.crop, frame.head) for frame in batch]))
    contents, cells, measured = reviewed.scoring.contents, len(hashes), measured_sample(reviewed)
    return TrainingCells(
        labels=[class_of(verdict, regions) for verdict in reviewed.verdicts],
        patients=[contents.identity.uid] * cells,
        stains=[""] * cells,
        hashes=hashes,
        is_typical=[not reviewed.scoring.unreviewed] * cells,
        answers=joined(answers),
        regions=regions,
        synthetic=is_synthetic(contents),
        failures={},
        measured=[measured] if measured else (),
    )


def _from_dataset(base: Model, dataset: Dataset, regions: list[str]) -> TrainingCells:
    predicted = predict_dataset(base, dataset)
    items = predicted.dataset.items
    return TrainingCells(
        labels=[item.label for item in items],
        patients=[item.patient for item in items],
        stains=[item.stain for item in items],
        hashes=predicted.hashes,
        is_typical=[True] * len(items),
        answers=predicted.answers,
        regions=regions,
        synthetic=predicted.dataset.synthetic,
        failures=predicted.failures,
    )
