"""The two-stage paper's Tables 2 to 5 and Figure 4, from a run's stored outputs."""

from collections.abc import Mapping

import numpy as np

from spermorph import taxonomy
from spermorph.data.folds import Split
from spermorph.ensemble import methods
from spermorph.ensemble.combination import ROUNDS, Combination
from spermorph.evaluation import metrics, plots, tables
from spermorph.evaluation.plots import Plot
from spermorph.evaluation.report import Section
from spermorph.evaluation.results import Results, pooled
from spermorph.labels import Indices
from spermorph.page import Cell, Table, percent
from spermorph.recipes.members import SPLITTER, categories, role_name
from spermorph.recipes.schema import TwoStage
from spermorph.runs import Run

_ON_REQUEST = "Train with --set ablation=true, into a folder beside this one, for the {}."


def sections(run: Run, settings: TwoStage, offered: Mapping[str, Results]) -> list[Section]:
    voted, groups = offered[methods.ROUTED["hard"]], categories(settings, run.classes)
    category_of = np.array(
        [next(i for i, names in enumerate(groups.values()) if name in names) for name in run.classes]
    )
    ablation = [methods.ROUTED["hard"], methods.BEST_SPECIALISTS, methods.UNSPLIT, methods.BEST_SINGLE]
    found: list[Section] = [
        Table("Categories", ["Category", "Classes"], [[name, ", ".join(names)] for name, names in groups.items()]),
        *([_splitters(run, settings, voted, category_of)] if len(groups) > 1 else []),
        _specialists(run, voted, category_of, list(groups)),
        tables.scores(
            "Ablation (Table 5)",
            {name: offered[name] for name in ablation if name in offered},
            "Each fold picks its best member on its tuning part. "
            + _ON_REQUEST.format("two unsplit rows") * (not settings.ablation),
        ),
        tables.scores("Routing", {name: offered[name] for name in methods.ROUTED.values()}),
        tables.subsets(
            "The round that decided the vote",
            "Round",
            {ROUNDS[index]: metrics.brief(voted[voted.rounds == index]) for index in np.unique(voted.rounds)},
        ),
    ]
    regions = [taxonomy.REGION_OF.get(name, "head" if name == taxonomy.PINHEAD else name) for name in run.classes]
    names = list(dict.fromkeys(regions))
    region_of = np.array([names.index(region) for region in regions])
    unsplit = offered.get(methods.UNSPLIT, voted)
    return [
        *found,
        _merged(unsplit, region_of, names, "Confusion between regions", "The classes' answers, merged by region."),
        _merged(voted, category_of, list(groups), "Confusion between categories (Figure 4)", "The splitter's answers."),
    ]


def _merged(results: Results, group_of: Indices, names: list[str], title: str, note: str) -> Plot:
    matrix = metrics.confusion(group_of[results.truth], group_of[results.labels], len(names))
    right, baseline = (percent(count / matrix.sum()) for count in (matrix.trace(), matrix.sum(axis=1).max()))
    return plots.confusion(matrix, names, title, f"{note} {right}% are right, against a baseline of {baseline}%.")


def _baseline(truth: Indices) -> str:
    return percent(np.bincount(truth).max() / len(truth))


def _splitters(run: Run, settings: TwoStage, voted: Results, category_of: Indices) -> Table:
    stains = voted.stains
    named = sorted(set(stains.tolist()) - {""})
    rows = []
    for name in run.recipe.members:
        if (member := role_name(SPLITTER, name)) in run.members:
            routes = np.concatenate([run.output(split, member)[split.test].argmax(axis=1) for split in run.folds])
            right = routes == category_of[voted.truth]
            shares = [right.mean(), *(right[stains == stain].mean() for stain in named)]
            rows.append([name + (" (the splitter)" if name == settings.splitter else ""), *map(percent, shares)])
    truth = category_of[voted.truth]
    rows.append(["Baseline", *(_baseline(of) for of in (truth, *(truth[stains == stain] for stain in named)))])
    note = _ON_REQUEST.format("other candidates") * (not settings.ablation)
    return Table("Splitter accuracy (Tables 2 and 3)", ["Candidate", "All %", *(f"{s} %" for s in named)], rows, note)


def _specialists(run: Run, voted: Results, category_of: Indices, names: list[str]) -> Table:
    def routed(split: Split, member: int | None) -> Combination:
        whole = run.offered(split)[methods.ROUTED["hard"]]
        return whole if member is None else methods.one_voter_each(whole, member)

    def truly_routed(member: int | None, branch: int) -> Indices:
        """The labels that one branch gives when it is shown every test image."""

        def alone(split: Split) -> Combination:
            combination = routed(split, member)
            only = combination.branches[branch]
            renumbered = only.model_copy(update={"classes": list(range(len(only.classes)))})
            return Combination(branches=[renumbered], vote="ranked")

        return np.flatnonzero(category_of == branch)[pooled(run, alone).labels]

    rows: list[list[Cell]] = []
    for branch, category in enumerate(names):
        within = category_of[voted.truth] == branch
        if np.sum(category_of == branch) < 2 or not within.any():
            continue
        truth = voted.truth[within]
        for member, name in [*enumerate(run.recipe.members), (None, "ensemble")]:
            right = truly_routed(member, branch)[within] == truth
            end_to_end = pooled(run, lambda split, member=member: routed(split, member)).right[within]  # type: ignore[misc]
            recalls = {index: right[truth == index].mean() for index in np.unique(truth)}
            shares = (
                right.mean(),
                end_to_end.mean(),
                recalls[np.bincount(truth).argmax()],
                np.mean(list(recalls.values())),
            )
            rows.append([f"{category}: {name}", _baseline(truth), *(percent(float(share)) for share in shares)])
    return Table(
        "Members and ensemble per category (Table 4)",
        ["", "Baseline %", "Accuracy %", "End to end %", "Largest class's recall %", "Balanced accuracy %"],
        rows,
        "Specialists are scored on their true category, as in the paper. End to end, misrouted cells count as wrong.",
    )
