"""One row of a dataset."""

import re
from dataclasses import dataclass

PARTS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("tune", "val", "valid", "validation"), "tune"),
    **dict.fromkeys(("test", "testing"), "test"),
}

_FOLD = re.compile(r"(?:fold[\s_-]*)?([0-9]+)(?:[.,]0+)?")


@dataclass(frozen=True)
class Item:
    """`fold` is empty, a number, or `train`, `tune` or `test`. `path` is relative to the dataset's root."""

    path: str
    label: str
    patient: str = ""
    stain: str = ""
    fold: str = ""


def fold_name(text: str) -> str | None:
    """The fold or part that a folder name or a table cell stands for, if any."""
    text = text.strip().lower()
    number = _FOLD.fullmatch(text)
    return str(int(number[1])) if number else PARTS.get(text)
