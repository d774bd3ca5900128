"""The figure of a sample: percent normal, from a full review, a random check or a trusted model, in that order."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal, NamedTuple

import numpy as np

from spermorph import taxonomy, who
from spermorph.evaluation.statistics import exact_interval
from spermorph.lab.records import Verdict
from spermorph.lab.review import estimates
from spermorph.lab.review.scoring import Scoring

Status = Literal["withheld", "automatic", "estimated", "reviewed"]


class Counted(NamedTuple):
    """A cell that a figure rests on. `weight` is how many cells it stands for."""

    verdict: Verdict
    weight: float


@dataclass(frozen=True)
class PercentNormal:
    """The percentage of cells that have no defect in the regions `assessed`, with its interval as shares.

    It `is_bounded` where reviews outside a random check ruled out the check's own estimate.
    """

    status: Status
    assessed: Sequence[str]
    percent: int | None = None
    interval: tuple[float, float] | None = None
    basis: dict[int, Counted] = field(default_factory=dict)
    is_bounded: bool = False

    @property
    def is_of_normal_forms(self) -> bool:
        return set(self.assessed) == set(taxonomy.REGIONS)

    def is_normal(self, cell: int) -> bool:
        return self.basis[cell].verdict.is_normal_in(self.assessed)


def percent_normal(scoring: Scoring) -> PercentNormal:
    contents, withheld = scoring.contents, PercentNormal("withheld", scoring.model.assessed)
    if contents.unfinished or contents.is_void or not scoring.scored:
        return withheld
    if not scoring.unreviewed:
        return _reviewed(scoring)
    return _estimated(scoring) or _automatic(scoring) or withheld


def _regions_assessed(verdicts: Iterable[Verdict]) -> Sequence[str]:
    """One defect settles that a cell is no normal form, so only the cells that have none must be seen whole."""
    if all(verdict.complete or verdict.defects for verdict in verdicts):
        return taxonomy.REGIONS
    return taxonomy.HEAD_AND_NECK


def _reviewed(scoring: Scoring) -> PercentNormal:
    basis = {cell.id: Counted(scoring.effective_verdicts[cell.id], 1.0) for cell in scoring.scored}
    assessed = _regions_assessed(counted.verdict for counted in basis.values())
    normal = sum(counted.verdict.is_normal_in(assessed) for counted in basis.values())
    percent = who.whole_percent(Fraction(normal, len(basis)))
    return PercentNormal("reviewed", assessed, percent, exact_interval(normal, len(basis)), basis)


def _estimated(scoring: Scoring) -> PercentNormal | None:
    verdicts = {cell: scoring.effective_verdicts[cell] for cell in scoring.drawn}
    basis = {cell: Counted(verdict, scoring.drawn[cell]) for cell, verdict in verdicts.items() if not verdict.excluded}
    # Part of a draw is no random draw, since a reviewer may leave the hard cells for last.
    if scoring.check_left or not basis:
        return None
    assessed = _regions_assessed(cell.verdict for cell in scoring.scored if cell.verdict)
    estimate = estimates.weighted(
        normal=np.array([verdict.is_normal_in(assessed) for verdict in verdicts.values()]),
        counted=np.array([cell in basis for cell in verdicts]),
        weights=np.array(list(scoring.drawn.values())),
    )
    bounded = _within_the_reviews(estimate, scoring, assessed)
    percent = who.whole_percent(bounded.share)
    is_bounded = percent != who.whole_percent(estimate.share)
    return PercentNormal("estimated", assessed, percent, (bounded.low, bounded.high), basis, is_bounded)


def _within_the_reviews(estimate: estimates.Estimate, scoring: Scoring, assessed: Sequence[str]) -> estimates.Estimate:
    """No figure may contradict the cells that a person has seen, whether or not they were drawn."""
    cells = len(scoring.scored)
    least = sum(cell.verdict.is_normal_in(assessed) for cell in scoring.scored if cell.verdict)
    most = least + len(scoring.unreviewed)
    share = min(max(estimate.share, least / cells), most / cells)
    low, high = np.clip([estimate.low, estimate.high], exact_interval(least, cells), exact_interval(most, cells))
    return estimates.Estimate(share, min(float(low), share), max(float(high), share))


def _automatic(scoring: Scoring) -> PercentNormal | None:
    if scoring.distrust_reason or not sum(scoring.calls.normal) + sum(scoring.calls.abnormal):
        return None
    estimate = estimates.corrected(scoring.calls, scoring.error_rates)
    basis = {
        cell.id: Counted(scoring.effective_verdicts[cell.id], 1.0)
        for cell in scoring.scored
        if cell.verdict or scoring.call_on(cell)
    }
    percent = who.whole_percent(estimate.share)
    return PercentNormal("automatic", scoring.model.assessed, percent, (estimate.low, estimate.high), basis)
