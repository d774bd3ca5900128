"""Noticing photographs that share a scale with the rest of a sample, but not its magnification."""

import statistics
from collections import defaultdict
from collections.abc import Iterable

from spermorph.lab.records import Field
from spermorph.segmentation.scale import OTHER_MAGNIFICATION, differ


def of_another_magnification(fields: Iterable[Field]) -> set[int]:
    """The fields whose heads are of clearly another size than those of most fields with the same scale, or none.

    Their cells count, but that scale would give them wrong sizes.
    """
    by_scale: dict[float | None, dict[int, float]] = defaultdict(dict)
    for field in fields:
        if field.head_length:
            by_scale[field.um_per_pixel][field.id] = field.head_length
    odd = set()
    for lengths in by_scale.values():
        # In a tie, the magnification that came first is the one that the scale was given for.
        first, middle = next(iter(lengths.values())), statistics.median_low(lengths.values())
        odd |= min(_unlike(first, lengths), _unlike(middle, lengths), key=len)
    return odd


def _unlike(usual: float, lengths: dict[int, float]) -> set[int]:
    return {key for key, length in lengths.items() if differ(length, usual, OTHER_MAGNIFICATION)}
