"""Learning a laboratory's region model from its reviewed samples, and calling each cell with a fit that left it out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spermorph import taxonomy
from spermorph.criteria import learned
from spermorph.criteria.fitting import Judged, fit_factors
from spermorph.criteria.learned import HiddenShare, Inputs, RegionModel
from spermorph.criteria.limits import criteria_with
from spermorph.lab.adaptation.measured_cells import MeasuredSample, ReviewedCell
from spermorph.lab.review import cut_tails
from spermorph.lab.verdict import Verdict
from spermorph.labels import Floats, Indices

THRESHOLD = 0.5
"""A cell is called normal if that is more likely than not.

A threshold that was fitted would differ from fold to fold, and the folds' error rates would not be the final model's.
"""


@dataclass(frozen=True)
class RegionLearner:
    """Fits region models of these `regions`. `cells` are those of the `samples`, in their order."""

    samples: Sequence[MeasuredSample]
    cells: Sequence[ReviewedCell]
    regions: tuple[str, ...]

    @classmethod
    def of(cls, samples: Sequence[MeasuredSample], regions: tuple[str, ...]) -> "RegionLearner":
        return cls(samples, [cell for sample in samples for cell in sample.cells], regions)

    def is_settled(self, cell: ReviewedCell) -> bool:
        """Whether it is known if the cell is normal in these regions."""
        verdict = cell.verdict
        return not verdict.is_normal_in(self.regions) or set(self.regions) <= set(verdict.findings)

    def is_typical(self, cell: ReviewedCell) -> bool:
        """Whether it is known of every cell of its sample, so that nobody picked this one."""
        return set(self.regions) <= set(cell.regions_in_full)

    def fit(self, rows: Indices, network_normal: Floats) -> RegionModel:
        """Fit to these rows of the cells. `network_normal` has the network's held-out chance of normal for each row."""
        cells, inputs = [self.cells[row] for row in rows], self._inputs(rows, network_normal)
        limits = Counter(sample.changed_limits for sample in self.samples)
        criteria = criteria_with(dict(limits.most_common(1)[0][0]))
        judged = [one for index, cell in enumerate(cells) for one in _judged(index, cell.verdict, self.regions)]
        return RegionModel(
            regions=self.regions,
            factors=fit_factors(criteria, self.regions, inputs, judged),
            threshold=THRESHOLD,
            finders=tuple(sorted({finder for sample in self.samples for finder in sample.finders})),
            reviewed_under=tuple(limits),
        )

    def calls(self, model: RegionModel, rows: Indices, network_normal: Floats) -> list[str]:
        proposals = [self.cells[row].proposals for row in rows]
        return [opinion.label for opinion in learned.opinions(model, self._inputs(rows, network_normal), proposals)]

    def held_out_calls(self, rows: Indices, network_normal: Floats, fold_of: Indices) -> list[str]:
        """The call on each of these rows by a model that was fitted to the other folds."""
        calls = np.empty(len(rows), object)
        for fold in np.unique(fold_of):
            held = fold_of == fold
            calls[held] = self.calls(self.fit(rows[~held], network_normal[~held]), rows[held], network_normal[held])
        return list(calls)

    def hidden_share(self) -> HiddenShare:
        """The hidden defects of all the samples that give normal forms, pooled."""
        if "tail" not in self.regions:
            return HiddenShare()
        cells = [cell for cell in self.cells if self.is_typical(cell) and not cell.verdict.excluded]
        cut = sum(cell.tail.cell.tail_cut and cell.verdict.is_normal for cell in cells)
        tails = [cell.tail for cell in cells if cell.verdict.is_normal_in(cut_tails.BEFORE_THE_TAIL)]
        share_whole = sum(cut_tails.is_seen_whole(cell.tail.cell) for cell in cells) / len(cells)
        hidden = cut_tails.hidden_defects(tails, share_whole)
        if not cut or not hidden.cut:
            # These samples say nothing of cut tails, so any share of them may hide a defect.
            return HiddenShare(high=1)
        return HiddenShare(expected=hidden.expected / cut, low=hidden.low / cut, high=hidden.high / cut)

    def _inputs(self, rows: Indices, network_normal: Floats) -> list[Inputs]:
        return [
            learned.inputs_of(self.cells[row].quantities, self.cells[row].tail.cell.tail_cut, chance)
            for row, chance in zip(rows, network_normal.tolist(), strict=True)
        ]


def _judged(index: int, verdict: Verdict, regions: tuple[str, ...]) -> list[Judged]:
    """A tail that is cut counts as normal if it is as far as it can be seen. Abnormal is said of head or neck."""
    findings = {region: finding for region, finding in verdict.findings.items() if region in regions}
    judged = [Judged(index, (region,), finding != "abnormal") for region, finding in findings.items()]
    if verdict.has_unlocated_defect:
        judged.append(Judged(index, taxonomy.HEAD_AND_NECK, False))
    return judged
