"""What counts in a sample: each cell's effective verdict, and which cells are scored."""

from collections import Counter
from functools import cache, cached_property

from spermorph import taxonomy
from spermorph.ensemble.familiarity import is_unfamiliar
from spermorph.inference.manifest import NormalCounts
from spermorph.inference.model import review_reason
from spermorph.lab.records import Cell, CellPrediction, Contents, Verdict
from spermorph.lab.review import trust
from spermorph.lab.review.estimates import Calls, Reviews
from spermorph.lab.review.magnification import of_another_magnification
from spermorph.taxonomy import Exclusion

UNCLASSIFIED = Verdict()
_ABNORMAL = Verdict((taxonomy.ABNORMAL,))


class Scoring:
    """A sample at one moment, with the verdict that counts for each cell.

    Attributes:
        predictions: The model's predictions for the cells that the finder did not set aside.
        calls: The cells by the model's call and the reviewers' verdict.
        distrust_reason: Why the model's labels are not used. It is empty if the model is trusted.
        effective_verdicts: A person's verdict, else the finder's exclusion, else a trusted model's label, else
            `UNCLASSIFIED`.
        scored: The cells in the denominator.
        unreviewed: The scored cells that have no person's verdict.
    """

    def __init__(self, contents: Contents) -> None:
        self.contents, self.model = contents, contents.model.manifest
        self.predictions = {
            cell.id: cell.prediction for cell in contents.cells if cell.prediction and not cell.set_aside
        }
        self.calls = self._tally_calls()
        self.distrust_reason = self._distrust_reason()
        self.effective_verdicts = {cell.id: cell.verdict or self._machine_verdict(cell) for cell in contents.cells}
        self.scored = [cell for cell in contents.cells if not self.effective_verdicts[cell.id].excluded]
        self.unreviewed = [cell for cell in self.scored if not cell.verdict]

    def call_on(self, cell: Cell) -> str | None:
        """The label that the model gives a cell as a scored sperm, or None if it makes no such call."""
        prediction = self.predictions.get(cell.id)
        if not prediction or _exclusion_by(prediction) or is_unfamiliar(prediction.novelty):
            return None
        return prediction.label

    def _tally_calls(self) -> Calls:
        """Count the cells that would be scored if the model were trusted."""
        tallies: dict[str, Counter[str]] = {group: Counter() for group in Calls._fields}
        for cell in self.contents.cells:
            if cell.verdict:
                if cell.verdict.excluded:
                    continue
                review = "normal" if cell.verdict.is_normal_in(self.model.assessed) else "abnormal"
            elif cell.set_aside or (cell.prediction and _exclusion_by(cell.prediction)):
                continue
            else:
                review = "unreviewed"
            call = self.call_on(cell)
            group = "none" if call is None else "normal" if call == taxonomy.NORMAL else "abnormal"
            tallies[group][review] += 1
        return Calls(**{group: Reviews(**tally) for group, tally in tallies.items()})

    def _distrust_reason(self) -> str:
        if self.contents.unfinished:
            return "The analysis has not finished."
        if not self.predictions:
            return "No cells were found."
        return trust.distrust_reason(self.contents.model, self.predictions.values(), self.calls)

    def _machine_verdict(self, cell: Cell) -> Verdict:
        if cell.set_aside:
            return Verdict(excluded=cell.set_aside)
        if self.distrust_reason or not cell.prediction:
            return UNCLASSIFIED
        if reason := _exclusion_by(cell.prediction):
            return Verdict(excluded=reason)
        return _labelled(self.call_on(cell) or taxonomy.ABNORMAL)

    def proposal(self, cell: Cell, blind: bool = False) -> Verdict:
        """What confirming an unreviewed cell would say. Without a trusted model, the reviewer must pick the normal."""
        verdict = self.effective_verdicts[cell.id]
        return _ABNORMAL if blind or verdict is UNCLASSIFIED else verdict

    def review_flag(self, cell: Cell) -> str:
        """Why a person should look at a cell, or an empty text."""
        if not cell.prediction or cell.verdict or cell.set_aside:
            return ""
        return review_reason(cell.prediction.confidence, cell.prediction.novelty, self.model.review_below)

    @cached_property
    def error_rates(self) -> NormalCounts:
        return trust.error_rates(self.model, self.predictions.values())

    @cached_property
    def other_magnification(self) -> set[int]:
        return of_another_magnification(self.contents.fields.values())

    @property
    def names_of_other_magnification(self) -> list[str]:
        return [self.contents.fields[field].name for field in sorted(self.other_magnification)]

    def scale_of(self, cell: Cell) -> float | None:
        """The µm a pixel of a cell's photograph, unless it has none or that one cannot be right for it."""
        return None if cell.field in self.other_magnification else self.contents.fields[cell.field].um_per_pixel

    @cached_property
    def ranks(self) -> dict[int, int]:
        """Each cell's rank, where 1 looks most normal to the model."""
        order = sorted(self.predictions, key=lambda cell: -self.predictions[cell].normal)
        return {cell: rank for rank, cell in enumerate(order, 1)}

    @cached_property
    def drawn(self) -> dict[int, float]:
        """The random check's cells and their weights. Cells that the model excludes take part: it may be wrong."""
        draw = self.contents.draw
        drawn = {cell.id: draw[cell.id].weight for cell in self.contents.cells if cell.id in draw}
        if not drawn:
            return {}
        # A cell that a person added or restored was not there to be drawn, so it stands for itself alone.
        picked = {cell.id: 1.0 for cell in self.scored if cell.set_aside or cell.added}
        return {cell: weight for cell, weight in drawn.items() if weight} | picked

    @cached_property
    def check_left(self) -> int:
        """How many cells of the random check nobody has reviewed."""
        return sum(cell.id in self.drawn and not cell.verdict for cell in self.contents.cells)


def _exclusion_by(prediction: CellPrediction) -> str:
    """The reason for which a trusted model would leave a cell out, or an empty text."""
    if prediction.label in taxonomy.UNCOUNTED:
        return taxonomy.UNCOUNTED[prediction.label].value
    return Exclusion.EDGE.value if prediction.tail_cut else ""


@cache
def _labelled(label: str) -> Verdict:
    return Verdict.of([label])
