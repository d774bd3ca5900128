"""A model folder, loaded and ready to classify crops."""

import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from spermorph.ensemble.calibration import Arrays, Floats, Indices
from spermorph.ensemble.combination import ROUNDS, Decision, decide
from spermorph.ensemble.familiarity import (
    NoveltyFeatures,
    centiles,
    is_unfamiliar,
    nearest_stains,
    novelty,
    were_fitted,
)
from spermorph.errors import ImageError, ModelError
from spermorph.files import PathLike, read_arrays
from spermorph.imaging import decode, search
from spermorph.imaging.appearance import appearance
from spermorph.imaging.decode import Image
from spermorph.imaging.views import View, cut_views
from spermorph.inference.manifest import FAMILIARITY, MANIFEST, classifier_file, verified_manifest
from spermorph.inference.runtime import Session, gpu_providers
from spermorph.parallel import batches, cores, ordered_map

BUNDLED = Path(__file__).parents[1] / "models"
DEFAULT = "screen"

UNFAMILIAR = "unlike the training images"
UNSURE = "unsure"

_LARGE_BYTES = 300_000_000

Input = PathLike | NDArray[Any]
Views = dict[View, Image]


@dataclass(frozen=True)
class Prediction:
    """`review` says why a person should look. With an `error`, there is no label.

    `details` has a two-stage model's route, votes and deciding round.
    """

    path: str
    label: str = ""
    confidence: float | None = None
    review: str = ""
    error: str = ""
    probabilities: dict[str, float] = field(default_factory=dict)
    details: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Answers:
    decision: Decision
    novelty_features: NoveltyFeatures
    novelty: Floats


