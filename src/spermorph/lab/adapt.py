"""`adapt`: a laboratory's own model, from a base model's features and that laboratory's labels."""

import os
import shutil
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from spermorph import __version__, taxonomy
from spermorph.data.folds import assign_folds, link_groups
from spermorph.ensemble import linear
from spermorph.ensemble.calibration import Floats, Indices, fit_temperature
from spermorph.ensemble.classifiers import FeatureClassifier
from spermorph.ensemble.combination import Branch, Combination, Voter
from spermorph.ensemble.familiarity import fit_familiarity
from spermorph.errors import DataError
from spermorph.evaluation.metrics import normal_counts_by_stain
from spermorph.files import PathLike, atomic_folder, require_vacant, value_hash, write_arrays
from spermorph.inference.manifest import (
    FAMILIARITY,
    MANIFEST,
    Manifest,
    NormalCounts,
    TrainingData,
    classifier_file,
    seal,
    verified_manifest,
)
from spermorph.inference.model import Model, load_model
from spermorph.lab.estimates import imprecision
from spermorph.lab.labelled import Labelled, read_labelled

LEAST_CELLS = 5
"""Of normal cells, and of the others."""

_NAME = "adapted"
_FOLDS = 5


def adapt(
    sources: PathLike | Iterable[PathLike], out: PathLike, model: PathLike | Model | None = None
) -> dict[str, Any]:
    """Fit a new classifier on reviewed samples or labelled images, and write it as a model. Returns its scores."""
    base, folder = load_model(model), Path(out)
    given = list(dict.fromkeys([sources] if isinstance(sources, str | os.PathLike) else sources))
    if not given:
        raise DataError("Give at least one reviewed sample, or a labelled folder.")
    done = verified_manifest(folder) if (folder / MANIFEST).exists() else None
    if not done:
        require_vacant(folder)
    cells = read_labelled(base, given)
    _require_enough(cells.labels)
    fingerprint = value_hash([cells.hashes, cells.labels])
    if not done or (done.adapted_from, done.data.hash) != (base.manifest.identity, fingerprint):
        require_vacant(folder)
        done = _fit(base, cells, fingerprint, folder)
    return done.scores | {"unreadable": cells.failures}


def _fit(base: Model, cells: Labelled, fingerprint: str, folder: Path) -> Manifest:
    classes, frequency, novelty_features = (
        taxonomy.ordered(cells.labels),
        Counter(cells.labels),
        cells.answers.novelty_features,
    )
    truth = np.array([classes.index(name) for name in cells.labels], np.intp)
    by_sample = all(cells.patients) and len(set(cells.patients)) > 1
    groups = link_groups(cells.patients if by_sample else [""] * len(truth), cells.hashes)
    classifier = FeatureClassifier(name=_NAME, kind="linear", members=[base.manifest.familiarity_member])
    logits = _held_out(classifier, novelty_features.features, truth, groups, len(classes))
    # Cells that were picked by their looks have other error rates than a smear's.
    fair, labels = np.array(cells.fair), logits.argmax(axis=1)
    stains, hashes = np.array(cells.stains)[fair], np.array(cells.hashes)[fair]
    counts = normal_counts_by_stain(classes, truth[fair], labels[fair], stains, hashes)
    branch = Branch(
        name="all",
        classes=list(range(len(classes))),
        shares=[frequency[name] / len(truth) for name in classes],
        voters=[Voter(name=_NAME, temperature=fit_temperature(logits, truth))],
    )
    graph, synthetic = (
        base.manifest.graphs[base.manifest.familiarity_member],
        cells.synthetic or base.manifest.data.synthetic,
    )
    changes = {
        "spermorph": __version__,
        "name": folder.resolve().name,
        "classes": list(classes),
        "graphs": {base.manifest.familiarity_member: graph},
        "classifiers": [classifier],
        "combination_name": _NAME,
        "combination": Combination(branches=[branch]),
        "assessed": [region for region in base.manifest.assessed if region in cells.regions],
        "data": TrainingData(counts=frequency, synthetic=synthetic, credit=base.manifest.data.credit, hash=fingerprint),
        "scores": _scores(base, cells, [classes[label] for label in labels], counts, by_sample),
        "normal_counts": counts,
        "adapted_from": base.manifest.identity,
    }
    with atomic_folder(folder) as partial:
        for name in base.manifest.hashes:
            if name.startswith(graph.file):
                shutil.copyfile(base.folder / name, partial / name)
        write_arrays(partial / classifier_file(_NAME), linear.fit(novelty_features.features, truth, len(classes)))
        write_arrays(
            partial / FAMILIARITY, fit_familiarity(novelty_features, truth, len(classes), groups, cells.stains)
        )
        seal(base.manifest.model_copy(update=changes), partial)
    return verified_manifest(folder)


def _scores(
    base: Model, cells: Labelled, called: list[str], counts: dict[str, NormalCounts], by_sample: bool
) -> dict[str, Any]:
    faults = [imprecision(of) for of in counts.values()]
    faults = faults or ["no sample was reviewed in full, so its error rates are unknown"]
    return {
        "n": len(called),
        "grouped_by": "sample" if by_sample else "cell",
        "before": _agreement(cells.labels, [base.classes[label] for label in cells.answers.decision.labels]),
        "after": _agreement(cells.labels, called),
        "accuracy": float(np.mean(np.array(called) == cells.labels)),
        "automatic": not all(faults),
        "withheld_because": faults[0] if all(faults) else None,
        "synthetic": cells.synthetic,
    }


def _require_enough(names: list[str]) -> None:
    sperm = Counter(name for name in names if name not in taxonomy.UNCOUNTED)
    first = taxonomy.NORMAL if taxonomy.NORMAL in sperm or len(sperm) < 2 else sperm.most_common(1)[0][0]
    if min(sperm[first], sperm.total() - sperm[first]) < LEAST_CELLS:
        raise DataError(
            f"There are {sperm[first]} {first} cells and {sperm.total() - sperm[first]} others, and adapting needs "
            f"{LEAST_CELLS} of each at the very least. Review more cells."
        )


def _held_out(classifier: FeatureClassifier, features: Floats, truth: Indices, groups: Indices, classes: int) -> Floats:
    """Each cell's logits from a fit that saw neither it nor its sample."""
    folds = min(_FOLDS, len(np.unique(groups)))
    if folds < 2:
        raise DataError("The samples share their images, so none can be held out. Give each smear once.")
    part = assign_folds(truth, groups, [1.0] * folds, np.random.default_rng(0))
    logits = np.zeros((len(truth), classes))
    for fold in range(folds):
        arrays = linear.fit(features[part != fold], truth[part != fold], classes)
        logits[part == fold] = classifier.logits(arrays, lambda _: features)[part == fold]
    return logits


def _agreement(truth: list[str], called: list[str]) -> dict[str, Any]:
    """On normal against abnormal, among the cells that are sperm."""
    sperm = ~np.isin(truth, list(taxonomy.UNCOUNTED))
    truly, said = (np.array(names)[sperm] == taxonomy.NORMAL for names in (truth, called))
    return {
        "agreement": float(np.mean(truly == said)),
        "sensitivity": float(said[truly].mean()) if truly.any() else None,
        "false_normal": float(said[~truly].mean()),
    }
