"""What each choice in `quick` and `best` is worth, on one split's tuning part. No test part is read.

python -m benchmarks.ablation DATA OUT [ROW...]
"""

import sys
from pathlib import Path

from rich.console import Console

from spermorph.data.dataset import open_dataset
from spermorph.recipes.load import load_recipe
from spermorph.runs import Run
from spermorph.training.design import design_run
from spermorph.training.stages import finish_jobs

TUNE_SHARE = 0.3
CONVNEXT = {"backbone": "convnext_tiny.fb_in22k_ft_in1k", "lr": 3e-4, "classifier_lr": 2e-3, "first_layer_rate": 0.3}
LONG = {"epochs": 24, "min_steps": 600}
CHANGES = {
    "base": {},
    "both-views": {"view": "both", "whole_size": 64},
    "96-px": {"size": 96},
    "twice-as-long": LONG,
    "wide": {"augment": "wide"},
    "wide-and-long": LONG | {"augment": "wide"},
    "resnet-34": {"backbone": "resnet34.a1_in1k"},
    "convnext": CONVNEXT | {"epochs": 8, "min_steps": 200},
}


def scores(recipe, data, out):
    run = Run(out, design_run(open_dataset(data), recipe, folds=1, seed=0))
    run.save()
    finish_jobs(run, "auto", None, Console(stderr=True))
    split = run.split()
    for name, combination in run.offered(split).items():
        right, loss = run.tuner(split).merit(combination)
        n = len(split.tune)
        print(f"{name:20} {right / n:6.1%} of {n}, log loss {-loss / n:.3f}")


def main(data, out, *rows):
    quick = load_recipe("quick", {"tune_share": TUNE_SHARE, "view": "head", "epochs": 12, "min_steps": 300})
    (base,) = quick.members.values()
    members = {name: base.model_copy(update=change) for name, change in CHANGES.items() if name in rows or not rows}
    scores(quick.model_copy(update={"members": members}), data, Path(out))


if __name__ == "__main__":
    main(*sys.argv[1:])
