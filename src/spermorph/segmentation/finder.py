"""`Finder`: from a photograph to outlined and measured cells."""

import math
import threading
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar

import numpy as np

from spermorph.errors import ImageError, SpermorphError
from spermorph.files import PathLike
from spermorph.imaging.decode import Image
from spermorph.imaging.heads import find_head
from spermorph.segmentation import refusal
from spermorph.segmentation.cells import CERTAIN, SURE_HEAD, FoundCell, assemble_cells, distinct
from spermorph.segmentation.flatten import flatten
from spermorph.segmentation.heads import Candidate, OutlinedHead, find_candidates, outline_heads
from spermorph.segmentation.magnification import (
    Estimate,
    estimate_head_length,
    weighted_median,
)
from spermorph.segmentation.manifest import BUNDLED, read_manifest
from spermorph.segmentation.maps import HEAD_LENGTH
from spermorph.segmentation.networks import Networks
from spermorph.segmentation.scale import OTHER_MAGNIFICATION, differ
from spermorph.taxonomy import Exclusion

Source = TypeVar("Source")

MAX_CELLS = 2000

_MOST_WORKING_PIXELS = 50_000_000
"""A photograph is not enlarged beyond this, so that its maps fit in memory."""
_MANY_WORKING_PIXELS = 4_000_000
_SEARCHING_LARGE = threading.Lock()
"""The maps and tails of a picture with more pixels than that take half a gigabyte, so threads take turns at them."""
_MOST_SAMPLED = 12
_SAMPLE_EVIDENCE = 20
"""A sample's magnification is settled once about this many cells have been seen, in three photographs or more."""
_OTHER_EVIDENCE = 1.5


@dataclass(frozen=True)
class FieldResult:
    """`problem` is the reason why a picture gives no cells, and is empty if it gives any."""

    cells: tuple[FoundCell, ...] = ()
    problem: str = ""


