"""One row of a dataset."""

import re
from dataclasses import dataclass
from typing import NamedTuple

PARTS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("tune", "val", "valid", "validation"), "tune"),
    **dict.fromkeys(("test", "testing"), "test"),
}

_FOLD = re.compile(r"(?:fold[\s_-]*)?([0-9]+)(?:[.,]0+)?")


class Vote(NamedTuple):
    """One annotator's label of an image. The name is empty where the data gives none."""

    annotator: str
    label: str


@dataclass(frozen=True)
class Item:
    """One image.

    Attributes:
        path: Relative to the dataset's root.
        label: Its class, or its labels joined by `+`. With several annotators, what most of them gave.
        fold: Empty, a number, or `train`, `tune` or `test`.
        votes: Each annotator's label, where the data has annotators.
        tied: Whether the vote was a tie. `label` is then only one of the leaders, and nothing is scored against it.
    """

    path: str
    label: str
    patient: str = ""
    stain: str = ""
    fold: str = ""
    votes: tuple[Vote, ...] = ()
    tied: bool = False


def fold_name(text: str) -> str | None:
    """The fold or part that a folder name or a table cell stands for, if any."""
    text = text.strip().lower()
    number = _FOLD.fullmatch(text)
    return str(int(number[1])) if number else PARTS.get(text)
