"""`adapt`: a laboratory's own model, from a base model's features and that laboratory's labels."""

import os
import shutil
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from spermorph import __version__, taxonomy
from spermorph.data.dataset import open_dataset
from spermorph.data.folds import deal, link_groups
from spermorph.ensemble import linear
from spermorph.ensemble.calibration import Floats, Indices, fit_temperature
from spermorph.ensemble.classifiers import FeatureClassifier
from spermorph.ensemble.combination import Branch, Combination, Voter
from spermorph.ensemble.familiarity import fit_familiarity
from spermorph.errors import DataError
from spermorph.evaluation.metrics import normal_counts_by_stain
from spermorph.files import PathLike, atomic_folder, require_vacant, value_hash, write_arrays
from spermorph.imaging.decode import pixel_hash
from spermorph.imaging.views import cut_views
from spermorph.inference.manifest import FAMILIARITY, MANIFEST, TrainingData, classifier_file, seal, verified_manifest
from spermorph.inference.model import Answers, Model, load_model
from spermorph.inference.survey import joined, survey
from spermorph.lab.estimates import imprecision
from spermorph.lab.reviewed import exclusive, reviewed_cells
from spermorph.lab.sample import is_sample
from spermorph.lab.summary import is_synthetic
from spermorph.parallel import batches

LEAST_CELLS = 5
"""Of normal cells, and of the others."""

_NAME = "adapted"
_FOLDS = 5


@dataclass(frozen=True)
class _Source:
    """One sample's or dataset's cells. `whole` is unset where a reviewer, or a weighted draw, picked some of them."""

    labels: list[str]
    patients: list[str]
    stains: list[str]
    hashes: list[str]
    answers: Answers
    regions: set[str]
    whole: bool
    synthetic: bool
    failures: dict[str, str]


def adapt(
    sources: PathLike | Iterable[PathLike], out: PathLike, model: PathLike | Model | None = None
) -> dict[str, Any]:
    """Fit a new classifier on reviewed samples or labelled images, and write it as a model. Returns its scores."""
    base, folder = load_model(model), Path(out)
    given = dict.fromkeys([sources] if isinstance(sources, str | os.PathLike) else sources)
    if not given:
        raise DataError("Give at least one reviewed sample, or a labelled folder.")
    if not (folder / MANIFEST).exists():
        require_vacant(folder)
    parts = [_from_sample(base, source) if is_sample(source) else _from_dataset(base, source) for source in given]
    answers = joined([part.answers for part in parts])
    names = exclusive([name for part in parts for name in part.labels])
    classes = taxonomy.ordered(names)
    _require_enough(names, taxonomy.NORMAL in (*base.classes, *classes))
    hashes, stains = (
        [digest for part in parts for digest in part.hashes],
        np.array([s for p in parts for s in p.stains]),
    )
    fingerprint = value_hash([hashes, names])
    if (folder / MANIFEST).exists():
        done = verified_manifest(folder)
        if (done.adapted_from, done.data.hash) == (base.manifest.identity, fingerprint):
            return done.scores | {"unreadable": {k: v for part in parts for k, v in part.failures.items()}}
        require_vacant(folder)

    truth = np.array([classes.index(name) for name in names], np.intp)
    patients = [name for part in parts for name in part.patients]
    by_sample = all(patients) and len(set(patients)) > 1
    groups = link_groups(patients if by_sample else [""] * len(names), hashes)
    classifier = FeatureClassifier(name=_NAME, kind="linear", members=[base.manifest.lookout])
    logits = _held_out(classifier, answers.traits.features, truth, groups, len(classes))
    labels = logits.argmax(axis=1)
    # Cells that were picked by their looks have other error rates than a smear's.
    fair = np.array([part.whole for part in parts for _ in part.labels])
    counts = normal_counts_by_stain(classes, truth[fair], labels[fair], stains[fair])
    faults = [imprecision(of) for of in counts.values()] or [
        "no sample was reviewed in full, so its error rates are unknown"
    ]
    scores = {
        "n": len(names),
        "grouped_by": "sample" if by_sample else "cell",
        "before": _agreement(names, [base.classes[label] for label in answers.decision.labels]),
        "after": _agreement(names, [classes[label] for label in labels]),
        "accuracy": float(np.mean(labels == truth)),
        "automatic": not all(faults),
        "withheld_because": faults[0] if all(faults) else None,
        "synthetic": any(part.synthetic for part in parts),
    }
    graph, frequency = base.manifest.graphs[base.manifest.lookout], Counter(names)
    voter = Voter(name=_NAME, temperature=fit_temperature(logits, truth))
    shares = [frequency[name] / len(names) for name in classes]
    changes = {
        "spermorph": __version__,
        "name": folder.resolve().name,
        "classes": list(classes),
        "graphs": {base.manifest.lookout: graph},
        "classifiers": [classifier],
        "combination_name": _NAME,
        "combination": Combination(
            branches=[Branch(name="all", classes=list(range(len(classes))), shares=shares, voters=[voter])]
        ),
        "assessed": [region for region in base.manifest.assessed if all(region in part.regions for part in parts)],
        "data": TrainingData(
            counts=dict(frequency),
            synthetic=scores["synthetic"] or base.manifest.data.synthetic,
            credit=base.manifest.data.credit,
            hash=fingerprint,
        ),
        "scores": scores,
        "normal_counts": counts,
        "adapted_from": base.manifest.identity,
    }
    with atomic_folder(folder) as partial:
        for name in base.manifest.hashes:
            if name.startswith(graph.file):
                shutil.copyfile(base.folder / name, partial / name)
        write_arrays(partial / classifier_file(_NAME), linear.fit(answers.traits.features, truth, len(classes)))
        write_arrays(partial / FAMILIARITY, fit_familiarity(answers.traits, groups, stains.tolist()))
        seal(base.manifest.model_copy(update=changes), partial)
    return scores | {"unreadable": {path: cause for part in parts for path, cause in part.failures.items()}}


def _from_sample(base: Model, path: PathLike) -> _Source:
    found = reviewed_cells(path)
    contents = found.scoring.contents
    hashes, answers = [], []
    for batch in batches(found.frames(base.manifest), base.batch):
        hashes += [pixel_hash(frame.crop) for _, frame in batch]
        answers.append(base.answer([cut_views(frame.crop, base.views, frame.head) for _, frame in batch]))
    whole, cells = found.scoring.figure.status == "reviewed", len(hashes)
    regions = set(found.scoring.assessed if whole else taxonomy.HEAD_AND_NECK)
    labels = list(found.labels.values())
    return _Source(
        labels,
        [contents.uid] * cells,
        [""] * cells,
        hashes,
        joined(answers),
        regions,
        whole,
        is_synthetic(contents),
        {},
    )


def _from_dataset(base: Model, path: PathLike) -> _Source:
    seen = survey(base, open_dataset(path))
    labels, patients, stains = (
        [getattr(item, key) for item in seen.dataset.items] for key in ("label", "patient", "stain")
    )
    regions = taxonomy.regions_taught(labels)
    return _Source(
        labels, patients, stains, seen.hashes, seen.answers, regions, True, seen.dataset.synthetic, seen.failures
    )


def _require_enough(names: list[str], with_normal: bool) -> None:
    sperm = Counter(name for name in names if name not in taxonomy.UNCOUNTED)
    first = taxonomy.NORMAL if with_normal or not sperm else sperm.most_common(1)[0][0]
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
    part = deal(truth, groups, [1.0] * folds, np.random.default_rng(0))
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
