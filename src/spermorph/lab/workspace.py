"""The served folder: its samples, addressed by name, and its models."""

import shutil
import tempfile
import threading
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from pydantic import BaseModel, Field

from spermorph.errors import NotFoundError, SampleError
from spermorph.files import is_vacant
from spermorph.lab.analysis.accept import Batch, check_request
from spermorph.lab.analysis.sources import free_name
from spermorph.lab.details import name_key, require_allowed_name
from spermorph.lab.model_shelf import ModelShelf
from spermorph.lab.records import Identity
from spermorph.lab.reporting.documents import Documents
from spermorph.lab.reporting.report import Headline
from spermorph.lab.sample import Sample, open_sample
from spermorph.lab.store import folders
from spermorph.lab.upload_queue import Progress, UploadQueue
from spermorph.segmentation.finder import load_finder

BY_FOLDER = ":"
"""Before a folder's name, this makes an address that stays with the sample when it is renamed. No name can hold it."""


class ShortState(BaseModel):
    """The state of a sample that is being analysed, or that cannot be opened."""

    sample: str
    address: str = Field(description="Serves as the sample's name in a route, even after the sample is renamed.")
    progress: Progress | None = Field(description="Is set while photographs are analysed.")
    error: str | None = Field(description="Why the analysis stopped, or why the sample cannot be opened.")


class SampleState(Headline, ShortState):
    """The state of a sample that can be opened."""

    model: str
    copy_of: str | None


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.models = ModelShelf(self.folder)
        self.uploads = UploadQueue(self.models.of_sample)
        self._scratch = self.folder / ".uploads"
        self._naming = threading.Lock()

    def recover(self) -> None:
        """Go on where a stopped server left off. The caller makes sure that no other server uses the folder."""
        shutil.rmtree(self._scratch, ignore_errors=True)
        for folder in self.folder.glob("*/"):
            # A damaged sample shows its error in the list, and holds up no other.
            with suppress(SampleError, OSError):
                if not folder.is_symlink():
                    self.uploads.recover(folder)

    def scratch_folder(self) -> AbstractContextManager[str]:
        """A folder for one request's files. It lies beside the samples, so that patients' images stay on their disk."""
        self._scratch.mkdir(exist_ok=True)
        return tempfile.TemporaryDirectory(dir=self._scratch)

    def sample(self, name: str) -> Sample:
        return open_sample(self._folder_of(name))

    def state(self, name: str) -> SampleState | ShortState:
        return self._state(self._folder_of(name), None)

    def states(self) -> list[SampleState | ShortState]:
        """Every sample's state, the newest first."""
        readable = folders.samples_in(self.folder)
        stored = [path for path in self.folder.glob("[!.]*") if not path.is_symlink() and folders.has_database(path)]
        return [self._state(folder, readable) for folder in sorted(stored, key=lambda path: -path.stat().st_mtime)]

    def full_state(self, documents: Documents, folder: Path, others: dict[Path, Identity] | None = None) -> SampleState:
        contents = documents.contents
        return SampleState(
            **dict(documents.headline().model_copy(update={"sample": contents.identity.name})),
            address=BY_FOLDER + folder.name,
            progress=self.uploads.progress(folder),
            error=self.uploads.error(folder) if contents.unfinished else None,
            model=contents.model.manifest.name,
            copy_of=folders.copy_of(folder, contents.identity, others),
        )

    def create(self, name: str, batch: Batch, model: str | None) -> str:
        """Make a sample of uploaded files, which are then analysed in the background. Returns its address."""
        require_allowed_name(name)
        loaded = self.models.named(model or self.models.next_name())
        with self._naming:
            if self._find(name):
                raise SampleError(f"There is already a sample {name!r}. Choose another name, or open it to add fields.")
            # The folder of that name may hold a sample that has been renamed since.
            taken = {name_key(path.name) for path in self.folder.iterdir() if path.is_symlink() or not is_vacant(path)}
            folder = self.folder / free_name(name, taken)
            self.uploads.add(folder, check_request(folder, batch, load_finder()), loaded, name)
        return BY_FOLDER + folder.name

    def add_fields(self, sample: Sample, batch: Batch) -> None:
        batch = check_request(sample.path, batch, load_finder())
        self.uploads.add(sample.path, batch, self.models.of_sample(sample))

    def _state(self, folder: Path, readable: dict[Path, Identity] | None) -> SampleState | ShortState:
        progress, error = self.uploads.progress(folder), None
        if not progress:
            try:
                with open_sample(folder).documents() as documents:
                    return self.full_state(documents, folder, readable)
            except SampleError as fault:
                error = str(fault)
        identity = folders.identity_of(folder)
        name = identity.name if identity else folder.name
        return ShortState(sample=name, address=BY_FOLDER + folder.name, progress=progress, error=error)

    def _folder_of(self, name: str) -> Path:
        """Where a name or an address leads. It never leads out of the served folder, by a link or otherwise."""
        plain = name.removeprefix(BY_FOLDER)
        folder = self.folder / plain
        if plain == name:
            require_allowed_name(name)
        if folder.name != plain or plain == ".." or folder.is_symlink():
            raise SampleError(f"{name!r} leads out of the folder of samples.")
        found = self._find(name) if plain == name else folder
        if found is None or not folders.has_database(found):
            raise NotFoundError(f"There is no sample {plain!r}.")
        return found

    def _find(self, name: str) -> Path | None:
        """The sample with this name of its own or, failing that, the one in a folder that a person named so."""
        own = folders.identity_of(self.folder / name)
        if own and own.name == name:
            return (self.folder / name).resolve()
        samples, key = folders.samples_in(self.folder), name_key(name)
        namesakes = [folder for folder, identity in samples.items() if name_key(identity.name) == key]
        by_folder = [folder for folder in samples if name_key(folder.name) == key]
        if len(namesakes) > 1 and not set(namesakes) & set(by_folder):
            listed = " and ".join(folder.name for folder in namesakes)
            raise SampleError(f"The samples in the folders {listed} are all called {name}. Rename all but one.")
        if namesakes:
            return next((folder for folder in namesakes if folder in by_folder), namesakes[0])
        # A folder that only keeps a renamed sample's first name must not answer for the next smear of that name.
        renamed_by_hand = [folder for folder in by_folder if folder.name != samples[folder].first_folder]
        unreadable = [self.folder / name] if folders.has_database(self.folder / name) and not own else []
        return next(iter(renamed_by_hand + unreadable), None)
