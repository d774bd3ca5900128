"""A split's fit as a model folder."""

import shutil
import tempfile
from pathlib import Path

import numpy as np

from spermorph import __version__, taxonomy
from spermorph.data.folds import Split
from spermorph.ensemble.classifiers import FeatureClassifier
from spermorph.errors import ModelError, RunError
from spermorph.evaluation.metrics import headline, normal_counts_by_stain
from spermorph.evaluation.results import pooled
from spermorph.files import PathLike, as_path, atomic_folder, require_vacant, value_hash, write_arrays
from spermorph.imaging.heads import WHOLE_CELL_HEAD_LENGTHS
from spermorph.inference.manifest import FAMILIARITY, Graph, Manifest, TrainingData, classifier_file, seal
from spermorph.labels import softmax
from spermorph.recipes.members import Member
from spermorph.runs import Run
from spermorph.training.dispatch import cpu_threads
from spermorph.training.familiarity import familiarity_member
from spermorph.training.features import FeatureFitter
from spermorph.training.graphs import try_int8, write_graph
from spermorph.training.measured import copy_finder
from spermorph.training.networks import trained_network
from spermorph.training.pixels import cut_all, read_rows

_INT8_CHECK_IMAGES = 2000


def export(run: PathLike, out: PathLike, fold: str | int | None = None, stain: str | None = None) -> Path:
    """Write a run's fit as a model, and return its folder.

    Args:
        run: A finished run, whose data is still where it was.
        out: A new or empty folder.
        fold: The fold whose fit is written. Without it, the deployed one.
        stain: In a run with a student for each stain, the one to write. Without it, the student of all stains.
    """
    opened, out = Run.open(run), as_path(out, "output")
    if stain is not None:
        if stain not in opened.by_stain:
            raise RunError(
                f"{run} has no student for the stain {stain}. It has: {', '.join(opened.by_stain) or 'none'}."
            )
        opened = opened.by_stain[stain]
    split = opened.split(None if fold is None else str(fold))
    require_vacant(out)
    with tempfile.TemporaryDirectory() as views:
        cut_all(opened.dataset, opened.design.hashes, opened.wanted_views, Path(views))
        export_split(opened, split, out, Path(views))
    return out


def export_split(run: Run, split: Split, out: Path, views: Path) -> None:
    name, combination = run.deployed(split)
    classifiers, members = run.behind(combination)
    results = pooled(run)
    hashes = np.array(run.design.hashes)[results.rows]
    counts = run.tuner(split).counts.tolist()
    with atomic_folder(out) as folder:
        _write_classifiers(run, split, classifiers, folder)
        shutil.copyfile(run.finished(run.step(split, "familiarity")), folder / FAMILIARITY)
        manifest = Manifest(
            spermorph=__version__,
            name=run.recipe.name,
            classes=list(run.classes),
            unlabelled=run.dataset.several_labels.unlabelled if run.dataset.several_labels else None,
            measuring=copy_finder(run, folder) if run.recipe.measurements and classifiers else None,
            graphs={member.name: _graph(run, split, member, views, folder) for member in members},
            classifiers=classifiers,
            combination_name=name,
            combination=combination,
            familiarity_member=familiarity_member(run, split),
            review_below=run.recipe.review_below,
            assessed=_assessed(run, members),
            head_lengths=run.design.head_lengths,
            data=TrainingData(
                counts=dict(zip(run.classes, counts, strict=True)),
                synthetic=run.dataset.synthetic,
                credit=run.recipe.credit,
                hash=value_hash(run.design.hashes),
            ),
            scores=headline(results),
            normal_counts={}
            if run.scheme.several
            else normal_counts_by_stain(run.classes, results.truth, results.labels, results.stains, hashes),
        )
        seal(manifest, folder)


def _assessed(run: Run, members: list[Member]) -> list[str]:
    """A region counts only if the model both sees it and was taught its defects."""
    taught = taxonomy.regions_taught(run.classes)
    whole = any(view.kind == "whole" for member in members for view in member.settings.views)
    if not whole or run.design.head_lengths < WHOLE_CELL_HEAD_LENGTHS:
        taught.discard("tail")
    return [region for region in taxonomy.REGIONS if region in taught]


def _graph(run: Run, split: Split, member: Member, views: Path, folder: Path) -> Graph:
    network, path = trained_network(run, split, member), folder / f"{member.name}.onnx"
    rng = np.random.default_rng(0)
    rows = np.r_[rng.permutation(split.tune), rng.permutation(split.train)]
    rows = rows[~np.isin(rows, split.test)]
    write_graph(network, [read_rows(views, view, rows[:8]) for view in network.views], path)
    scheme, rows, answers = run.shown_to(member, rows)
    rows, answers = rows[:_INT8_CHECK_IMAGES], answers[:_INT8_CHECK_IMAGES]
    small = (
        run.recipe.int8
        and not run.recipe.fusion
        and len(rows) > 0
        and try_int8(
            path,
            [view.kind for view in network.views],
            [read_rows(views, view, rows) for view in network.views],
            scheme,
            answers,
        )
    )
    return Graph(
        file=path.name,
        views=list(network.views),
        backbone=member.settings.backbone,
        licence=network.each_tower()[0].licence,
        precision="int8" if small else "float32",
    )


def _write_classifiers(run: Run, split: Split, classifiers: list[FeatureClassifier], folder: Path) -> None:
    fitter, stored = FeatureFitter(run, split), run.ask(split)
    for classifier in classifiers:
        with cpu_threads(run):
            arrays = fitter.fit(classifier)
        refitted = classifier.logits(arrays, lambda member: fitter.features(member)[split.tune])
        if np.abs(softmax(refitted) - softmax(stored(classifier.name, split.tune))).mean() > 0.02:
            raise ModelError(f"{classifier.name} no longer fits as it did. Use the library versions that trained it.")
        write_arrays(folder / classifier_file(classifier.name), arrays)
