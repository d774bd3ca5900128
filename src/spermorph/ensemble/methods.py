"""The combinations that a recipe offers on one split, each fitted on that split's tuning part."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from spermorph import taxonomy
from spermorph.ensemble.calibration import fit_temperature, merit
from spermorph.ensemble.combination import Ask, Branch, Combination, Voter, decide
from spermorph.ensemble.fusion import fusion_votes
from spermorph.labels import Indices, LabelScheme
from spermorph.recipes.members import MEASUREMENTS, SPLITTER, STUDENT, categories, role_name
from spermorph.recipes.schema import Recipe, TwoStage

ENSEMBLE = "soft vote"
ROUTED = {"hard": "splitter + ensemble", "unsure": "unsure cells to all branches", "soft": "soft routing"}
BEST_SPECIALISTS = "splitter + best member per category"
UNSPLIT = "ensemble without splitting"
BEST_SINGLE = "best single network"


@dataclass(frozen=True)
class Tuner:
    """Sees the tuning part and the training part's class counts, and nothing of the test part."""

    ask: Ask
    scheme: LabelScheme
    counts: Indices
    rows: Indices
    true_labels: Indices
    uncalibrated: Collection[str] = ()
    """The voters whose probabilities are taken as they come."""

    @property
    def classes(self) -> Sequence[str]:
        return self.scheme.classes

    @cached_property
    def _voters(self) -> dict[str, tuple[Voter, tuple[int, float]]]:
        return {}

    def voter(self, name: str, groups: Sequence[Sequence[int]]) -> tuple[Voter, tuple[int, float]]:
        """A calibrated voter whose output k stands for the classes `groups[k]`, and its merit."""
        if name not in self._voters:
            scheme, known, true_labels = self.scheme.grouped(groups, self.true_labels)
            logits = self.ask(name, self.rows[known])
            temperature = 1.0 if name in self.uncalibrated else fit_temperature(logits, true_labels, scheme)
            opinion = scheme.probabilities(logits, temperature)
            found = merit(scheme, scheme.choose(opinion), opinion, true_labels)
            self._voters[name] = Voter(name=name, temperature=temperature), found
        return self._voters[name]

    def branch(self, name: str, voters: Sequence[str], classes: Sequence[int] | None = None) -> Branch:
        classes = list(range(len(self.classes)) if classes is None else classes)
        fitted = [self.voter(voter, [[index] for index in classes]) for voter in voters]
        counts = self.counts[classes] + 1
        return Branch(
            name=name,
            classes=classes,
            shares=(counts / counts.sum()).tolist(),
            voters=[voter for voter, _ in fitted],
            reference=max(range(len(fitted)), key=lambda index: fitted[index][1], default=0),
        )

    def flat(self, voters: Sequence[str]) -> Combination:
        return Combination(branches=[self.branch("all", voters)])

    def finished(self, combination: Combination, balance: float) -> Combination:
        """Calibrate the combined probabilities, since a mean of calibrated voters is too timid, and set the boosts."""
        temperature = 1.0
        if len(combination.voters) > 1 or combination.voters[0] in self.uncalibrated:
            voted = decide(combination, self.scheme, self.ask, self.rows).probabilities
            temperature = fit_temperature(self.scheme.logits(voted), self.true_labels, self.scheme)
        boosts = {
            index: float(max(count, 1) ** -balance)
            for index, (name, count) in enumerate(zip(self.classes, self.counts, strict=True))
            if balance and name != taxonomy.NORMAL and name not in taxonomy.UNCOUNTED
        }
        return combination.model_copy(update={"temperature": temperature, "boosts": boosts})

    def merit(self, combination: Combination) -> tuple[int, float]:
        decision = decide(combination, self.scheme, self.ask, self.rows)
        return merit(self.scheme, decision.labels, decision.probabilities, self.true_labels)


def _voting(recipe: Recipe) -> list[str]:
    return [*recipe.members, *([MEASUREMENTS] if recipe.measurements else [])]


def offered(recipe: Recipe, tuner: Tuner) -> dict[str, Combination]:
    """Every combination of the recipe's members, by name. The student is not among them."""
    names = _voting(recipe)
    if recipe.two_stage:
        found = _two_stage(recipe.two_stage, names, tuner)
    elif recipe.fusion:
        found = {name: tuner.flat(voters) for name, voters in fusion_votes(recipe.fusion, names).items()}
    else:
        found = {name: tuner.flat([name]) for name in names} | ({ENSEMBLE: tuner.flat(names)} if names[1:] else {})
    return {name: tuner.finished(combination, recipe.balance) for name, combination in found.items()}


def fixed_choice(recipe: Recipe) -> str | None:
    """The offered combination that the recipe names, or None if the tuning parts choose."""
    if recipe.two_stage:
        return ROUTED[recipe.two_stage.routing]
    if recipe.fusion:
        return None if recipe.fusion.deploy == "auto" else recipe.fusion.deploy
    return ENSEMBLE if len(_voting(recipe)) > 1 else next(iter(recipe.members))


def student(recipe: Recipe, tuner: Tuner) -> Combination:
    return tuner.finished(tuner.flat([STUDENT]), recipe.balance)


def _two_stage(settings: TwoStage, names: list[str], tuner: Tuner) -> dict[str, Combination]:
    branches = [
        tuner.branch(
            category,
            [role_name(category, name) for name in names] if len(within) > 1 else [],
            [tuner.classes.index(name) for name in within],
        )
        for category, within in categories(settings, tuner.classes).items()
    ]
    groups = [branch.classes for branch in branches]
    splitter = tuner.voter(role_name(SPLITTER, settings.splitter), groups)[0] if len(branches) > 1 else None
    routed = Combination(branches=branches, splitter=splitter, vote="ranked", unsure_below=settings.unsure_below)
    found = {name: routed.model_copy(update={"routing": routing}) for routing, name in ROUTED.items()}
    found[BEST_SPECIALISTS] = one_voter_each(routed)
    if settings.ablation:
        found[UNSPLIT] = tuner.flat(names).model_copy(update={"vote": "ranked"})
        found[BEST_SINGLE] = one_voter_each(found[UNSPLIT])
    return found


def one_voter_each(combination: Combination, position: int | None = None) -> Combination:
    """Keep one voter in each branch: the one at `position`, or else the branch's best."""
    branches = [
        branch.model_copy(
            update={"voters": branch.voters[branch.reference if position is None else position :][:1], "reference": 0}
        )
        for branch in combination.branches
    ]
    return combination.model_copy(update={"branches": branches})
