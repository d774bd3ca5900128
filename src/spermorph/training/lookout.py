"""Fitting, for one split, what tells familiar images from unfamiliar ones."""

import numpy as np

from spermorph.data.folds import Split
from spermorph.ensemble.familiarity import Traits, fit_familiarity, strangeness
from spermorph.files import write_arrays
from spermorph.imaging.appearance import appearance
from spermorph.runs import Run
from spermorph.training.pixels import read_rows


def lookout(run: Run, split: Split) -> str:
    """The member that the deployed combination runs on every cell anyway."""
    first = run.deployed(split)[1].voters[0]
    return first if first in run.members else run.classifiers[first].members[0]


def fit_lookout(run: Run, split: Split) -> None:
    member = lookout(run, split)
    view = run.members[member].settings.views[0]
    chunks = np.array_split(np.arange(len(run.labels)), len(run.labels) // 256 + 1)
    looks = np.vstack([appearance(read_rows(run.views, view, rows)) for rows in chunks])
    traits = Traits(run.output(split, member, "features"), looks)
    known = np.setdiff1d(np.r_[split.train, split.tune], split.test)
    stains = [run.dataset.items[row].stain for row in known]
    arrays = fit_familiarity(traits[known], run.labels[known], len(run.classes), run.design.groups[known], stains)
    write_arrays(run.step(split, "familiarity"), arrays)
    write_arrays(run.step(split, "strangeness"), {"test": strangeness(arrays, traits[split.test])})
