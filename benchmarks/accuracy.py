"""The small recipes on real and on drawn cells, and the effect of `balance` on a long-tailed subsample.

python -m benchmarks.accuracy RUNS [SECTION...]

Finished jobs in RUNS are read and not trained again.
"""

from statistics import fmean

import numpy as np
from real import DATA
from support import HUSHEM

import spermorph
from benchmarks.common import run_sections, trained_folds
from spermorph import taxonomy
from spermorph.data.dataset import open_dataset
from spermorph.evaluation import metrics
from spermorph.evaluation.paired import paired_tests
from spermorph.evaluation.results import every_combination, pooled
from spermorph.files import write_csv

MHSMA_UNSEEN = 880
"""The settings for grey heads were chosen by scores on the rows after these."""
LONG_TAIL = {"Normal": 54, "AmorphousHead": 52, "TaperedHead": 12, "PyriformHead": 5}


def describe(name, scores):
    for label, of in (scores["labels"] or {"": scores}).items():
        low, high = of["accuracy_interval"]
        print(
            f"{name} {label}: accuracy {of['accuracy']:.1%} ({low:.1%} to {high:.1%}), baseline {of['baseline']:.1%}, "
            f"macro-F1 {of['macro_f1']:.1%}, MCC {of['mcc']:.2f}, calibration error {of['calibration_error']:.3f}"
        )


def train(data, out, recipe, **options):
    scores = spermorph.train(data, out, recipe, **options)
    describe(out.name, scores)
    return scores


def scored(data, out, recipe, **options):
    """Print the scores of a recipe and of its parts. Returns their results by name, the recipe's own under ""."""
    run = trained_folds(data, out, recipe, **options)
    named = {"": pooled(run), **every_combination(run)}
    describe(out.name, metrics.headline(named[""]))
    everyone = "+".join(run.recipe.members)
    shown = [name for name in named if name and ("@" not in name or name.endswith(f"@{everyone}"))]
    print("  " + ", ".join(f"{name} {named[name].right.mean():.1%}" for name in shown))
    return named


def print_differences(named):
    for pair in paired_tests({name: [results] for name, results in named.items()}):
        print("{first} less {second}: {difference:+.1%}, {interval[0]:+.1%} to {interval[1]:+.1%}".format(**pair))


def papers(runs, name, data):
    recipes = ("quick", "two-stage-small", "fusion-small")
    print_differences({recipe: scored(data, runs / f"{name}-{recipe}", recipe)[""] for recipe in recipes})


def seeds(runs):
    """A seed assigns the folds too. The teacher `joined` is the network of `quick`."""
    found = [scored(HUSHEM, runs / f"hushem-best-seed-{seed}", "best", seed=seed) for seed in range(3)]
    for name in found[0]:
        print(f"mean of {name or 'the student'}: {fmean(named[name].right.mean() for named in found):.1%}")


def mhsma(runs):
    run = trained_folds(DATA / "MHSMA" / "labels.csv", runs / "mhsma-quick", "quick")
    describe("mhsma-quick", metrics.headline(pooled(run)))
    describe("  those that guided no choice,", metrics.headline(pooled(run)[pooled(run).rows < MHSMA_UNSEEN]))
    print("  AUC:", {name: round(of["auc"], 3) for name, of in metrics.per_class(pooled(run)).items()})


def drawn(runs):
    """One split of synthetic cells in 18 classes, with the papers' imbalance. It says nothing about real cells."""
    data = runs / "synthetic-cells"
    if not data.exists():
        spermorph.synth(data)
    recipes = {name: (name, {}) for name in ("quick", "best", "two-stage-small", "fusion-small")}
    recipes["measurements"] = ("quick", {"measurements": True})
    named = {
        name: scored(data, runs / f"drawn-{name}", recipe, folds=1, overrides=changes)[""]
        for name, (recipe, changes) in recipes.items()
    }
    for name, results in named.items():
        regions = np.array([taxonomy.REGION_OF.get(label, "") for label in results.classes])[results.truth]
        recalls = [
            f"{of} {results.right[regions == of].mean():.1%} of {sum(regions == of)}" for of in taxonomy.REGIONS[:3]
        ]
        print(f"{name}: {', '.join(recalls)}")
    print_differences(named)


def rare_classes(runs):
    """The tapered and pyriform heads that the subsample leaves out give a second, larger test of rare recall."""
    parts, room = {"long-tail": [], "left-out": []}, dict(LONG_TAIL)
    for item in open_dataset(HUSHEM).items:
        room[item.label] -= 1
        parts["long-tail" if room[item.label] >= 0 else "left-out"].append([HUSHEM.resolve() / item.path, item.label])
    for name, rows in parts.items():
        write_csv(runs / f"{name}.csv", ["path", "label"], rows)
    for balance in (0, 1):
        out = runs / f"long-tail-{balance}"
        scores = train(runs / "long-tail.csv", out, "quick", overrides={"balance": balance, "min_steps": 150})
        left_out = spermorph.evaluate(out, runs / "left-out.csv", runs / f"left-out-{balance}")
        for name, of in (("folds", scores), ("left out", left_out)):
            recalls = [
                f"{c} {of['classes'][c]['recall']:.1%} of {of['classes'][c]['count']}" for c in list(LONG_TAIL)[2:]
            ]
            print(f"  recall, {name}: {', '.join(recalls)}")
        print("  percent normal: {predicted:.1f}, truly {true:.1f}".format(**scores["percent_normal"]))


if __name__ == "__main__":
    run_sections(
        {
            "hushem": lambda runs: papers(runs, "hushem", HUSHEM),
            "smids": lambda runs: papers(runs, "smids", DATA / "SMIDS.zip"),
            "seeds": seeds,
            "mhsma": mhsma,
            "drawn": drawn,
            "rare": rare_classes,
        }
    )
