"""A table of labelled images, read from folders, a zip or a CSV."""

import os
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from spermorph import taxonomy
from spermorph.data import download
from spermorph.data.items import Item
from spermorph.data.layout import read_layout
from spermorph.data.table import read_table
from spermorph.errors import DataError, ImageError
from spermorph.files import PathLike
from spermorph.imaging import decode, search
from spermorph.imaging.decode import Image
from spermorph.parallel import batches, ordered_map

R = TypeVar("R")

MAX_ZIP_BYTES = 50_000_000_000
MAX_ZIP_FILES = 1_000_000
SYNTHETIC_PREFIX = "synthetic-"
"""Starts the file name of every drawn image, so that the mark survives copying, zipping and listing in a CSV."""
SYNTHETIC_FIELD_PREFIX = f"{SYNTHETIC_PREFIX}field-"


def is_synthetic_name(path: str) -> bool:
    return path.rpartition("/")[2].startswith(SYNTHETIC_PREFIX)


@dataclass(frozen=True)
class Dataset:
    source: Path
    items: tuple[Item, ...]
    notes: tuple[str, ...] = ()

    @property
    def classes(self) -> tuple[str, ...]:
        return taxonomy.ordered(item.label for item in self.items)

    @property
    def synthetic(self) -> bool:
        return any(is_synthetic_name(item.path) for item in self.items)

    def subset(self, rows: Iterable[int]) -> "Dataset":
        return replace(self, items=tuple(self.items[row] for row in rows))

    def map(self, work: Callable[[Image], R]) -> Iterator[R | ImageError]:
        """Decode each image and apply `work`, in order, on all cores. An unreadable image gives its error."""
        with self._opened() as read:

            def one(item: Item) -> R | ImageError:
                try:
                    return work(decode.only_image(read(item.path)))
                except ImageError as error:
                    return error

            for results in ordered_map(lambda batch: [one(item) for item in batch], batches(self.items, 16)):
                yield from results

    @contextmanager
    def _opened(self) -> Iterator[Callable[[str], bytes]]:
        if _is_zip(self.source):
            with _open_zip(self.source) as archive:
                entries = _zip_entries(archive)
                yield lambda path: _unzipped(archive, entries.get(path))
        else:
            root = self.source if self.source.is_dir() else self.source.parent
            yield lambda path: decode.read_bytes(root / path)


def open_dataset(data: PathLike) -> Dataset:
    """Read class folders, a zip of them, a CSV, or a public set by name. No image is decoded yet."""
    source = Path(data).resolve()
    if not source.exists() and str(data).lower() in download.DOWNLOADS:
        source = download.fetch(download.DOWNLOADS[str(data).lower()])
    if not source.exists():
        raise DataError(f"{data} does not exist. Give a folder of class folders, a zip, a CSV or the name smids.")
    notes: list[str] = []
    if source.is_dir() or _is_zip(source):
        paths = _listing(source)
        if not paths:
            raise DataError(f"{data} holds no images. The suffixes read are {' '.join(sorted(decode.SUFFIXES))}.")
        items, notes = read_layout(paths, source.stem)
    elif source.suffix.lower() in (".csv", ".tsv", ".txt"):
        items = read_table(source)
        if not items:
            raise DataError(f"{data} has a header but lists no images.")
    else:
        raise DataError(f"{data} is not a folder, a zip or a CSV. Unpack an archive; save a workbook as 'CSV UTF-8'.")
    return Dataset(source, _one_spelling(items), tuple(notes))


def _listing(source: Path) -> list[str]:
    if source.is_dir():
        start = len(os.path.join(source, ""))
        paths = [path[start:].replace(os.sep, "/") for path in search.images_in(source)]
    else:
        with _open_zip(source) as archive:
            paths = list(_zip_entries(archive))
    # synth keeps its whole fields beside the class folders, and they are no class.
    return sorted((path for path in paths if f"/{SYNTHETIC_FIELD_PREFIX}" not in path), key=search.natural)


def _one_spelling(items: Sequence[Item]) -> tuple[Item, ...]:
    """Names that differ only in how they were typed, leading zeros included, mean one class, patient or stain."""

    def spellings(names: Iterable[str], zeros: str = "") -> dict[str, str]:
        first: dict[str, str] = {}
        return {name: first.setdefault(_plain(name).lstrip(zeros), name) for name in dict.fromkeys(names)}

    labels = {name: taxonomy.canonical(first) for name, first in spellings(item.label for item in items).items()}
    patients, stains = spellings((item.patient for item in items), "0"), spellings(item.stain for item in items)
    return tuple(Item(i.path, labels[i.label], patients[i.patient], stains[i.stain], i.fold) for i in items)


def _plain(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")


def _is_zip(source: Path) -> bool:
    return source.suffix.lower() == ".zip" and not source.is_dir()


def _open_zip(source: Path) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(source)
    except (zipfile.BadZipFile, OSError) as error:
        raise DataError(f"{source} cannot be opened as a zip ({error}). Copy or download it again.") from None


def _zip_entries(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    listed = archive.infolist()
    if len(listed) > MAX_ZIP_FILES or sum(entry.file_size for entry in listed) > MAX_ZIP_BYTES:
        raise DataError(
            f"{archive.filename} is past the limit of {MAX_ZIP_FILES:,} files or {MAX_ZIP_BYTES // 10**9} GB "
            "unpacked. Unpack it and give the folder."
        )
    if any(entry.flag_bits & 1 for entry in listed):
        raise DataError(f"{archive.filename} needs a password. Unpack it and give the folder.")
    entries = {entry.filename.replace("\\", "/").removeprefix("./"): entry for entry in listed}
    return {
        path: entry
        for path, entry in entries.items()
        if search.is_image_name(path.rpartition("/")[2]) and not any(map(search.is_hidden, path.split("/")))
    }


def _unzipped(archive: zipfile.ZipFile, entry: zipfile.ZipInfo | None) -> bytes:
    if entry is None:
        raise ImageError("no longer in the zip")
    decode.require_size_within_limit(entry.file_size)
    try:
        return archive.read(entry)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise ImageError(f"damaged in the zip: {error}") from None
