"""What a tree of folders says about its images: class, stain, patient and fold."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from spermorph import taxonomy
from spermorph.data.items import PARTS, Item, fold_name
from spermorph.errors import DataError

_FOLD = re.compile(r"fold[\s_-]*[0-9]+", re.IGNORECASE)
_STAIN = re.compile(r"(?:.*[\s_-])?(beslab|histoplus|gbl|boya[0-9]+)", re.IGNORECASE)
_PATIENT = re.compile(r"(patient|subject|donor|sample|case|slide)s?[\s_-]*\w*[0-9].*", re.IGNORECASE)


@dataclass
class _Place:
    """One folder's path, sorted into what each name means. `rest` holds the class."""

    fold: str = ""
    part: str = ""
    stain: str = ""
    patient: str = ""
    rest: list[str] = field(default_factory=list)


def _place(folders: Sequence[str]) -> _Place:
    place = _Place()
    for name in folders:
        if name.lower() in PARTS:
            place.part = PARTS[name.lower()]
        elif _FOLD.fullmatch(name):
            place.fold = fold_name(name) or ""
        elif stain := _STAIN.fullmatch(name):
            place.stain = stain[1]
        elif _PATIENT.fullmatch(name):
            place.patient = place.patient or name
        else:
            place.rest.append(name)
    return place


def read_layout(paths: Sequence[str], root_name: str) -> tuple[list[Item], list[str]]:
    """Label images by their folders. Paths use `/`. Returns the items and notes on how they were read."""
    folder_of = {path: path.rpartition("/")[0] for path in paths}
    places = {folder: _place(folder.split("/") if folder else []) for folder in set(folder_of.values())}
    labels = _labels({folder: place.rest for folder, place in places.items()})
    notes = []
    if loose := [path for path in paths if not labels[folder_of[path]]]:
        notes.append(f"{len(loose)} images are in no class folder and were left out, such as {loose[0]}.")
        paths = [path for path in paths if labels[folder_of[path]]]
    if not paths:
        raise DataError("The images are in no class folders. Put each class in its own folder, or give a CSV.")
    used = [places[folder_of[path]] for path in paths]
    for meaning, what in (("part", "train or test"), ("fold", "fold"), ("patient", "patient")):
        has = [bool(getattr(place, meaning)) for place in used]
        if any(has) and not all(has):
            raise DataError(
                f"{paths[has.index(True)]} is in a {what} folder but {paths[has.index(False)]} is not. "
                "Lay all images out alike, or give a CSV."
            )
    several_folds = len({place.fold for place in used}) > 1
    root_stain = _place([root_name]).stain
    items = [
        Item(path, labels[folder_of[path]], at.patient, at.stain or root_stain, at.fold if several_folds else at.part)
        for path, at in zip(paths, used, strict=True)
    ]
    if several_folds and used[0].part:
        items, note = _held_out_only(items, used)
        notes.append(note)
    return items, notes


def _held_out_only(items: list[Item], places: list[_Place]) -> tuple[list[Item], str]:
    # Each fold's train folder repeats the other folds' test images, or augmented copies of them.
    held = "test" if any(place.part == "test" for place in places) else "tune"
    kept = [item for item, place in zip(items, places, strict=True) if place.part == held]
    return kept, f"The folds' held-out folders define the folds; {len(items) - len(kept)} other files were not read."


def _labels(rests: dict[str, list[str]]) -> dict[str, str]:
    """The class of each folder, or an empty name for a folder that lies above the classes."""
    depth = 0
    while len(names := {rest[depth] for rest in rests.values() if len(rest) > depth}) == 1:
        if not any(len(rest) > depth + 1 for rest in rests.values()) or _is_known(*names):
            break
        depth += 1
    below = {folder: rest[depth:] for folder, rest in rests.items()}
    known = {folder: list(filter(_is_known, rest)) for folder, rest in below.items()}
    if all(known[folder] or len(rest) < 2 for folder, rest in below.items()):
        # Abnormal/Tapered is Tapered: of two classes in a path, the inner one is the more exact.
        return {folder: (known[folder] or rest or [""])[-1] for folder, rest in below.items()}
    inner = Counter(name for _, name in {(rest[0], rest[1]) for rest in below.values() if len(rest) > 1})
    if max(inner.values()) > 1 and not any(_is_known(rest[0]) for rest in below.values() if rest):
        raise DataError(
            f"The folder name {inner.most_common(1)[0][0]!r} repeats under several folders, so either level could "
            "be the class. Give a CSV with the columns path and label, and patient if it is known."
        )
    return {folder: rest[0] if rest else "" for folder, rest in below.items()}


def _is_known(name: str) -> bool:
    return taxonomy.canonical(name) in taxonomy.KNOWN
