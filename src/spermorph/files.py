"""Writes that leave a whole file or none, folder locks, hashes, and CSV that is safe in a spreadsheet."""

import csv
import hashlib
import json
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from spermorph.errors import SpermorphError

PathLike = str | os.PathLike[str]

_PARTIAL = ".partial"
_LONGEST_NAME = 60
# The file that marks a run, a model or a sample, and the tables that such a folder keeps.
_KEPT = {
    "run.json": ("run.json", "metrics.json", "predictions.csv", "folds.csv"),
    "manifest.json": ("manifest.json",),
    "sample.sqlite": ("cells.csv", "report.json", "report.fhir.json"),
}


def as_path(given: object, what: str, wanted: str = "a path") -> Path:
    """A caller's argument as a path, with a plain refusal of any other type."""
    if not isinstance(given, str | os.PathLike):
        raise SpermorphError(f"The {what} must be {wanted}, not {type(given).__name__}.")
    return Path(given)


def file_names(titles: Iterable[str]) -> list[str]:
    """A name for each title that any system allows, and that no other of them has in any letter case."""
    names: list[str] = []
    for title in titles:
        stem = re.sub(r"[^a-z0-9]+", "-", title.lower())[:_LONGEST_NAME].strip("-") or "unnamed"
        numbered = (f"{stem}-{number}" for number in range(2, len(names) + 2))
        names.append(next(name for name in (stem, *numbered) if name not in names))
    return names


def _beside(path: Path) -> Path:
    # The leading dot hides what a kill leaves behind from every folder search.
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{uuid.uuid4().hex[:12]}{_PARTIAL}")


@contextmanager
def atomic_file(path: Path, mode: str = "wb", **options: Any) -> Iterator[IO[Any]]:
    """Open a file that takes the place of `path` only once it is complete and on disk."""
    partial = _beside(path)
    try:
        with partial.open(mode, **options) as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def atomic_text(path: Path) -> AbstractContextManager[IO[str]]:
    return atomic_file(path, "w", encoding="utf-8", errors="backslashreplace", newline="")


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Give a folder that becomes `path` only once it is complete. `path` must be absent or vacant."""
    partial = _beside(path)
    partial.mkdir()
    try:
        yield partial
        sync_files(partial)
        if path.exists():
            # Only hidden files can be here, such as a .DS_Store.
            for hidden in path.glob(".*"):
                hidden.rename(partial / hidden.name)
            path.rmdir()
        partial.rename(path)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def sync_files(folder: Path) -> None:
    """Wait until the content of every file under a folder is on the disk."""
    for file in filter(Path.is_file, folder.rglob("*")):
        with file.open("rb+") as stream:
            os.fsync(stream.fileno())


def remove_partials(folder: Path) -> None:
    """Delete what killed writers left in a folder. The caller holds the folder's lock."""
    for path in list(folder.rglob(f".*{_PARTIAL}")):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def is_vacant(folder: Path) -> bool:
    """Whether a folder is absent, or holds only hidden files."""
    return not folder.exists() or (folder.is_dir() and all(path.name.startswith(".") for path in folder.iterdir()))


def require_vacant(folder: Path) -> None:
    """Refuse an output folder that holds something of the user's."""
    if not is_vacant(folder):
        raise SpermorphError(f"{folder} already holds other files. Give --out a new or empty folder.")


def require_outside_runs(folder: Path) -> None:
    """Refuse to put a report where it would replace that of a run or a sample, or join a model's files."""
    if any((folder / mark).exists() for mark in _KEPT):
        raise SpermorphError(f"{folder} holds a run, a model or a sample. Give --out another folder.")


def require_not_kept(path: Path) -> None:
    """Refuse to write a table in the place of one that a run, a model or a sample keeps."""
    if any(path.name.lower() in names and path.with_name(mark).exists() for mark, names in _KEPT.items()):
        raise SpermorphError(f"{path} belongs to a run, a model or a sample. Give --out another name.")


@contextmanager
def locked(folder: Path, wait: float = 0, name: str = ".lock") -> Iterator[None]:
    """Keep other commands out of a folder. The system releases the lock if the process dies."""
    import filelock

    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / name).acquire(timeout=wait)
    except filelock.Timeout:
        raise SpermorphError(f"Another command is working in {folder}. Wait for it to finish.") from None
    with lock:
        yield


def write_bytes(path: Path, content: bytes) -> None:
    with atomic_file(path) as stream:
        stream.write(content)


def write_text(path: Path, text: str) -> None:
    with atomic_text(path) as stream:
        stream.write(text)


def json_text(value: object) -> str:
    """ASCII, so that a program reads it rightly whatever its system's default encoding."""
    return json.dumps(value, indent=1, allow_nan=False) + "\n"


def write_json(path: Path, value: object) -> None:
    write_text(path, json_text(value))


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def write_rows(stream: IO[str], header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write CSV in which no text can become a spreadsheet formula."""
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(_as_text, header))
    writer.writerows(map(_as_text, row) for row in rows)


def _as_text(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with atomic_text(path) as stream:
        write_rows(stream, header, rows)


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    with atomic_file(path) as stream:
        np.savez(stream, allow_pickle=False, **arrays)


def read_arrays(path: Path) -> dict[str, NDArray[Any]]:
    with np.load(path, allow_pickle=False) as stored:
        return dict(stored)


def file_hash(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def value_hash(value: object) -> str:
    """A short hash of anything that JSON can hold, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
