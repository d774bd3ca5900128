"""Which files under a user's paths are images."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from spermorph.errors import DataError
from spermorph.imaging.decode import SUFFIXES


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def is_image_name(name: str) -> bool:
    return os.path.splitext(name)[1].lower() in SUFFIXES and not is_hidden(name)


def natural(name: str) -> list[str | int]:
    """A sort key that puts `field2` before `field10`."""
    return [int(piece) if index % 2 else piece for index, piece in enumerate(re.split(r"([0-9]+)", name))]


def _refuse(error: OSError) -> None:
    raise DataError(f"The folder {error.filename} cannot be read: {error.strerror}.")


def images_in(folder: Path) -> Iterator[str]:
    """Every image under a folder, in natural order. Links are followed, except back into their own ancestors."""
    for parent, folders, names in os.walk(folder, onerror=_refuse, followlinks=True):
        here = Path(parent).resolve()
        folders[:] = sorted(
            (name for name in folders if not is_hidden(name) and not here.is_relative_to((here / name).resolve())),
            key=natural,
        )
        for name in sorted(filter(is_image_name, names), key=natural):
            yield os.path.join(parent, name)


def image_paths(paths: Iterable[Path]) -> Iterator[str]:
    """Folders are searched. A file that is named outright is taken whatever its suffix."""
    for path in paths:
        if path.is_dir():
            yield from images_in(path)
        else:
            yield str(path)


def require_images(paths: Sequence[Path]) -> None:
    """Refuse a request in which there is nothing to work on."""
    if not any(map(os.path.exists, image_paths(paths))):
        cause = "holds no images" if paths and paths[0].exists() else "does not exist"
        raise DataError(f"{paths[0] if paths else 'The request'} {cause}. Give image files, or folders with them.")
