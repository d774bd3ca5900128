"""The fusion paper's feature sets, classifiers and votes, and the names that they go by."""

from collections.abc import Sequence
from itertools import combinations

from spermorph.ensemble.classifiers import FeatureClassifier, Kind
from spermorph.recipes.schema import Fusion

KINDS: tuple[Kind, ...] = ("svm", "attention", "forest")


def subsets(names: Sequence[str]) -> list[tuple[str, ...]]:
    """Every pair, then all together."""
    return list(dict.fromkeys([*combinations(names, 2), tuple(names)]))


def vote_name(kinds: Sequence[str], members: Sequence[str], reduced: bool = False) -> str:
    """Such as `s+m` for networks, `svm+forest@s+m` for classifiers on joined features, or `svm@s+m@reduced`."""
    return "@".join(filter(None, ["+".join(kinds), "+".join(members), "reduced" * reduced]))


def fusion_classifiers(settings: Fusion, members: Sequence[str]) -> list[FeatureClassifier]:
    by_kernel = [
        FeatureClassifier(name=vote_name([f"svm-{kernel}"], [member]), kind="svm", members=[member], kernel=kernel)
        for member in members
        for kernel in settings.kernels
    ]
    return by_kernel + [
        FeatureClassifier(name=vote_name([kind], joined, reduced), kind=kind, members=list(joined), reduced=reduced)
        for reduced in (False, True)
        for joined in subsets(members)
        for kind in KINDS
    ]


def fusion_votes(settings: Fusion, members: Sequence[str]) -> dict[str, list[str]]:
    """The voters of every combination in the paper's Tables 2 to 7."""
    votes = {name: [name] for name in members}
    votes |= {vote_name([], joined): list(joined) for joined in subsets(members)}
    votes |= {classifier.name: [classifier.name] for classifier in fusion_classifiers(settings, members)}
    return votes | {
        vote_name(kinds, joined): [vote_name([kind], joined) for kind in kinds]
        for joined in subsets(members)
        for kinds in subsets(KINDS)
    }
