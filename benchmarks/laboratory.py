"""What a laboratory meets: finding cells, another laboratory's images, adapting, and how often intervals hold.

python -m benchmarks.laboratory RUNS [SECTION...]

It shares the jobs that benchmarks.accuracy leaves in RUNS.
"""

from itertools import permutations, product
from pathlib import Path

import numpy as np
import real
from scipy.stats import binom
from simulation import REVIEW_HABITS, simulated_smears
from sklearn.metrics import roc_auc_score
from support import FIELDS, HUSHEM, rows

import spermorph
from benchmarks.common import run_sections, seconds_of, smids_folder, vacant
from spermorph import taxonomy
from spermorph.data.dataset import open_dataset
from spermorph.evaluation.statistics import exact_interval
from spermorph.files import read_json, write_csv
from spermorph.inference.manifest import NormalCounts
from spermorph.inference.model import UNFAMILIAR
from spermorph.lab import sampling
from spermorph.lab.review import estimates, trust
from spermorph.lab.review.estimates import Calls, Reviews

TRIALS, SMEAR, CHECKED = 1000, 400, 100


def finding(runs):
    print("whole cells:", ", ".join(f"{key} {value:.3g}" for key, value in real.whole_cell_scores().items()))


def sperm(folder):
    """A labelled folder's paths, and which of them are normal."""
    items = [item for item in open_dataset(folder).items if item.label != taxonomy.NOT_SPERM]
    return np.array([str(folder / item.path) for item in items]), np.array([item.label == "Normal" for item in items])


def screen_on(runs, name):
    """The bundled model's recipe on one laboratory's images alone, as a single split."""
    data, recipe = {"smids": real.DATA / "SMIDS.zip", "hushem": HUSHEM}[name], Path("bundle", "screen.toml")
    spermorph.train(data, runs / f"{name}-screen", recipe, folds=1, quiet=True)
    return runs / f"{name}-screen"


def transfer(runs):
    sets = {"smids": smids_folder(runs), "hushem": HUSHEM.resolve()}
    pairs = [(screen_on(runs, home), tested) for home, tested in permutations(sets)]
    for run, tested in [*pairs, (Path("head-shape"), "smids")]:
        paths, normal = sperm(sets[tested])
        cells = spermorph.load_model(run).predict(paths.tolist())
        called = np.array([cell.label == "Normal" for cell in cells])
        area = roc_auc_score(normal, [cell.probabilities["Normal"] for cell in cells])
        print(
            f"{run.name} on {tested}: AUC {area:.3f}, "
            f"sensitivity {called[normal].mean():.1%}, specificity {1 - called[~normal].mean():.1%}, flagged "
            f"{np.mean([UNFAMILIAR in cell.review for cell in cells]):.1%}"
        )
        if run.exists():
            print(f"  flagged of its own held-out images: {read_json(run / 'metrics.json')['unfamiliar']:.1%}")
    report = spermorph.analyze(FIELDS, vacant(runs / "third-laboratory"))
    print(
        f"screen on the fields: {report['model']['unfamiliar_cells']} of {report['cells_scored']}, {report['status']}"
    )


def adapting(runs):
    (paths, normal), base, found = sperm(HUSHEM.resolve()), screen_on(runs, "smids"), []
    for seed in range(10):
        taught, tested = np.split(np.random.default_rng(seed).permutation(len(paths)), [100])
        labels = np.where(normal[taught], "Normal", "Abnormal")
        write_csv(runs / "taught.csv", ["path", "label"], zip(paths[taught], labels, strict=True))
        seconds = seconds_of(spermorph.adapt, runs / "taught.csv", vacant(runs / "adapted"), base)
        cells = spermorph.load_model(runs / "adapted").predict(paths[tested].tolist())
        called = np.array([cell.label == "Normal" for cell in cells])
        found.append((np.mean(called == normal[tested]), 100 * abs(called.mean() - normal[tested].mean()), seconds))
    print("adapt: agrees on {:.1%}, percent normal off by {:.1f} points, in {:.1f} s".format(*np.mean(found, axis=0)))


