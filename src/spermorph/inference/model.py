"""A model folder, loaded and ready to classify crops."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from spermorph.data.records import DataFrame
from spermorph.ensemble.calibration import Arrays
from spermorph.ensemble.classifiers import LiveVoters, Outputs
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
from spermorph.files import PathLike, as_path, read_arrays
from spermorph.frames import pandas
from spermorph.imaging.appearance import appearance
from spermorph.imaging.decode import Image
from spermorph.imaging.heads import Head
from spermorph.imaging.views import View, cut_views
from spermorph.inference.inputs import Input, Inputs, named_inputs, read_input
from spermorph.inference.manifest import (
    FAMILIARITY,
    FINDER_FOLDER,
    MANIFEST,
    Measuring,
    classifier_file,
    verified_manifest,
)
from spermorph.labels import Floats, Indices
from spermorph.parallel import batches, cores, ordered_map
from spermorph.runtime import Session, gpu_providers

if TYPE_CHECKING:
    from spermorph.segmentation.finder import Finder

BUNDLED = Path(__file__).parents[1] / "models"
DEFAULT = "screen"

UNFAMILIAR = "unlike the training images"
UNSURE = "unsure"

_LARGE_BYTES = 300_000_000


@dataclass(frozen=True)
class Cell:
    """A crop as a model takes it. `measurements` are there only for a model that has a finder."""

    views: dict[View, Image]
    measurements: Floats | None = None


@dataclass(frozen=True)
class Prediction:
    """`review` says why a person should look. With an `error`, there is no label.

    With several labels a cell, `label` joins them with `+`, and `confidence` is that of the least sure yes or no.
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
        self.classes, self.scheme = self.manifest.classes, self.manifest.scheme
        self.views = sorted({view for graph in self.manifest.graphs.values() for view in graph.views})
        self._familiarity = _arrays(folder / FAMILIARITY)
        self._classifiers = {c.name: (c, _arrays(folder / classifier_file(c.name))) for c in self.manifest.classifiers}
        self._finder = _finder(folder, self.manifest.measuring) if self.manifest.measuring else None
        # Small networks are fastest with a batch on each core, large ones with all cores on one batch.
        large = sum((folder / name).stat().st_size for name in self.manifest.hashes) > _LARGE_BYTES
        on_gpu = bool(gpu_providers()) and any(graph.runs_on_gpu for graph in self.manifest.graphs.values())
        self.is_small = not large and not self._finder
        self.lanes = 1 if large or on_gpu else min(cores(), 8)
        self.batch = 32 if self.is_small and all(view.size <= 128 for view in self.views) else 8
        self._sessions: dict[str, Session] = {}
        self._loading = threading.Lock()

    def predict(self, inputs: Inputs) -> list[Prediction]:
        """Classify crops. An unreadable one gets a row with `error`.

        Args:
            inputs: A file, a folder to search, a Pillow image, an RGB array, a list of these, or a DataFrame with the
                column `path`.
        """
        return list(self.iter_predict(inputs))

    def iter_predict(self, inputs: Inputs) -> Iterator[Prediction]:
        """As `predict`, a row at a time, in memory that does not grow with the input."""
        for rows in ordered_map(self._predict_batch, batches(named_inputs(inputs), self.batch), self.lanes):
            yield from rows

    def predict_frame(self, inputs: Inputs) -> Any:
        """As `predict`, as a pandas DataFrame with the columns of the command's CSV. It keeps a DataFrame's index."""
        from spermorph.inference.rows import columns, records

        frame = pandas().DataFrame(list(records(self, self.iter_predict(inputs))), columns=columns(self))
        if isinstance(inputs, DataFrame) and len(inputs.index) == len(frame):
            frame.index = inputs.index
        return frame

    def embed(self, inputs: Inputs) -> Floats:
        """(cells, width): the pooled features that the last layer sees, of the first network if there are several.

        It takes what `predict` takes, and keeps its order. An unreadable crop raises, since no row could stand for it.
        """

        def cell(name: str, source: Input) -> Cell:
            try:
                return self.prepare(read_input(source))
            except ImageError as error:
                raise ImageError(f"{name}: {error}") from None

        def features(batch: list[tuple[str, Input]]) -> Floats:
            return self.answer([cell(*one) for one in batch]).novelty_features.features

        none = np.empty((0, len(self._familiarity["centre"])), np.float32)
        return np.vstack([none, *ordered_map(features, batches(named_inputs(inputs), self.batch), self.lanes)])

    def prepare(self, crop: Image, head: Head | None = None) -> Cell:
        """Cut a crop's views and, if the model needs that, measure it. `head` spares the search for the head."""
        views, measuring = cut_views(crop, self.views, head), self.manifest.measuring
        if not (measuring and self._finder):
            return Cell(views)
        from spermorph.segmentation.features import measurement_features

        return Cell(views, measurement_features(self._finder, crop, measuring.names))

    def answer(self, cells: Sequence[Cell]) -> Answers:
        """Everything that the model has to say about one batch of cells."""
        pixels = {view: np.stack([cell.views[view] for cell in cells]) for view in self.views}

        def run(member: str, rows: Indices) -> Outputs:
            if member not in self.manifest.graphs:
                # The finder gives features, and no logits.
                return np.empty((len(rows), 0)), np.array([cells[row].measurements for row in rows])
            return self._session(member)([pixels[view][rows] for view in self.manifest.graphs[member].views])

        voters, everyone, first = (
            LiveVoters(run, self._classifiers),
            np.arange(len(cells)),
            self.manifest.familiarity_member,
        )
        novelty_features = NoveltyFeatures(
            voters.outputs(first, everyone)[1], appearance(pixels[self.manifest.graphs[first].views[0]])
        )
        return Answers(
            decide(self.manifest.combination, self.scheme, voters.ask, everyone),
            novelty_features,
            novelty(self._familiarity, novelty_features),
        )

    def centiles(self, answers: Answers) -> Floats:
        return centiles(self._familiarity, answers.novelty_features, self.scheme.first_classes(answers.decision.labels))

    def nearest_stains(self, answers: Answers) -> list[str]:
        return nearest_stains(self._familiarity, answers.novelty_features.appearance)

    def has_learned_from(self, answers: Answers) -> NDArray[np.bool_]:
        """Per cell, whether the model is known to have been trained or adapted on it."""
        return were_fitted(self._familiarity, answers.novelty_features.appearance)

    def predictions(self, names: Sequence[str], answers: Answers) -> list[Prediction]:
        decision, rows = answers.decision, []
        confidences = self.scheme.confidence(decision.probabilities, decision.labels).round(6).tolist()
        for cell, (name, shares) in enumerate(zip(names, decision.probabilities.round(6).tolist(), strict=True)):
            label, confidence = self.scheme.name(decision.labels[cell]), confidences[cell]
            review = review_reason(confidence, answers.novelty[cell], self.manifest.review_below)
            probabilities = dict(zip(self.classes, shares, strict=True))
            details = self._details(decision, cell) if self.is_routed else {}
            rows.append(Prediction(name, label, confidence, review, "", probabilities, details))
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
                self._sessions[member] = Session(self.folder / graph.file, threads, gpu=graph.runs_on_gpu)
            return self._sessions[member]

    def _predict_batch(self, batch: list[tuple[str, Input]]) -> list[Prediction]:
        rows: dict[int, Prediction] = {}
        cells: dict[int, Cell] = {}
        for index, (name, source) in enumerate(batch):
            try:
                cells[index] = self.prepare(read_input(source))
            except ImageError as error:
                rows[index] = Prediction(name, error=str(error))
        if cells:
            found = self.predictions([batch[index][0] for index in cells], self.answer(list(cells.values())))
            rows |= dict(zip(cells, found, strict=True))
        return [rows[index] for index in range(len(batch))]


def _finder(folder: Path, measuring: Measuring) -> "Finder":
    # Most models have none, and start sooner without its imports.
    from spermorph.segmentation.finder import Finder

    finder = Finder(folder / FINDER_FOLDER)
    if finder.identity != measuring.finder:
        raise ModelError(f"The model {folder} holds another finder than it was trained with. Copy or export it again.")
    return finder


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


def bundled_models() -> list[str]:
    return sorted(manifest.parent.name for manifest in BUNDLED.glob(f"*/{MANIFEST}"))


def load_model(model: "PathLike | Model | None" = None) -> Model:
    """A model folder, a run folder's model, or a bundled model by name. With no argument, the bundled `screen`."""
    if isinstance(model, Model):
        return model
    given = [] if model is None else [as_path(model, "model", "a path or a name"), Path(model) / "model"]
    name = DEFAULT if model is None else str(model)
    for folder in given + ([BUNDLED / name] if name in bundled_models() else []):
        if (folder / MANIFEST).is_file():
            return Model(folder)
    raise ModelError(
        f"There is no model at {name}. Give a folder that holds {MANIFEST}, such as RUN/model, "
        f"or one of: {', '.join(bundled_models())}."
    )
