"""The fusion paper's Tables 2 to 9, from a run's stored outputs."""

from collections.abc import Mapping, Sequence

from spermorph.ensemble.fusion import KINDS, subsets, vote_name
from spermorph.evaluation import tables
from spermorph.evaluation.paired import paired_tables, paired_tests
from spermorph.evaluation.report import Section
from spermorph.evaluation.results import Results
from spermorph.page import Table
from spermorph.recipes.schema import Fusion
from spermorph.runs import Run


def sections(run: Run, settings: Fusion, offered: Mapping[str, Results]) -> list[Section]:
    members = list(run.recipe.members)
    joined = subsets(members)

    def pick(names: Sequence[str]) -> dict[str, Results]:
        return {name: offered[name] for name in names}

    def grid(title: str, rows: Sequence[Sequence[str]], kinds: Sequence[Sequence[str]], reduced: bool = False) -> Table:
        cells = [
            ["+".join(row), *(tables.accuracy(offered[vote_name(kind, row, reduced)]) for kind in kinds)]
            for row in rows
        ]
        return Table(
            title, ["Accuracy %", *("+".join(kind) for kind in kinds)], cells, tables.baseline_note(offered[members[0]])
        )

    alone = [[kind] for kind in KINDS]
    compared = pick([vote_name([], members), *members, vote_name(KINDS, members)])
    pairs = paired_tests({name: [results] for name, results in compared.items()})
    return [
        tables.scores("Single networks (Table 2)", pick(members)),
        grid("SVM kernels (Table 3)", [[name] for name in members], [[f"svm-{kernel}"] for kernel in settings.kernels]),
        tables.scores("Soft votes of networks (Table 4)", pick([vote_name([], names) for names in joined])),
        grid("Classifiers on joined features (Table 5)", joined, alone),
        grid("Classifiers on reduced, joined features (Table 6)", joined, alone, reduced=True),
        grid("Soft votes of classifiers (Table 7)", joined, subsets(KINDS)),
        tables.rare_recall(
            "Rare classes (Table 8)", pick([vote_name(k, names) for k in (["svm"], []) for names in joined])
        ),
        *paired_tables("Paired tests (Table 9)", pairs, offered[members[0]].unit),
        Table(
            "The combination that each split uses",
            ["Split", "Combination"],
            [[split.name, run.choice(split)] for split in run.design.splits],
            "With deploy=auto each fold chooses on its own tuning part, so the headline scores the act of choosing. "
            "The best cell of the tables above was picked with hindsight and flatters.",
        ),
    ]