class Model:
    """Safe to share between threads. A crop's answer does not depend on what else is classified with it."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.manifest = folder, verified_manifest(folder)
        self.classes = self.manifest.classes
        self.views = sorted({view for graph in self.manifest.graphs.values() for view in graph.views})
        self._familiarity = _arrays(folder / FAMILIARITY)
        self._classifiers = {c.name: (c, _arrays(folder / classifier_file(c.name))) for c in self.manifest.classifiers}
        # Small networks are fastest with a batch on each core, large ones with all cores on one batch.
        large = sum((folder / name).stat().st_size for name in self.manifest.hashes) > _LARGE_BYTES
        self.lanes = 1 if large or gpu_providers() else min(cores(), 8)
        self.batch = 8 if large or (self.views and max(view.size for view in self.views) > 128) else 32
        self._sessions: dict[str, Session] = {}
        self._loading = threading.Lock()

    def predict(self, inputs: Input | Iterable[Input]) -> list[Prediction]:
        """Classify files, folders (searched recursively) or RGB arrays. An unreadable input gets a row with `error`."""
        return list(self.iter_predict(inputs))

    def iter_predict(self, inputs: Input | Iterable[Input]) -> Iterator[Prediction]:
        """As `predict`, a row at a time, in memory that does not grow with the input."""
        for rows in ordered_map(self._predict_batch, batches(named_inputs(inputs), self.batch), self.lanes):
            yield from rows

    def answer(self, cells: Sequence[Views]) -> Answers:
        """Everything that the model has to say about one batch of cells, given as `cut_views` makes them."""
        pixels = {view: np.stack([cell[view] for cell in cells]) for view in self.views}
        outputs: dict[tuple[str, bytes], tuple[Floats, Floats]] = {}

        def run(member: str, rows: Indices) -> tuple[Floats, Floats]:
            key = member, rows.tobytes()
            if key not in outputs:
                outputs[key] = self._session(member)(
                    [pixels[view][rows] for view in self.manifest.graphs[member].views]
                )
            return outputs[key]

        def ask(name: str, rows: Indices) -> Floats:
            if name not in self._classifiers:
                return run(name, rows)[0]
            classifier, arrays = self._classifiers[name]
            return classifier.logits(arrays, lambda member: run(member, rows)[1])

        everyone, familiarity_member = np.arange(len(cells)), self.manifest.familiarity_member
        novelty_features = NoveltyFeatures(
            run(familiarity_member, everyone)[1], appearance(pixels[self.manifest.graphs[familiarity_member].views[0]])
        )
        return Answers(
            decide(self.manifest.combination, ask, everyone),
            novelty_features,
            novelty(self._familiarity, novelty_features),
        )

    def centiles(self, answers: Answers) -> Floats:
        return centiles(self._familiarity, answers.novelty_features, answers.decision.labels)

    def nearest_stains(self, answers: Answers) -> list[str]:
        return nearest_stains(self._familiarity, answers.novelty_features.appearance)

    def has_learned_from(self, answers: Answers) -> NDArray[np.bool_]:
        """Per cell, whether the model is known to have been trained or adapted on it."""
        return were_fitted(self._familiarity, answers.novelty_features.appearance)

    def predictions(self, names: Sequence[str], answers: Answers) -> list[Prediction]:
        decision = answers.decision
        rows = []
        for cell, (name, shares) in enumerate(zip(names, decision.probabilities.round(6).tolist(), strict=True)):
            label = decision.labels[cell]
            review = review_reason(shares[label], answers.novelty[cell], self.manifest.review_below)
            probabilities = dict(zip(self.classes, shares, strict=True))
            details = self._details(decision, cell) if self.is_routed else {}
            rows.append(Prediction(name, self.classes[label], shares[label], review, "", probabilities, details))
        return rows

    @property
    def is_routed(self) -> bool:
        return self.manifest.combination.vote == "ranked"

    def _details(self, decision: Decision, cell: int) -> dict[str, str]:
        votes = [f"{name}: {self.classes[vote[cell]]}" for name, vote in decision.votes.items() if vote[cell] >= 0]
        route = self.manifest.combination.branches[decision.routes[cell]].name
        return {"route": route, "votes": "; ".join(votes), "round": ROUNDS[decision.rounds[cell]]}

    def _session(self, member: str) -> Session:
        # Loaded on first use, so that a branch that no cell needs costs nothing.
        with self._loading:
            if member not in self._sessions:
                graph = self.manifest.graphs[member]
                threads = max(1, cores() // self.lanes)
                self._sessions[member] = Session(self.folder / graph.file, threads, gpu=graph.precision != "int8")
            return self._sessions[member]

    def _predict_batch(self, batch: list[tuple[str, Input]]) -> list[Prediction]:
        rows: dict[int, Prediction] = {}
        cells: dict[int, Views] = {}
        for index, (name, source) in enumerate(batch):
            try:
                cells[index] = cut_views(read_input(source), self.views)
            except ImageError as error:
                rows[index] = Prediction(name, error=str(error))
        if cells:
            found = self.predictions([batch[index][0] for index in cells], self.answer(list(cells.values())))
            rows |= dict(zip(cells, found, strict=True))
        return [rows[index] for index in range(len(batch))]


def _arrays(path: Path) -> Arrays:
    try:
        return read_arrays(path)
    except (ValueError, BadZipFile):
        raise ModelError(
            f"{path} is not a file of plain arrays, and nothing else is loaded. Export it again."
        ) from None


def review_reason(confidence: float, novelty: float, review_below: float) -> str:
    """Why a person should look at a cell, or an empty text."""
    reasons = {UNFAMILIAR: is_unfamiliar(novelty), UNSURE: confidence < review_below}
    return "; ".join(reason for reason, applies in reasons.items() if applies)


def named_inputs(inputs: Input | Iterable[Input]) -> Iterator[tuple[str, Input]]:
    single = isinstance(inputs, str | os.PathLike) or (isinstance(inputs, np.ndarray) and inputs.ndim < 4)
    sources: Any = [inputs] if single else inputs
    for index, source in enumerate(sources):
        if isinstance(source, str | os.PathLike):
            yield from ((path, path) for path in search.image_paths([Path(source)]))
        else:
            yield f"array {index}", np.asarray(source)


def read_input(source: Input) -> Image:
    return decode.from_array(source) if isinstance(source, np.ndarray) else decode.read(Path(source))


def bundled_models() -> list[str]:
    return sorted(manifest.parent.name for manifest in BUNDLED.glob(f"*/{MANIFEST}"))


def load_model(model: "PathLike | Model | None" = None) -> Model:
    """A model folder, a run folder's model, or a bundled model by name. With no argument, the bundled `screen`."""
    if isinstance(model, Model):
        return model
    given = [] if model is None else [Path(model), Path(model) / "model"]
    name = DEFAULT if model is None else str(model)
    for folder in given + ([BUNDLED / name] if name in bundled_models() else []):
        if (folder / MANIFEST).is_file():
            return Model(folder)
    raise ModelError(
        f"There is no model at {name}. Give a folder that holds {MANIFEST}, such as RUN/model, "
        f"or one of: {', '.join(bundled_models())}."
    )
