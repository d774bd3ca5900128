"""The classes, the spellings they are met under, and the region of the cell that each concerns."""

import re
import unicodedata
from collections.abc import Iterable
from enum import StrEnum

NORMAL = "Normal"
ABNORMAL = "Abnormal"
NOT_SPERM = "NotSperm"
PINHEAD = "PinHead"

RARE_SHARE = 0.025
"""A class with less of the data than this is rare, as in the fusion paper's Table 8."""

REGIONS = ("head", "midpiece", "tail", "cytoplasm")
HEAD_AND_NECK, BEHIND_THE_NECK = REGIONS[:2], REGIONS[2:]

_HEAD = ("AmorphousHead", "TaperedHead", "RoundHead", "PyriformHead", "VacuolatedHead", "DoubleHead", "NarrowAcrosome")
_NECK = ("TwistedNeck", "ThickNeck", "ThinNeck", "AsymmetricNeck")
_TAIL = ("LongTail", "TwistedTail", "CurlyTail", "DoubleTail", "ShortTail")

REGION_OF = dict.fromkeys(_HEAD, "head") | dict.fromkeys(_NECK, "midpiece") | dict.fromkeys(_TAIL, "tail")

CLASSES_18 = (NORMAL, *_HEAD, PINHEAD, *_NECK, *_TAIL)
KNOWN = (*CLASSES_18, ABNORMAL, NOT_SPERM)


class Exclusion(StrEnum):
    """The reasons for which something in a smear is tallied apart, outside the denominator of percent normal."""

    DEBRIS = "debris"
    EDGE = "edge"
    OVERLAP = "overlap"
    LOOSE_HEAD = "loose head"
    PINHEAD = "pinhead"


UNCOUNTED = {NOT_SPERM: Exclusion.DEBRIS, PINHEAD: Exclusion.PINHEAD}
"""The classes whose cells leave the denominator, each with its reason."""

_SPELLINGS = {name.lower(): name for name in KNOWN} | {
    spelling: name
    for name, spellings in {
        NORMAL: "normalsperm",
        ABNORMAL: "abnormalsperm",
        NOT_SPERM: "nonsperm",
        "AmorphousHead": "amorphous amorfhead amorphhead amorphead amorf",
        "TaperedHead": "tapered",
        "PyriformHead": "pyriform",
        "RoundHead": "rounhead",
        "VacuolatedHead": "vacoulatedhead vacuolated",
        "AsymmetricNeck": "asymmetricalneck",
    }.items()
    for spelling in spellings.split()
}


def canonical(name: str) -> str:
    """The standard name for a known spelling (`02_Tapered`, `Non-Sperm`). Any other name is the user's own class."""
    plain = unicodedata.normalize("NFKC", name).strip().lower()
    return _SPELLINGS.get(re.sub(r"^\d+|[\W_]", "", plain), name.strip())


def ordered(names: Iterable[str]) -> tuple[str, ...]:
    """The distinct names: known classes in the taxonomy's order, then the user's own in alphabetical order."""
    present = set(names)
    return (*(name for name in KNOWN if name in present), *sorted(present.difference(KNOWN)))


def regions_taught(classes: Iterable[str]) -> set[str]:
    """The regions whose defects the classes name. A class that names none is taken to cover head and neck."""
    defects = set(classes) - {NORMAL, *UNCOUNTED}
    return {region for name in defects for region in ([REGION_OF[name]] if name in REGION_OF else HEAD_AND_NECK)}


def may_depend_on_tail(name: str) -> bool:
    return name not in KNOWN or name in _TAIL
