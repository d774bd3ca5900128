"""The files that are given for analysis, and the names that they go by."""

import os
import re
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from spermorph.imaging import search
from spermorph.lab.details import name_key

_LONGEST_NAME = 255


@dataclass(frozen=True)
class Source:
    """A file, and the name that it goes by in the sample."""

    name: str
    path: Path

    @property
    def size(self) -> int:
        return self.path.stat().st_size if self.path.is_file() else 0


def sources_in(paths: Iterable[Path]) -> list[Source]:
    files = list(dict.fromkeys(search.image_paths(paths)))
    return [Source(name, Path(file)) for name, file in zip(distinct_names(files), files, strict=True)]


def distinct_names(paths: Sequence[str]) -> list[str]:
    """Give each file its own name. Files that share one get the folders in which they differ, or else a number."""
    split_paths = [re.split(r"[/\\]", path) for path in paths]
    namesakes = defaultdict(list)
    for parts in split_paths:
        namesakes[name_key(parts[-1])].append(parts[:-1])
    # These are lists of folder names, so the prefix is one of whole names.
    common = {name: len(os.path.commonprefix(folders)) for name, folders in namesakes.items()}  # noqa: RUF071
    names: dict[str, str] = {}
    for parts in split_paths:
        name = "/".join(parts[common[name_key(parts[-1])] :])[-_LONGEST_NAME:]
        # A name that the system could not decode is no text, and SQLite stores only text.
        name = free_name(name.encode(errors="backslashreplace").decode(), names)
        names[name_key(name)] = name
    return list(names.values())


def free_name(name: str, taken_keys: Container[str]) -> str:
    """The name itself or, if its key is taken, the name with the first number that makes it free."""
    numbered = (name if number == 1 else f"{name} ({number})" for number in count(1))
    return next(candidate for candidate in numbered if name_key(candidate) not in taken_keys)


def is_named_after(name: str, given: str) -> bool:
    """Whether `free_name` could have made this name of the given one."""
    return name_key(given) in (name_key(name), name_key(re.sub(r" \([0-9]+\)$", "", name)))
