"""The arithmetic of the WHO counting scheme."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from spermorph import taxonomy

ENOUGH_CELLS = 200
REFERENCE_LIMIT = 4
NORMAL_FORMS = frozenset({"head", "midpiece", "tail"})
"""The regions that must be assessed before a figure is one of normal forms."""

# What a reviewer says who sees where a defect is, and does not name it.
UNNAMED_DEFECTS = {
    "HeadDefect": "head",
    "MidpieceDefect": "midpiece",
    "TailDefect": "tail",
    "ExcessCytoplasm": "cytoplasm",
}
REGION_OF = UNNAMED_DEFECTS | taxonomy.REGION_OF


def whole_percent(share: Fraction | float) -> int:
    """Halves go to the even number. Give counts as a Fraction, since a float can fall just short of a half."""
    return round(100 * share)


@dataclass(frozen=True)
class Replicates:
    normal: tuple[int, int]
    cells: tuple[int, int]
    percent: tuple[int, int]
    difference: int
    acceptable: float
    agree: bool


def replicates(normal: tuple[int, int], cells: tuple[int, int]) -> Replicates:
    """With 200 cells in each, the acceptable difference is 1.96·√(2p(100−p)/200)."""
    first, second = (whole_percent(Fraction(*pair)) for pair in zip(normal, cells, strict=True))
    mean = 100 * sum(normal) / sum(cells)
    acceptable = 1.96 * math.sqrt(mean * (100 - mean) * (1 / cells[0] + 1 / cells[1]))
    difference = abs(first - second)
    return Replicates(normal, cells, (first, second), difference, round(acceptable, 1), difference <= acceptable)


def indices(defects: Sequence[Sequence[str]]) -> dict[str, float | None]:
    """TZI, MAI and SDI, from every scored cell's full list of defects. A normal cell's list is empty."""
    abnormal, total = sum(map(bool, defects)), sum(map(len, defects))
    regions = sum(len({REGION_OF[name] for name in names}) for names in defects)
    return {
        "tzi": round(regions / abnormal, 2) if abnormal else None,
        "mai": round(total / abnormal, 2) if abnormal else None,
        "sdi": round(total / len(defects), 2),
    }
