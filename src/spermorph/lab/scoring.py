"""What counts in a sample, whether its model is believed, and which figure follows."""

import statistics
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Literal

import numpy as np

from spermorph import taxonomy
from spermorph.evaluation.statistics import exact_interval
from spermorph.inference.manifest import NormalCounts
from spermorph.lab import estimates, who
from spermorph.lab.records import Answer, Cell, Contents, Verdict

MOST_UNFAMILIAR = 0.1
"""Of a sample's cells. In the model's own laboratory about 3% are unfamiliar."""
MOST_UNUSUAL = 0.8
"""The median centile of a sample's cells. In the model's own laboratory it is about 0.5."""

Status = Literal["withheld", "automatic", "estimated", "reviewed"]

_ABNORMAL = Verdict((taxonomy.ABNORMAL,))
_NO_WORD = Verdict()
_UNLIKE = (
    "unlike the images that the model was trained or adapted on. "
    "With another stain, microscope or laboratory its count can be far out."
)


@dataclass(frozen=True)
class Figure:
    """`basis` maps each cell that the figure rests on to its verdict and weight."""

    status: Status
    percent: int | None
    interval: tuple[float, float] | None
    basis: dict[int, tuple[Verdict, float]]


class Scoring:
    def __init__(self, contents: Contents) -> None:
        self.contents, self.model = contents, contents.model
        self.answers = {cell.id: cell.answer for cell in contents.cells if cell.answer and not cell.set_aside}
        self.unfamiliar = sum(answer.novelty > 1 for answer in self.answers.values())
        self.doubt = self._doubt()
        self.standing = {cell.id: cell.verdict or self._machine_word(cell) for cell in contents.cells}
        """Each cell's verdict: a person's, or the model's where it is believed, or else one with no labels."""
        self.scored = [cell for cell in contents.cells if not self.standing[cell.id].excluded]
        self.unreviewed = [cell for cell in self.scored if not cell.verdict]

    @cached_property
    def rates(self) -> NormalCounts:
        """The model's held-out errors on the training stains that this sample looks like."""
        nearest = Counter(answer.stain for answer in self.answers.values())
        known = self.model.normal_counts
        alike = [
            known[stain] for stain, cells in nearest.items() if stain in known and cells >= max(nearest.values()) / 3
        ]
        return NormalCounts(**{key: sum(getattr(counts, key) for counts in alike) for key in NormalCounts.model_fields})

    def _doubt(self) -> str:
        """Why the model's labels are not used here, or an empty text."""
        if self.contents.unfinished:
            return "The analysis has not finished."
        if not self.answers:
            return "No cells were found."
        if taxonomy.NORMAL not in self.model.classes:
            return "The model has no Normal class."
        if self.unfamiliar > MOST_UNFAMILIAR * len(self.answers):
            return f"{self.unfamiliar} of {len(self.answers)} cells are {_UNLIKE}"
        if statistics.median(answer.centile for answer in self.answers.values()) > MOST_UNUSUAL:
            return f"Taken together, the cells are {_UNLIKE}"
        fault = estimates.imprecision(self.rates)
        return fault and f"The model is not precise enough on this stain: {fault}."

    def _machine_word(self, cell: Cell) -> Verdict:
        if cell.set_aside:
            return Verdict(excluded=cell.set_aside)
        if self.doubt or not cell.answer:
            return _NO_WORD
        if reason := taxonomy.UNCOUNTED.get(cell.answer.label, "edge" * cell.answer.tail_cut):
            return Verdict(excluded=reason)
        return Verdict((cell.answer.label,)) if cell.answer.novelty <= 1 else _ABNORMAL

    def proposal(self, cell: Cell, blind: bool = False) -> Verdict:
        """What confirming an unreviewed cell would say. Without a believed model, the reviewer must pick the normal."""
        return _ABNORMAL if blind or self.standing[cell.id] is _NO_WORD else self.standing[cell.id]

    @cached_property
    def drawn(self) -> dict[int, float]:
        """The random check's cells and their weights. Cells that the model excludes take part: it may be wrong."""
        if not self.contents.check_size:
            return {}
        pool = [cell for cell in self.contents.cells if not cell.set_aside and not cell.added]
        scores = np.array([cell.answer.normal if cell.answer else 0 for cell in pool])
        weights = estimates.draw(scores, np.array([cell.lot for cell in pool]), self.contents.check_size)
        # A cell that a person added or restored was not there to be drawn, so it stands for itself alone.
        picked = {cell.id: 1.0 for cell in self.scored if cell.set_aside or cell.added}
        return {cell.id: weight for cell, weight in zip(pool, weights.tolist(), strict=True) if weight} | picked

    @cached_property
    def check_left(self) -> int:
        return sum(cell.id in self.drawn and not cell.verdict for cell in self.contents.cells)

    @cached_property
    def figure(self) -> Figure:
        if self.scored and not self.unreviewed:
            basis = {cell.id: (self.standing[cell.id], 1.0) for cell in self.scored}
            normal = sum(verdict.is_normal for verdict, _ in basis.values())
            return Figure(
                "reviewed", who.whole_percent(Fraction(normal, len(basis))), exact_interval(normal, len(basis)), basis
            )
        checked = {cell: (self.standing[cell], w) for cell, w in self.drawn.items() if not self.standing[cell].excluded}
        # Part of a draw is no random draw, since a reviewer may leave the hard cells for last.
        if checked and not self.check_left:
            is_normal, counted = np.transpose([(self.standing[c].is_normal, c in checked) for c in self.drawn])
            estimate = estimates.weighted(is_normal, counted, np.array(list(self.drawn.values())))
            return self._bounded("estimated", estimate, checked)
        # The error rates are those of the model's own labels, so the correction must not see a reviewer's.
        judged = {c.id: (Verdict((c.answer.label,)), 1.0) for c in self.scored if c.answer and _is_judged(c.answer)}
        if judged and not self.doubt:
            normal = sum(verdict.is_normal for verdict, _ in judged.values())
            return self._bounded("automatic", estimates.corrected(normal, len(judged), self.rates), judged)
        return Figure("withheld", None, None, {})

    def _bounded(self, status: Status, estimate: estimates.Estimate, basis: dict[int, tuple[Verdict, float]]) -> Figure:
        """No figure may contradict the cells that a person has seen, however they were picked."""
        known = sum(cell.verdict.is_normal for cell in self.scored if cell.verdict)
        least, most = known / len(self.scored), (known + len(self.unreviewed)) / len(self.scored)
        share = min(max(estimate.share, least), most)
        return Figure(status, who.whole_percent(share), (min(estimate.low, share), max(estimate.high, share)), basis)

    @cached_property
    def assessed(self) -> list[str]:
        """The regions that the figure covers. One defect makes a cell abnormal, so only the normal cells limit them."""
        if self.figure.status in ("withheld", "automatic"):
            return self.model.assessed
        verdicts = {cell: verdict for cell, (verdict, _) in self.figure.basis.items()}
        deciding = [cell for cell, verdict in verdicts.items() if verdict.is_normal] or verdicts

        def seen(cell: int, region: str) -> bool:
            answer = self.answers.get(cell)
            agreed = not self.doubt and answer and _is_judged(answer) and (answer.label,) == verdicts[cell].labels
            return (
                region in taxonomy.HEAD_AND_NECK
                or verdicts[cell].complete
                or bool(agreed and region in self.model.assessed)
            )

        return [region for region in taxonomy.REGIONS if all(seen(cell, region) for cell in deciding)]


def _is_judged(answer: Answer) -> bool:
    return answer.novelty <= 1 and answer.label not in taxonomy.UNCOUNTED
