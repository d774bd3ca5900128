"""A table of labelled images, read from folders, a zip, a CSV or a DataFrame."""

import os
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from spermorph import taxonomy
from spermorph.data import download
from spermorph.data.items import Item
from spermorph.data.layout import read_layout
from spermorph.data.records import DataFrame
from spermorph.data.spelling import first_spellings, with_one_spelling, with_standard_labels
from spermorph.data.table import Listing, read_table
from spermorph.data.votes import one_item_an_image
from spermorph.errors import DataError, ImageError
from spermorph.files import PathLike, as_path
from spermorph.imaging import decode, search
from spermorph.imaging.decode import Image
from spermorph.labels import LabelScheme, OneClass, SeveralLabels
from spermorph.parallel import batches, ordered_map

R = TypeVar("R")
Data = PathLike | DataFrame

MAX_ZIP_BYTES = 50_000_000_000
MAX_ZIP_FILES = 1_000_000
SYNTHETIC_PREFIX = "synthetic-"
"""Starts the file name of every drawn image, so that the mark survives copying, zipping and listing in a CSV."""
SYNTHETIC_FIELD_PREFIX = f"{SYNTHETIC_PREFIX}field-"


def is_synthetic_name(path: str) -> bool:
    return path.rpartition("/")[2].startswith(SYNTHETIC_PREFIX)


@dataclass(frozen=True)
class Dataset:
    """`several_labels` is None where each image has one class."""

    source: Path
    items: tuple[Item, ...]
    notes: tuple[str, ...] = ()
    several_labels: SeveralLabels | None = None

    @cached_property
    def scheme(self) -> LabelScheme:
        return self.several_labels or OneClass(taxonomy.ordered(self._every_label()))

    @property
    def classes(self) -> tuple[str, ...]:
        return self.scheme.classes

    @property
    def stains(self) -> list[str]:
        return sorted({item.stain for item in self.items} - {""})

    @property
    def has_votes(self) -> bool:
        return any(item.votes for item in self.items)

    @property
    def synthetic(self) -> bool:
        return any(is_synthetic_name(item.path) for item in self.items)

    def subset(self, rows: Iterable[int]) -> "Dataset":
        return replace(self, items=tuple(self.items[row] for row in rows))

    def without_ties(self) -> "Dataset":
        """The images that have a label to be scored against."""
        return self.subset(row for row, item in enumerate(self.items) if not item.tied)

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

    def _every_label(self) -> Iterator[str]:
        for item in self.items:
            yield item.label
            yield from (vote.label for vote in item.votes)

    @contextmanager
    def _opened(self) -> Iterator[Callable[[str], bytes]]:
        if _is_zip(self.source):
            with _open_zip(self.source) as archive:
                entries = _zip_entries(archive)
                yield lambda path: _unzipped(archive, entries.get(path))
        else:
            root = self.source if self.source.is_dir() else self.source.parent
            yield lambda path: decode.read_bytes(root / path)


def open_dataset(data: Data) -> Dataset:
    """Read class folders, a zip of them, a CSV, a DataFrame, or a public set by name. No image is decoded yet."""
    if isinstance(data, DataFrame):
        # Its paths start where those of a CSV in the working folder would.
        return _dataset(Path.cwd() / "a DataFrame", read_table(data))
    source = as_path(data, "data", "a folder, a zip, a CSV or a pandas DataFrame").resolve()
    if not source.exists() and str(data).lower() in download.DOWNLOADS:
        source = download.fetch(download.DOWNLOADS[str(data).lower()])
    if not source.exists():
        raise DataError(f"{data} does not exist. Give a folder of class folders, a zip, a CSV or the name smids.")
    if source.is_dir() or _is_zip(source):
        paths = _listing(source)
        if not paths:
            raise DataError(f"{data} holds no images. The suffixes read are {' '.join(sorted(decode.SUFFIXES))}.")
        items, notes = read_layout(paths, source.stem)
        return _dataset(source, Listing(items, [""] * len(items)), notes)
    if source.suffix.lower() in (".csv", ".tsv", ".txt"):
        return _dataset(source, read_table(source))
    raise DataError(f"{data} is not a folder, a zip or a CSV. Unpack an archive; save a workbook as 'CSV UTF-8'.")


def _dataset(source: Path, listing: Listing, notes: Iterable[str] = ()) -> Dataset:
    if not listing.items:
        raise DataError(f"{source.name} has a header but lists no images.")
    rows, several = (listing.items, listing.columns) if listing.columns else with_standard_labels(listing.items)
    listed, annotators = (
        Dataset(source, tuple(with_one_spelling(rows)), (), several),
        first_spellings(listing.annotators),
    )
    items = one_item_an_image(listed.items, [annotators[name] for name in listing.annotators], listed.scheme)
    notes = list(notes)
    if len(items) < len(rows):
        notes.append(f"The {len(rows):,} rows are labels of {len(items):,} images. Each image has its majority's.")
    if tied := sum(item.tied for item in items):
        notes.append(f"The vote is tied for {tied:,} of the images, so they are not scored.")
    return Dataset(source, tuple(items), tuple(notes), several)


def _listing(source: Path) -> list[str]:
    if source.is_dir():
        start = len(os.path.join(source, ""))
        paths = [path[start:].replace(os.sep, "/") for path in search.images_in(source)]
    else:
        with _open_zip(source) as archive:
            paths = list(_zip_entries(archive))
    # synth keeps its whole fields beside the class folders, and they are no class.
    return sorted((path for path in paths if f"/{SYNTHETIC_FIELD_PREFIX}" not in path), key=search.natural)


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
