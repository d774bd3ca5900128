"""Fitting, for one split, what tells familiar images from unfamiliar ones."""

import numpy as np

from spermorph.data.folds import Split
from spermorph.ensemble.familiarity import NoveltyFeatures, fit_familiarity, novelty
from spermorph.files import write_arrays
from spermorph.imaging.appearance import appearance
from spermorph.runs import Run
from spermorph.training.pixels import read_rows


def familiarity_member(run: Run, split: Split) -> str:
    """The member that the deployed combination runs on every cell anyway."""
    first = run.deployed(split)[1].voters[0]
    return first if first in run.members else run.classifiers[first].members[0]


def fit_split_familiarity(run: Run, split: Split) -> None:
    member = familiarity_member(run, split)
    view = run.members[member].settings.views[0]
    chunks = np.array_split(np.arange(len(run.labels)), len(run.labels) // 256 + 1)
    looks = np.vstack([appearance(read_rows(run.views, view, rows)) for rows in chunks])
    novelty_features = NoveltyFeatures(run.output(split, member, "features"), looks)
    known = np.setdiff1d(np.r_[split.train, split.tune], split.test)
    stains = [run.dataset.items[row].stain for row in known]
    kinds = run.scheme.first_classes(run.labels[known])
    arrays = fit_familiarity(novelty_features[known], kinds, len(run.classes), run.design.groups[known], stains)
    write_arrays(run.step(split, "familiarity"), arrays)
    write_arrays(run.step(split, "strangeness"), {"test": novelty(arrays, novelty_features[split.test])})
