"""Several annotators' labels of the same images."""

import posixpath
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spermorph.data.items import Item, Vote
from spermorph.errors import DataError
from spermorph.labels import Floats, LabelScheme


def one_item_an_image(rows: Sequence[Item], annotators: Sequence[str], scheme: LabelScheme) -> list[Item]:
    """Join the rows that list the same file. Its label is then the one with the most votes."""
    by_image: defaultdict[str, list[tuple[Item, str]]] = defaultdict(list)
    for row, annotator in zip(rows, annotators, strict=True):
        by_image[posixpath.normpath(row.path)].append((row, annotator))
    return [_joined(listed, scheme) for listed in by_image.values()]


def _joined(listed: list[tuple[Item, str]], scheme: LabelScheme) -> Item:
    first, is_named = listed[0][0], bool(listed[0][1])
    if len(listed) == 1 and not is_named:
        return first
    for fact in ("patient", "stain", "fold"):
        if len({getattr(row, fact) for row, _ in listed}) > 1:
            raise DataError(f"{first.path} is listed with more than one {fact}. Keep the right one.")
    votes = [Vote(annotator, row.label) for row, annotator in listed]
    if is_named:
        votes = list(set(votes))
        names = [vote.annotator for vote in votes]
        if twice := [name for name in names if names.count(name) > 1]:
            raise DataError(f"{twice[0]} gives {first.path} two labels. Keep one, or join them in one row, as in A+B.")
    shares = scheme.indicators(scheme.encode(vote.label for vote in votes)).mean(axis=0, keepdims=True)
    ranked = np.sort(scheme.by_question(shares)[0], axis=1)
    tied = ranked.shape[1] > 1 and bool(np.isclose(ranked[:, -1], ranked[:, -2]).any())
    return replace(first, label=scheme.name(scheme.choose(shares)[0]), votes=tuple(sorted(votes)), tied=tied)


def vote_shares(items: Sequence[Item], scheme: LabelScheme) -> Floats:
    """(items, classes): the share of each image's annotators who gave it each class."""
    shares = scheme.indicators(scheme.encode(item.label for item in items))
    for row, item in enumerate(items):
        if item.votes:
            shares[row] = scheme.indicators(scheme.encode(vote.label for vote in item.votes)).mean(axis=0)
    return shares


def level_of_agreement(item: Item) -> tuple[int, int]:
    """How many annotators gave an image exactly its label, and how many saw it."""
    return (sum(vote.label == item.label for vote in item.votes), len(item.votes)) if item.votes else (1, 1)