def _trial(rng, share, scores, called):
    """A smear, and the held-out cells behind the model's error rates, both drawn from the real cells' answers."""
    normal = rng.random(SMEAR) < share
    picks = [rng.integers(len(of), size=SMEAR) for of in scores]
    score, call = (np.where(normal, of[1][picks[1]], of[0][picks[0]]) for of in (scores, called))
    weights = sampling.draw(sampling.stratify(score), rng.random(SMEAR), CHECKED)
    drawn = weights > 0
    checked = estimates.weighted(normal[drawn], np.ones(drawn.sum(), bool), weights[drawn])
    false, true = (int(rng.binomial(len(of), of.mean())) for of in called)
    rates = NormalCounts(
        normal=len(called[1]), normal_called_normal=true, abnormal=len(called[0]), abnormal_called_normal=false
    )
    automatic = estimates.corrected(Calls(*(Reviews(unreviewed=int(np.sum(call == value))) for value in (1, 0))), rates)
    return checked, automatic


def _cells_by_eye(share, width):
    """How many cells a plain count needs for an exact interval as narrow, on average."""

    def mean_width(cells):
        counts = np.arange(cells + 1)
        return binom.pmf(counts, cells, share) @ [np.diff(exact_interval(count, cells))[0] for count in counts]

    return next(cells for cells in range(20, 2 * SMEAR, 5) if mean_width(cells) <= width)


def intervals(runs):
    """The good model is `quick` on its held-out SMIDS cells. The biased one is the same model on HuSHeM."""
    spermorph.train(real.DATA / "SMIDS.zip", runs / "smids-quick", quiet=True)
    table = [
        row for row in rows(runs / "smids-quick" / "predictions.csv") if "NotSperm" not in (row["truth"], row["label"])
    ]
    good = [(row["truth"] == "Normal", float(row["p_Normal"]), row["label"] == "Normal") for row in table]
    paths, normal = sperm(HUSHEM.resolve())
    cells = spermorph.load_model(runs / "smids-quick").predict(paths.tolist())
    biased = [(n, c.probabilities["Normal"], c.label == "Normal") for n, c in zip(normal, cells, strict=True)]
    for (name, answers), share in product({"good": good, "biased": biased}.items(), (0.02, 0.04, 0.15, 0.3)):
        truth, score, call = np.transpose(answers)
        scores, called = ([of[truth == value] for value in (0, 1)] for of in (score, call))
        rng = np.random.default_rng(0)
        trials = [_trial(rng, share, scores, called) for _ in range(TRIALS)]
        line = f"{name} model, {share:.0%} normal:"
        for kind, found in zip(("random check", "automatic"), zip(*trials, strict=True), strict=True):
            covered = np.mean([one.low <= share <= one.high for one in found])
            width = np.mean([one.high - one.low for one in found])
            line += f" {kind} covers {covered:.1%}, {100 * width:.1f} wide, as {_cells_by_eye(share, width)} by eye;"
        print(line)


def reviews(runs):
    """The automatic figure after a partial review, and how often a model that has gone wrong is caught."""
    for habit, share in product(REVIEW_HABITS, (0.02, 0.04, 0.15)):
        smears = list(simulated_smears(share, habit, 2 * TRIALS))
        found = [estimates.corrected(*smear) for smear in smears if not trust.too_many_overturns(*smear)]
        covered, mean, width = np.mean([(e.low <= share <= e.high, e.share, e.high - e.low) for e in found], axis=0)
        print(
            f"reviewed {habit}, {share:.0%} normal: covers {covered:.1%}, mean {mean:.1%}, {100 * width:.1f} wide, "
            f"trust ended in {1 - len(found) / len(smears):.1%}"
        )
    for false_normal in (0.05, 0.1, 0.2):
        smears = simulated_smears(0.04, "the cells called normal", TRIALS, false_normal=false_normal)
        ended = np.mean([bool(trust.too_many_overturns(*smear)) for smear in smears])
        print(f"a model that now calls {false_normal:.0%} of abnormal cells normal: trust ended in {ended:.1%}")


if __name__ == "__main__":
    run_sections(
        {"finding": finding, "transfer": transfer, "adapting": adapting, "intervals": intervals, "reviews": reviews}
    )
