"""A model folder's manifest, and the checks that a folder must pass before anything in it is used."""

import re
from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict, Field, ValidationError

from spermorph.criteria.learned import RegionModel
from spermorph.ensemble.classifiers import FeatureClassifier
from spermorph.ensemble.combination import Combination
from spermorph.errors import ModelError
from spermorph.files import file_hash, read_json, value_hash, write_json
from spermorph.imaging.views import View
from spermorph.labels import LabelScheme, scheme_of
from spermorph.recipes.schema import Settings

FORMAT = 3
MANIFEST = "manifest.json"
FAMILIARITY = "familiarity.npz"
FINDER_FOLDER = "finder"

_PLAIN_NAME = re.compile(r"\w[\w.@+-]*")


class Graph(Settings):
    """One ONNX file. It takes a uint8 (cells, size, size, 3) array per view, and gives logits and features."""

    file: str
    views: list[View]
    backbone: str
    licence: str
    precision: Literal["float32", "int8"]

    @property
    def runs_on_gpu(self) -> bool:
        """The GPUs' providers have no fast form of the int8 operators."""
        return self.precision != "int8"


class Measuring(Settings):
    """The identity of the finder in the model's folder, and the measurements that a classifier takes from it."""

    finder: str
    names: list[str]


class TrainingData(Settings):
    counts: dict[str, int]
    synthetic: bool
    credit: list[str]
    hash: str


class NormalCounts(Settings):
    """Held-out cells that a model counted as sperm, by their true class, and how many of each it called normal."""

    normal: int
    normal_called_normal: int
    abnormal: int
    abnormal_called_normal: int

    @property
    def sensitivity(self) -> float:
        return self.normal_called_normal / self.normal

    @property
    def false_normal(self) -> float:
        return self.abnormal_called_normal / self.abnormal


class Manifest(Settings):
    model_config = ConfigDict(populate_by_name=True)

    format: int = FORMAT
    spermorph: str
    name: str
    classes: list[str]
    unlabelled: str | None = None
    """Set only if the classes are labels of which a cell may have several. It names a cell that has none."""
    measuring: Measuring | None = None
    graphs: dict[str, Graph]
    classifiers: list[FeatureClassifier] = []
    combination_name: str
    combination: Combination
    familiarity_member: str = Field(validation_alias="lookout", serialization_alias="lookout")
    """The member that sees every cell, and whose features and first view tell whether a cell is familiar."""
    review_below: float
    assessed: list[str]
    """The regions that the network sees."""
    head_lengths: float
    """How many head lengths wide the training crops were."""
    data: TrainingData
    scores: dict[str, Any]
    normal_counts: dict[str, NormalCounts]
    """By stain, since a model errs differently on each. Data that names none has one entry, with an empty name."""
    adapted_from: str = ""
    region_model: RegionModel | None = None
    """Where there is one, it makes the calls in a sample, and `normal_counts` are its errors. Format 1 has none."""
    hashes: dict[str, str] = {}
    checksum: str = ""

    @property
    def scheme(self) -> LabelScheme:
        return scheme_of(self.classes, self.unlabelled)

    @property
    def has_rates_of_smears(self) -> bool:
        """Whether `normal_counts` are known to come from whole smears, with normal cells as rare as they really are."""
        return self.region_model is not None

    @property
    def identity(self) -> str:
        return f"{self.name} {self.checksum[:8]}"


def classifier_file(name: str) -> str:
    return f"{name}.npz"


def seal(manifest: Manifest, folder: Path) -> None:
    """Write the manifest, with the hash of every file in the folder and of its own content. A finder has its own."""
    hashes = {
        file.name: file_hash(file) for file in sorted(folder.iterdir()) if file.name not in (MANIFEST, FINDER_FOLDER)
    }
    content = manifest.model_dump(mode="json", by_alias=True, exclude={"checksum"}) | {"hashes": hashes}
    write_json(folder / MANIFEST, content | {"checksum": value_hash(content)})


def verified_manifest(folder: Path) -> Manifest:
    def damaged(cause: str) -> ModelError:
        return ModelError(f"The model {folder} cannot be trusted: {cause}. Copy or export it again.")

    try:
        content = read_json(folder / MANIFEST)
        if content["format"] > FORMAT:
            raise ModelError(f"{folder} has model format {content['format']}, newer than {FORMAT}. Upgrade spermorph.")
        manifest = Manifest.model_validate(content)
    except ValidationError as error:
        raise damaged(f"{MANIFEST} is invalid at {'.'.join(map(str, error.errors()[0]['loc']))}") from None
    except (ValueError, KeyError, TypeError):
        raise damaged(f"{MANIFEST} is not a manifest") from None
    needed = {FAMILIARITY, *(graph.file for graph in manifest.graphs.values())}
    needed |= {classifier_file(classifier.name) for classifier in manifest.classifiers}
    for name in sorted(needed | set(manifest.hashes)):
        if not _PLAIN_NAME.fullmatch(name) or (folder / name).resolve().parent != folder.resolve():
            raise damaged(f"the path {name!r} leaves its folder")
        if not (folder / name).is_file():
            raise damaged(f"{name} is missing")
        if file_hash(folder / name) != manifest.hashes.get(name):
            raise damaged(f"{name} has changed and no longer has its hash")
    if content.pop("checksum", None) != value_hash(content):
        raise damaged(f"{MANIFEST} has changed and no longer has its checksum")
    return manifest
