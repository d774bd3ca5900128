"""What a sample holds."""

from collections.abc import Sequence
from dataclasses import dataclass

from spermorph import taxonomy
from spermorph.errors import SampleError
from spermorph.imaging.heads import Head
from spermorph.imaging.outlines import Shape
from spermorph.inference.manifest import Manifest
from spermorph.lab import who

EXCLUSIONS = ("debris", "edge", "overlap", "loose head", "pinhead")


@dataclass(frozen=True)
class Field:
    """A photograph or, with `is_crop`, a crop of one cell. `problem` says why it has no cells."""

    id: int
    name: str
    is_crop: bool
    width: int
    height: int
    problem: str
    um_per_pixel: float | None


@dataclass(frozen=True)
class Answer:
    """A model's word on a cell. `normal` ranks the cells, and `stain` is the training stain that it is nearest to."""

    label: str
    confidence: float
    normal: float
    novelty: float
    centile: float
    stain: str
    tail_cut: bool


@dataclass(frozen=True)
class Verdict:
    """A person's word on a cell: Normal, or its defects with the primary one first, or a reason to exclude it.

    `complete` says that every region was assessed: head, midpiece, tail and cytoplasm.
    """

    labels: tuple[str, ...] = ()
    excluded: str = ""
    complete: bool = False

    @property
    def is_normal(self) -> bool:
        return self.labels == (taxonomy.NORMAL,)


@dataclass(frozen=True)
class Cell:
    """`set_aside` is the finder's reason to exclude it. `lot` is its random number for a random check."""

    id: int
    field: int
    head: Head
    shape: Shape | None
    set_aside: str
    added: bool
    lot: float
    answer: Answer | None
    verdict: Verdict | None
    reviewer: str


@dataclass(frozen=True)
class SignOff:
    version: int
    revision: int
    name: str
    time: str


@dataclass(frozen=True)
class Contents:
    """A sample at one moment. `revision` is the number of its last change."""

    name: str
    uid: str
    revision: int
    model: Manifest
    unfinished: bool
    check_size: int
    fields: dict[int, Field]
    cells: list[Cell]
    unreadable: dict[str, str]
    repeats: dict[str, str]
    sign_offs: list[SignOff]

    @property
    def is_signed(self) -> bool:
        return bool(self.sign_offs) and self.sign_offs[-1].revision == self.revision


def offered_labels(model: Manifest) -> list[str]:
    names = [taxonomy.NORMAL, taxonomy.ABNORMAL, *who.REGION_OF, *model.classes]
    return [name for name in dict.fromkeys(names) if name not in taxonomy.UNCOUNTED]


def _squeezed(name: str) -> str:
    return "".join(name.casefold().split())


def make_verdict(model: Manifest, labels: Sequence[str], excluded: str = "", complete: bool = False) -> Verdict:
    """A checked verdict, from names in any known spelling."""
    spelling = {_squeezed(name): name for name in (*offered_labels(model), *taxonomy.UNCOUNTED)}
    named = [spelling.get(_squeezed(taxonomy.canonical(name)), name) for name in labels]
    names = tuple(dict.fromkeys(named))
    if unknown := [name for name in names if name not in spelling.values()]:
        raise SampleError(f"{unknown[0]!r} is not a class. Use Normal, Abnormal or a defect such as TaperedHead.")
    if excluded := excluded.strip().lower() or next(filter(None, map(taxonomy.UNCOUNTED.get, names)), ""):
        if excluded not in EXCLUSIONS:
            raise SampleError(f"{excluded!r} is not a reason to exclude a cell. Use one of: {', '.join(EXCLUSIONS)}.")
        return Verdict(excluded=excluded)
    if not names:
        raise SampleError("A reviewed cell needs a class, or a reason to exclude it.")
    located = all(name in who.REGION_OF for name in names)
    if len(names) > 1 and not located:
        raise SampleError(f"A cell cannot be {' and '.join(names)}. Only defects of a known region can be joined.")
    if complete and not located and names != (taxonomy.NORMAL,):
        raise SampleError("Say where this cell's defects are before marking every region as assessed.")
    # A defect that is named is not also a second, unnamed one in its region.
    covered = {taxonomy.REGION_OF.get(name) for name in names}
    return Verdict(tuple(name for name in names if who.UNNAMED_DEFECTS.get(name, name) not in covered), "", complete)
