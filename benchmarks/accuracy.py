"""Each small recipe on both real sets, and the effect of `balance` on a long-tailed subsample.

python -m benchmarks.accuracy RUNS [SECTION...]

Finished runs in RUNS are read and not trained again.
"""

from statistics import fmean

from real import DATA
from support import HUSHEM

import spermorph
from benchmarks.common import run_sections
from spermorph.data.dataset import open_dataset
from spermorph.files import write_csv

RECIPES = ("quick", "best", "two-stage-small", "fusion-small")
LONG_TAIL = {"Normal": 54, "AmorphousHead": 52, "TaperedHead": 12, "PyriformHead": 5}


def train(data, out, recipe, **options):
    scores = spermorph.train(data, out, recipe, **options)
    others = [f"{name} {of['accuracy']:.1%}" for name, of in scores["combinations"].items() if "@" not in name]
    print(
        f"{out.name}: accuracy {scores['accuracy']:.1%} ({scores['accuracy_interval'][0]:.1%} to "
        f"{scores['accuracy_interval'][1]:.1%}), macro-F1 {scores['macro_f1']:.1%}, calibration error "
        f"{scores['calibration_error']:.3f}, unfamiliar {scores['unfamiliar']:.1%}; {', '.join(others)}"
    )
    return scores


def every_recipe(runs, name, data, ablation):
    for recipe in RECIPES:
        changes = {"ablation": True} if ablation and recipe == "two-stage-small" else {}
        train(data, runs / f"{name}-{recipe}", recipe, overrides=changes)
    for pair in spermorph.compare([runs / f"{name}-{recipe}" for recipe in RECIPES], runs / f"{name}-compared")[
        "pairs"
    ]:
        print("{first} less {second}: {difference:+.1%}, {interval[0]:+.1%} to {interval[1]:+.1%}".format(**pair))


def seeds(runs):
    """A seed assigns the folds too. The teacher `joined` is the network of `quick`."""
    outs = ("hushem-best", "hushem-best-seed-1", "hushem-best-seed-2")
    found = [train(HUSHEM, runs / out, "best", seed=seed) for seed, out in enumerate(outs)]
    for key in ("accuracy", "macro_f1", "calibration_error", "unfamiliar"):
        print(f"mean {key}: {fmean(scores[key] for scores in found):.4f}")
    for name in found[0]["combinations"]:
        print(f"mean of {name}: {fmean(scores['combinations'][name]['accuracy'] for scores in found):.1%}")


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
            "hushem": lambda runs: every_recipe(runs, "hushem", HUSHEM, ablation=True),
            "smids": lambda runs: every_recipe(runs, "smids", DATA / "SMIDS.zip", ablation=False),
            "seeds": seeds,
            "rare": rare_classes,
        }
    )
