"""A model's answers on every image of a dataset."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from spermorph.data.dataset import Dataset
from spermorph.ensemble.combination import Decision
from spermorph.ensemble.familiarity import NoveltyFeatures
from spermorph.errors import DataError, ImageError
from spermorph.imaging.decode import pixel_hash
from spermorph.inference.model import Answers, Cell, Model
from spermorph.parallel import batches, ordered_map


@dataclass(frozen=True)
class DatasetPredictions:
    """`dataset` holds the readable images, which `hashes` and `answers` follow."""

    dataset: Dataset
    hashes: list[str]
    answers: Answers
    failures: dict[str, str]


def predict_dataset(model: Model, dataset: Dataset) -> DatasetPredictions:
    hashes: dict[int, str] = {}
    failures = {}

    def cells() -> Iterator[Cell]:
        for row, found in enumerate(dataset.map(lambda image: (pixel_hash(image), model.prepare(image)))):
            if isinstance(found, ImageError):
                failures[dataset.items[row].path] = str(found)
            else:
                hashes[row] = found[0]
                yield found[1]

    parts = list(ordered_map(model.answer, batches(cells(), model.batch), model.lanes))
    if not parts:
        raise DataError("None of the images can be read. The first is {}: {}.".format(*next(iter(failures.items()))))
    return DatasetPredictions(dataset.subset(hashes), list(hashes.values()), joined(parts), failures)


def joined(parts: Sequence[Answers]) -> Answers:
    decisions = [part.decision for part in parts]
    decision = Decision(
        labels=np.concatenate([one.labels for one in decisions]),
        probabilities=np.concatenate([one.probabilities for one in decisions]),
        routes=np.concatenate([one.routes for one in decisions]),
        rounds=np.concatenate([one.rounds for one in decisions]),
        votes={name: np.concatenate([one.votes[name] for one in decisions]) for name in decisions[0].votes},
    )
    novelty_features = NoveltyFeatures(
        np.vstack([p.novelty_features.features for p in parts]),
        np.vstack([p.novelty_features.appearance for p in parts]),
    )
    return Answers(decision, novelty_features, np.concatenate([part.novelty for part in parts]))
