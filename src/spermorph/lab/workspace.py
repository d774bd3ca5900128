"""A folder of samples and of the models adapted from them, addressed by name, with analyses in the background."""

import re
import shutil
import threading
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

from spermorph.errors import ModelError, NotFoundError, SampleError, SpermorphError
from spermorph.inference.manifest import MANIFEST
from spermorph.inference.model import BUNDLED, DEFAULT, Model, bundled_models
from spermorph.lab.analysis import analyze_sources, model_of, require_scale
from spermorph.lab.intake import Source, distinct_names
from spermorph.lab.sample import Sample, is_sample, open_sample
from spermorph.lab.summary import headline

MODELS = "models"

# What Windows allows in a folder's name, since a sample may be copied there.
_NAME = re.compile(
    r'(?!(con|prn|aux|nul|com\d|lpt\d)(\.|$))(?![. ])[^\x00-\x1f<>:"/\\|?*]{1,60}(?<![. ])', re.IGNORECASE
)


@dataclass
class Job:
    total: int
    done: int = 0
    error: str = ""


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder, self._uploads = folder.resolve(), folder.resolve() / ".uploads"
        self._jobs: dict[str, Job] = {}
        self._claiming, self._analysing = threading.Lock(), threading.Lock()
        self._model_at = lru_cache(maxsize=4)(lambda path, changed: Model(path))
        self._model_of = lru_cache(maxsize=4)(lambda path, checksum: model_of(Sample(path)))

    def discard_uploads(self) -> None:
        """Delete what a killed server left. The caller makes sure that no other server uses the folder."""
        shutil.rmtree(self._uploads, ignore_errors=True)

    def place(self, name: str, *within: str) -> Path:
        """Where a name leads. It never leads out of the folder, by a link or otherwise."""
        path = self.folder.joinpath(*within, name)
        if (
            not _NAME.fullmatch(name)
            or name.lower() == MODELS
            or path.resolve().parent != self.folder.joinpath(*within)
        ):
            raise SampleError(
                f'{name!r} cannot be a name. Use up to 60 characters, without / \\ : * ? " < > | or a dot at an end.'
            )
        return path

    def sample(self, name: str) -> Sample:
        if not is_sample(self.place(name)):
            raise NotFoundError(f"There is no sample {name!r}.")
        return open_sample(self.place(name))

    def names(self) -> list[str]:
        """The newest first."""
        stored = [
            path
            for path in self.folder.iterdir()
            if _NAME.fullmatch(path.name) and not path.is_symlink() and is_sample(path)
        ]
        return list(
            dict.fromkeys([*self._jobs.copy(), *(p.name for p in sorted(stored, key=lambda p: -p.stat().st_mtime))])
        )

    def state(self, name: str) -> dict[str, Any]:
        """`progress` is set while photographs are analysed, and `error` if that or opening the sample failed."""
        job = self._jobs.get(name)
        if job and not job.error:
            return {"sample": name, "progress": {"done": job.done, "total": job.total}, "error": None}
        try:
            return headline(self.sample(name).scoring()) | {"progress": None, "error": job and job.error}
        except SampleError as error:
            return {"sample": name, "progress": None, "error": job.error if job else str(error)}
        except NotFoundError:
            if not job:
                raise
            return {"sample": name, "progress": None, "error": job.error}

    def model_names(self) -> list[str]:
        own = sorted(path.parent.name for path in (self.folder / MODELS).glob(f"[!.]*/{MANIFEST}"))
        return list(dict.fromkeys([DEFAULT, *bundled_models(), *own]))

    def model(self, name: str) -> Model:
        if name not in self.model_names():
            raise ModelError(f"There is no model {name!r}. Use one of: {', '.join(self.model_names())}.")
        path = BUNDLED / name if name in bundled_models() else self.place(name, MODELS)
        return self._model_at(path, (path / MANIFEST).stat().st_mtime_ns)

    def new_model(self, name: str) -> Path:
        if name in bundled_models() or self.place(name, MODELS).exists():
            raise ModelError(f"There is already a model {name!r}. Choose another name.")
        return self.place(name, MODELS)

    def model_of(self, sample: Sample) -> Model:
        return self._model_of(sample.path, sample.model().checksum)

    def analyze(
        self,
        name: str,
        files: Iterable[tuple[str, IO[bytes]]],
        new: bool,
        model: str | None,
        crops: bool,
        um_per_pixel: float | None,
    ) -> None:
        """Keep the files and return; they are analysed one sample at a time."""
        require_scale(um_per_pixel)
        path, files = self.place(name) if new else self.sample(name).path, list(files)
        loaded, staged = self.model(model) if model else None, self._uploads / uuid.uuid4().hex
        with self._claiming:
            if any(other.casefold() == name.casefold() and not job.error for other, job in self._jobs.items()):
                raise SampleError(f"{name} is being analysed. Wait for that to finish.")
            if new and path.exists():
                raise SampleError(f"There is already a sample {name!r}. Choose another name, or open it to add fields.")
            job = self._jobs[name] = Job(len(files))
        try:
            sources = _staged(files, staged)
        except OSError:
            del self._jobs[name]
            shutil.rmtree(staged, ignore_errors=True)
            raise

        def work() -> None:
            try:
                with self._analysing:
                    analyze_sources(
                        sources, path, loaded, crops, um_per_pixel, lambda done, _: setattr(job, "done", done)
                    )
                with self._claiming:
                    del self._jobs[name]
            except Exception as error:
                job.error = str(error) or type(error).__name__
                if not isinstance(error, SpermorphError | OSError):
                    raise
            finally:
                shutil.rmtree(staged, ignore_errors=True)

        threading.Thread(target=work, daemon=True).start()


def _staged(files: list[tuple[str, IO[bytes]]], folder: Path) -> list[Source]:
    """A file's own name is only ever text; on the disk it goes by its number."""
    folder.mkdir(parents=True)
    for number, (_, content) in enumerate(files):
        with (folder / str(number)).open("wb") as stream:
            shutil.copyfileobj(content, stream)
    return [(name, folder / str(number)) for number, name in enumerate(distinct_names([name for name, _ in files]))]
