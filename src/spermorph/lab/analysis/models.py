"""Which model a sample uses, and finding that model again after folders have moved or spermorph was upgraded."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from spermorph.errors import ModelError
from spermorph.files import read_json
from spermorph.inference.manifest import MANIFEST
from spermorph.inference.model import BUNDLED, Model, bundled_models
from spermorph.lab.details import MODELS_FOLDER
from spermorph.lab.records import ChangeKind, StoredModel
from spermorph.lab.store import changes, settings
from spermorph.lab.store.database import Connection


def require_one_class(model: Model) -> None:
    """Percent normal rests on a model's error rates for one class a cell, which a model of several labels lacks."""
    if model.scheme.several:
        raise ModelError(
            f"The model {model.manifest.identity} gives several labels a cell. It can predict, but a sample needs a "
            "model that gives one class a cell, such as screen."
        )


def stored_model(model: Model, sample_folder: Path) -> StoredModel:
    """Describe a model for a sample. A copy of a bundled model is a bundled model, wherever it lies."""
    require_one_class(model)
    bundled = _bundled_checksums().get(model.manifest.checksum)
    if bundled:
        return StoredModel(model.manifest, bundled, "", "")
    folder, relative = model.folder.resolve(), ""
    # On Windows there is no path from one drive to another.
    with suppress(ValueError):
        relative = Path(os.path.relpath(folder, sample_folder.resolve())).as_posix()
    return StoredModel(model.manifest, "", str(folder), relative)


def locate_model(stored: StoredModel, sample_folder: Path) -> Path:
    """The folder of a sample's model. For a bundled model that is the present one, even if its weights are new."""
    if stored.bundled in bundled_models():
        return BUNDLED / stored.bundled
    for folder in _places(stored, sample_folder.resolve()):
        if _checksum(folder) == stored.manifest.checksum:
            return folder
    raise ModelError(
        f"This sample's model, {stored.manifest.identity}, has moved or changed. Put it in the folder "
        f"{MODELS_FOLDER} beside the sample, or choose another model under Repair or with spermorph sample."
    )


def use_model(db: Connection, model: StoredModel, who: str = "", reason: str = "") -> None:
    """Make a model the sample's, and record it if it is another than before."""
    if settings.model(db).manifest.checksum != model.manifest.checksum:
        changes.log(db, who, ChangeKind.MODEL, model.manifest.identity, reason)
    settings.set_model(db, model)


def _places(stored: StoredModel, sample_folder: Path) -> Iterator[Path]:
    if stored.relative_path:
        yield sample_folder / stored.relative_path
    if stored.path:
        yield Path(stored.path)
    yield from (manifest.parent for manifest in (sample_folder.parent / MODELS_FOLDER).glob(f"*/{MANIFEST}"))


def _checksum(folder: Path) -> str | None:
    with suppress(OSError, ValueError, KeyError, TypeError):
        return str(read_json(folder / MANIFEST)["checksum"])
    return None


def _bundled_checksums() -> dict[str | None, str]:
    return {_checksum(BUNDLED / name): name for name in bundled_models()}
