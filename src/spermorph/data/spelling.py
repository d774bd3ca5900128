"""One spelling for each label, patient, stain and annotator, however a person typed them."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace

from spermorph import taxonomy
from spermorph.data.items import Item
from spermorph.errors import DataError
from spermorph.labels import SeveralLabels, parts_of


def plain(name: str) -> str:
    """The form in which two ways of typing a name are equal."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")


def first_spellings(names: Iterable[str], ignored_start: str = "") -> dict[str, str]:
    """Maps each name to the first one that differs from it only in how it was typed."""
    first: dict[str, str] = {}
    return {name: first.setdefault(plain(name).lstrip(ignored_start), name) for name in dict.fromkeys(names)}


def with_one_spelling(items: Sequence[Item]) -> list[Item]:
    """Of patients, whose leading zeros a spreadsheet may drop, and of stains."""
    patients = first_spellings((item.patient for item in items), "0")
    stains = first_spellings(item.stain for item in items)
    return [replace(item, patient=patients[item.patient], stain=stains[item.stain]) for item in items]


def with_standard_labels(items: Sequence[Item]) -> tuple[list[Item], SeveralLabels | None]:
    """Also gives the scheme of several labels, if any image has more than one. Their order does not matter."""
    parts = {item.label: parts_of(item.label) for item in items}
    spellings = first_spellings(part for listed in parts.values() for part in listed)
    named = {text: {taxonomy.canonical(spellings[part]) for part in listed} for text, listed in parts.items()}
    if all(len(names) == 1 for names in named.values()):
        return [replace(item, label=min(named[item.label])) for item in items], None
    for item in items:
        if taxonomy.NORMAL in named[item.label] and len(named[item.label]) > 1:
            raise DataError(f"{item.path} has the label {item.label}, but a normal cell has no defect. Correct it.")
    scheme = SeveralLabels(taxonomy.ordered(set().union(*named.values()) - {taxonomy.NORMAL}))
    texts = {text: scheme.name([name in names for name in scheme.classes]) for text, names in named.items()}
    return [replace(item, label=texts[item.label]) for item in items], scheme