class Finder:
    """Outlines and measures cells. Pictures are 8-bit RGB arrays, and every length is in their pixels.

    A finder keeps nothing between calls. Each call uses one thread, and many threads may share one finder.

    Attributes:
        identity: The finder's name and a short checksum of its weights, as in `drawn@1a2b3c4d`.
    """

    def __init__(self, folder: Path) -> None:
        self.identity = read_manifest(folder).identity
        self._networks = Networks(folder)

    def head_length(self, image: Image) -> float | None:
        """The length of a usual head in one photograph, or None where it shows no head."""
        estimate = self._estimate(image)
        return estimate.length if estimate else None

    def sample_head_length(self, photographs: Sequence[Source], read: Callable[[Source], Image]) -> float | None:
        """The length of a usual head in a sample, from at most twelve photographs that are spread over it.

        `read` turns an item of `photographs` into a picture. An item for which it raises `ImageError` is passed over.
        """
        spread = np.unique(np.linspace(0, len(photographs) - 1, min(len(photographs), _MOST_SAMPLED)).round())
        found: list[Estimate] = []
        # Every fourth comes first, so that a search that ends early has still seen the whole span of the sample.
        for index in np.concatenate([spread[first::4] for first in range(4)]):
            try:
                image = read(photographs[int(index)])
            except ImageError:
                continue
            if estimate := self._estimate(image, found[-1].length if found else None):
                found.append(estimate)
            if len(found) >= 3 and sum(one.evidence for one in found) >= _SAMPLE_EVIDENCE:
                break
        return weighted_median([one.length for one in found], [one.evidence for one in found]) if found else None

    def other_head_length(self, image: Image, result: FieldResult, head_length: float) -> float | None:
        """A field's own head length if its magnification is clearly not the sample's, and otherwise None.

        `result` is what `find` gave with the sample's `head_length`. Where its heads are of that size, as they nearly
        always are, this costs nothing.
        """
        lengths = [cell.head.length for cell in result.cells if not cell.excluded]
        if len(lengths) > 1 and not differ(float(np.median(lengths)), head_length, OTHER_MAGNIFICATION**0.75):
            return None
        own = self._estimate(image)
        if own and own.evidence >= _OTHER_EVIDENCE and differ(own.length, head_length, OTHER_MAGNIFICATION):
            return own.length
        return None

    def find(self, image: Image, head_length: float | None = None) -> FieldResult:
        """Every cell of a field. Without the sample's `head_length`, the field's own is worked out first."""
        overview = refusal.Overview(image)
        if problem := overview.problem():
            return FieldResult(problem=problem)
        if head_length is None and (head_length := self.head_length(image)) is None:
            return FieldResult(problem=overview.reason_for_no_cells())
        is_large = image.shape[0] * image.shape[1] * HEAD_LENGTH**2 > _MANY_WORKING_PIXELS * head_length**2
        with _SEARCHING_LARGE if is_large else nullcontext():
            heads, cells = self._outline(image, head_length)
        if not overview.shows_sperm(heads, cells):
            return FieldResult(problem=overview.reason_for_no_cells())
        return FieldResult(problem=refusal.BLURRED) if refusal.is_blurred(heads) else FieldResult(tuple(cells))

    def find_in_sample(self, image: Image, head_length: float | None) -> tuple[FieldResult, float | None]:
        """A field's cells at its sample's `head_length`. If its own is clearly another, it is used and given too."""
        result = self.find(image, head_length)
        own = self.other_head_length(image, result, head_length) if head_length else None
        return (self.find(image, own), own) if own else (result, None)

    def find_in_crop(self, image: Image) -> FieldResult:
        """The one cell that a crop was cut for, at whatever magnification."""
        middle, side = complex(image.shape[1] - 1, image.shape[0] - 1) / 2, max(image.shape[:2])

        def prominence(cell: FoundCell) -> float:
            """A crop of a head has it in the middle, and a crop of a whole cell is spanned by its tail."""
            spanned = 0 if cell.tail_cut else min(cell.measurements.get("tail_length", 0) / side, 1)
            off_centre = abs(complex(cell.head.x, cell.head.y) - middle) / side
            return float(
                spanned / 2 - off_centre - (cell.excluded in (Exclusion.EDGE, Exclusion.DEBRIS, Exclusion.PINHEAD))
            )

        cells: list[FoundCell] = []
        if estimate := estimate_head_length(self._networks, image):
            cells = self._outline(image, estimate.length)[1]
        if all(cell.excluded in (Exclusion.EDGE, Exclusion.DEBRIS) for cell in cells) and (blob := find_head(image)):
            # A crop is known to hold a cell, so its most prominent blob is given a close look.
            cells += filter(None, [self.outline_at(image, blob.x, blob.y, max(blob.length, HEAD_LENGTH / 2))])
        if not cells:
            overview = refusal.Overview(image)
            return FieldResult(problem=overview.problem() or overview.reason_for_no_cells())
        return FieldResult((max(cells, key=prominence),))

    def outline_at(self, image: Image, x: float, y: float, head_length: float) -> FoundCell | None:
        """The cell whose head a person pointed at, or None where no head can be outlined there.

        It is never called debris, since the person has said otherwise.
        """
        point = complex(x, y)
        heads, cells = self._outline(image, head_length, point)
        if not heads or not (heads[0].contains(point) or abs(heads[0].centre - point) < head_length / 2):
            return None
        return min(cells, key=lambda cell: abs(complex(cell.head.x, cell.head.y) - heads[0].centre))

    def _estimate(self, image: Image, hint: float | None = None) -> Estimate | None:
        return None if refusal.Overview(image).problem() else estimate_head_length(self._networks, image, hint)

    def _outline(
        self, image: Image, head_length: float, pointed_at: complex | None = None
    ) -> tuple[list[OutlinedHead], list[FoundCell]]:
        """The heads and the cells of a picture. A head that is `pointed_at` comes first, and is taken as sure."""
        if not (math.isfinite(head_length) and head_length >= HEAD_LENGTH / 8):
            raise SpermorphError(f"A head's length is at least {HEAD_LENGTH // 8} pixels, and {head_length} was given.")
        largest = max(1, math.sqrt(_MOST_WORKING_PIXELS / (image.shape[0] * image.shape[1])))
        flat = flatten(image, min(HEAD_LENGTH / head_length, largest))
        maps = self._networks.field_maps(flat.pixels)
        candidates = find_candidates(maps, flat.zoom)
        # Keeping only the surest heads of such a picture would select its cells, so it gives none.
        if sum(candidate.confidence >= SURE_HEAD for candidate in candidates) > MAX_CELLS:
            return [], []
        candidates = candidates[:MAX_CELLS]
        if pointed_at is not None:
            # A click is seldom on the centre, so the first outline only says where to look again.
            (rough,) = outline_heads(self._networks, image, flat, [Candidate(pointed_at, head_length, CERTAIN)])
            if rough is None:
                return [], []
            candidates.insert(
                0, Candidate(rough.centre, 2 * float(np.abs(rough.outline - rough.centre).max()), CERTAIN)
            )
        heads = distinct(list(filter(None, outline_heads(self._networks, image, flat, candidates))), head_length)
        return heads, assemble_cells(maps, flat, heads, head_length)


def load_finder(folder: PathLike | Finder | None = None) -> Finder:
    """The finder in a folder that `train_finder` wrote or, with no folder, the one that comes with spermorph."""
    if folder is None:
        return _bundled_finder()
    return folder if isinstance(folder, Finder) else Finder(Path(folder))


@cache
def _bundled_finder() -> Finder:
    return Finder(BUNDLED)
