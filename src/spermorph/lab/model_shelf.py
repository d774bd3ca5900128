"""The models that a laboratory can choose from: the bundled ones, and its own in the folder `models`."""

from functools import lru_cache
from pathlib import Path

from spermorph.errors import ModelError
from spermorph.inference.manifest import MANIFEST
from spermorph.inference.model import BUNDLED, DEFAULT, Model, bundled_models
from spermorph.lab.analysis.models import locate_model
from spermorph.lab.details import MODELS_FOLDER, name_key, require_allowed_name
from spermorph.lab.sample import Sample
from spermorph.lab.store import settings


class ModelShelf:
    def __init__(self, laboratory: Path) -> None:
        self._folder = laboratory / MODELS_FOLDER

    def names(self) -> list[str]:
        return list(self._folders())

    def next_name(self) -> str:
        """The model for a new sample: the laboratory's newest, or the bundled default while it has none."""
        own = {name: folder for name, folder in self._folders().items() if folder.parent == self._folder}
        return max(own, key=lambda name: (own[name] / MANIFEST).stat().st_mtime_ns, default=DEFAULT)

    def named(self, name: str) -> Model:
        for known, folder in self._folders().items():
            if name_key(known) == name_key(name):
                return _loaded(folder)
        raise ModelError(f"There is no model {name!r}. Use one of: {', '.join(self.names())}.")

    def of_sample(self, sample: Sample) -> Model:
        with sample.reading() as db:
            stored = settings.model(db)
        return _loaded(locate_model(stored, sample.path))

    def folder_for_new(self, name: str) -> Path:
        require_allowed_name(name)
        taken = [*bundled_models(), *(path.name for path in self._folder.glob("*"))]
        if name_key(name) in map(name_key, taken):
            raise ModelError(f"There is already a model {name!r}. Choose another name.")
        return self._folder / name

    def _folders(self) -> dict[str, Path]:
        """Each model's folder by its name. A link is left out, since it could lead out of the laboratory's folder."""
        folders = {name: BUNDLED / name for name in (DEFAULT, *bundled_models())}
        for manifest in sorted(self._folder.glob(f"[!.]*/{MANIFEST}")):
            if manifest.parent.resolve().parent == self._folder:
                folders.setdefault(manifest.parent.name, manifest.parent)
        return folders


def _loaded(folder: Path) -> Model:
    return _loaded_as_of(folder, (folder / MANIFEST).stat().st_mtime_ns)


@lru_cache(maxsize=4)
def _loaded_as_of(folder: Path, changed: int) -> Model:
    return Model(folder)
