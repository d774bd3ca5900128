"""One description and one evaluation of every way to combine members.

A combination asks a callable for logits. Evaluation answers from stored arrays and prediction from ONNX.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from spermorph.ensemble.votes import ranked_vote
from spermorph.labels import Floats, Indices, LabelScheme
from spermorph.recipes.schema import Routing, Settings

Ask = Callable[[str, Indices], Floats]
"""A member's or feature classifier's name, and rows, to that voter's logits for those rows."""

ROUNDS = ("no vote", "first votes", "first and second votes", "reference member", "soft routing")
_SOFTLY = len(ROUNDS) - 1


class Voter(Settings):
    name: str
    temperature: float = 1.0

    def probabilities(self, scheme: LabelScheme, ask: Ask, rows: Indices) -> Floats:
        return scheme.probabilities(ask(self.name, rows), self.temperature)


class Branch(Settings):
    """Voters over some of the classes. `shares` are those classes' frequencies in training."""

    name: str
    classes: list[int]
    shares: list[float]
    voters: list[Voter]
    reference: int = 0


class Combination(Settings):
    """A flat soft vote is one branch and no splitter. `boosts` weigh the defect classes against each other."""

    branches: list[Branch]
    splitter: Voter | None = None
    vote: Literal["soft", "ranked"] = "soft"
    routing: Routing = "hard"
    unsure_below: float = 0.9
    temperature: float = 1.0
    boosts: dict[int, float] = {}

    @property
    def voters(self) -> list[str]:
        """Every name that may be asked. The first is asked about every cell."""
        first = [self.splitter.name] if self.splitter else []
        return first + [voter.name for branch in self.branches for voter in branch.voters]


@dataclass(frozen=True)
class Decision:
    """Per cell. `labels` are answers of the label scheme, and `rounds` index ROUNDS.

    Under a ranked vote, `votes` holds each voter's first choice, or -1 where it was not asked.
    """

    labels: Indices
    probabilities: Floats
    routes: Indices
    rounds: Indices
    votes: dict[str, Indices]


def decide(combination: Combination, scheme: LabelScheme, ask: Ask, rows: Indices) -> Decision:
    """Classify cells, asking each branch only about those that need it."""
    if combination.vote == "ranked":
        voted = _routed(combination, scheme, ask, rows)
    else:
        mean = np.mean([voter.probabilities(scheme, ask, rows) for voter in combination.branches[0].voters], axis=0)
        voted = Decision(scheme.choose(mean), mean, np.zeros(len(rows), np.intp), np.full(len(rows), _SOFTLY), {})
    calibrated = scheme.probabilities(scheme.logits(voted.probabilities), combination.temperature)
    return replace(voted, labels=_rebalanced(voted.labels, calibrated, combination.boosts), probabilities=calibrated)


def _routed(combination: Combination, scheme: LabelScheme, ask: Ask, rows: Indices) -> Decision:
    """The two-stage paper's decision, before calibration."""
    cells = len(rows)
    category = combination.splitter.probabilities(scheme, ask, rows) if combination.splitter else np.ones((cells, 1))
    routes = category.argmax(axis=1)
    threshold = {"hard": 0.0, "unsure": combination.unsure_below, "soft": np.inf}[combination.routing]
    everywhere = category.max(axis=1) < threshold
    joint = np.zeros((cells, sum(len(branch.classes) for branch in combination.branches)))
    labels, rounds = np.zeros(cells, np.intp), np.zeros(cells, np.intp)
    votes: dict[str, Indices] = {}
    for index, branch in enumerate(combination.branches):
        classes, asked = np.array(branch.classes), np.flatnonzero(everywhere | (routes == index))
        # Where a branch is not run, the splitter's belief in it is spread by the classes' frequencies.
        within = np.tile(branch.shares, (cells, 1))
        choice, deciding = np.zeros(cells, np.intp), np.zeros(cells, np.intp)
        votes |= {voter.name: np.full(cells, -1, np.intp) for voter in branch.voters}
        if branch.voters and len(asked):
            opinions = np.stack([voter.probabilities(scheme, ask, rows[asked]) for voter in branch.voters])
            within[asked] = opinions.mean(axis=0)
            for voter, opinion in zip(branch.voters, opinions, strict=True):
                votes[voter.name][asked] = classes[opinion.argmax(axis=1)]
            choice[asked], deciding[asked] = ranked_vote(opinions, branch.reference)
        joint[:, classes] = category[:, [index]] * within
        routed = routes == index
        labels[routed], rounds[routed] = classes[choice[routed]], deciding[routed]
    labels[everywhere], rounds[everywhere] = joint[everywhere].argmax(axis=1), _SOFTLY
    return Decision(labels, joint, routes, rounds, votes)


def _rebalanced(labels: Indices, probabilities: Floats, boosts: dict[int, float]) -> Indices:
    """Logit adjustment among the defects alone. No cell moves into or out of Normal, so percent normal stays put."""
    if not boosts:
        return labels
    defects = np.array(list(boosts))
    favoured = defects[(probabilities[:, defects] * list(boosts.values())).argmax(axis=1)]
    return np.where(np.isin(labels, defects), favoured, labels)
