"""Telling samples apart on the disk, without opening them for work or migrating them."""

import os
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from spermorph.errors import SampleError
from spermorph.lab.records import Identity
from spermorph.lab.store import migrations, settings
from spermorph.lab.store.database import DATABASE, transaction


def has_database(folder: Path) -> bool:
    """Whether a folder holds a sample, even a damaged one. A sample whose making was cut short has an empty file."""
    return (folder / DATABASE).is_file() and (folder / DATABASE).stat().st_size > 0


def identity_of(folder: Path) -> Identity | None:
    """The identity of the sample in a folder, or None if it holds none that can be read."""
    with suppress(OSError, SampleError):
        status = (folder / DATABASE).stat()
        return _identity(folder, status.st_ino, status.st_mtime_ns, status.st_size)
    return None


@lru_cache(maxsize=20_000)
def _identity(folder: Path, *file_status: int) -> Identity | None:
    """The file's status is part of the cache's key, so a sample that has changed is read again."""
    with transaction(folder) as db:
        return settings.identity(db, folder.name) if migrations.stored_format(db, folder) else None


def samples_in(parent: Path, but: Path | None = None) -> dict[Path, Identity]:
    """The readable samples directly in a folder, leaving out `but`. Links are not followed."""
    with suppress(OSError), os.scandir(parent) as entries:
        folders = sorted(Path(entry.path) for entry in entries if entry.is_dir(follow_symlinks=False))
        return {folder: identity for folder in folders if folder != but and (identity := identity_of(folder))}
    return {}


def neighbours(folder: Path) -> dict[Path, Identity]:
    """The other samples beside a sample's folder."""
    return samples_in(folder.resolve().parent, but=folder.resolve())


def copy_of(folder: Path, identity: Identity, others: dict[Path, Identity] | None = None) -> str | None:
    """The name of the neighbouring folder that this sample is a copy of, if there is one.

    Of folders that hold one sample, the original is the one that it was made in. If that does not tell them apart,
    each counts as a copy of another. `others` saves looking for the neighbours again.
    """
    folder, others = folder.resolve(), neighbours(folder) if others is None else others
    twins = {other: theirs for other, theirs in others.items() if theirs.uid == identity.uid} | {folder: identity}
    originals = [twin for twin, theirs in twins.items() if twin.name == theirs.first_folder]
    return next((twin.name for twin in originals or twins if twin != folder), None)
