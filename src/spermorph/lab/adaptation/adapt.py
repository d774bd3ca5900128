"""`adapt`: a laboratory's own model, from a base model's features and that laboratory's labels."""

import os
import shutil
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from spermorph import __version__, taxonomy
from spermorph.ensemble import linear
from spermorph.ensemble.classifiers import FeatureClassifier
from spermorph.ensemble.combination import Branch, Combination, Voter
from spermorph.ensemble.familiarity import fit_familiarity
from spermorph.errors import DataError
from spermorph.files import PathLike, atomic_folder, require_vacant, value_hash, write_arrays
from spermorph.inference.manifest import (
    FAMILIARITY,
    FORMAT,
    MANIFEST,
    Manifest,
    TrainingData,
    classifier_file,
    seal,
    verified_manifest,
)
from spermorph.inference.model import Model, load_model
from spermorph.lab.adaptation import outlook
from spermorph.lab.adaptation.final_stage import final_stage
from spermorph.lab.adaptation.held_out import Agreement, calls_before, cross_validate
from spermorph.lab.adaptation.training_cells import TrainingCells, read_training_cells
from spermorph.lab.review import trust

LEAST_CELLS = 5
"""Adapting needs at least this many normal cells, and as many others."""

_CLASSIFIER = "adapted"


class AdaptationScores(BaseModel):
    """How well a model agrees with a laboratory's labels, before and after it is adapted to them."""

    n: int
    grouped_by: Literal["sample", "cell"]
    regions: list[str] = Field(
        [], description="The regions that the calls cover. With all four, they find normal forms."
    )
    before: Agreement
    after: Agreement
    accuracy: float
    automatic: bool = Field(description="The new model is precise enough to give a figure.")
    withheld_because: str | None
    more_samples: int | None = Field(
        None,
        description="How many more fully reviewed samples of 200 cells an automatic figure is likely to take. "
        "It is 0 once there is one, and null if that cannot be told.",
    )
    next_step: str | None = Field(None, description="The same in words, while there is no automatic figure.")
    synthetic: bool
    in_base_network: int = Field(0, description="Cells that the base network was trained on. They flatter the scores.")
    unreadable: dict[str, str] = {}


def adapt(
    sources: PathLike | Iterable[PathLike], out: PathLike, model: PathLike | Model | None = None
) -> dict[str, Any]:
    """Fit a new classifier on a model's features, and write it as a model. Returns its held-out scores.

    From samples alone it also learns each region from the measurements, starting at the criteria. If their tails were
    reviewed, the model then finds normal forms.

    Args:
        sources: The folders of reviewed samples, or labelled crops in any form that `train` takes.
        out: The new model's folder. If it already holds this very adaptation, nothing is done.
        model: The base model. Without it, the bundled `screen`.
    """
    base, folder = load_model(model), Path(out)
    given = list(dict.fromkeys([sources] if isinstance(sources, str | os.PathLike) else sources))
    if not given:
        raise DataError("Give at least one reviewed sample, or a labelled folder.")
    done = verified_manifest(folder) if (folder / MANIFEST).exists() else None
    if not done:
        require_vacant(folder)
    cells = read_training_cells(base, given)
    _require_enough(cells.labels)
    fingerprint = _fingerprint(cells)
    if not done or (done.adapted_from, done.data.hash) != (base.manifest.identity, fingerprint):
        require_vacant(folder)
        done = _fit(base, cells, fingerprint, folder)
    return AdaptationScores(**done.scores, unreadable=cells.failures).model_dump()


def _fingerprint(cells: TrainingCells) -> str:
    """A hash of all that an adaptation learns from."""
    reviews = [
        [sample.changed_limits, [(str(cell.verdict), cell.quantities, cell.regions_in_full) for cell in sample.cells]]
        for sample in cells.measured
    ]
    return value_hash([cells.hashes, cells.labels, *reviews])


def _fit(base: Model, cells: TrainingCells, fingerprint: str, folder: Path) -> Manifest:
    member, classes = base.manifest.familiarity_member, taxonomy.ordered(cells.labels)
    graph, features = base.manifest.graphs[member], cells.answers.novelty_features
    truth = np.array([classes.index(name) for name in cells.labels], np.intp)
    classifier = FeatureClassifier(name=_CLASSIFIER, kind="linear", members=[member])
    held_out, frequency = cross_validate(classifier, cells, truth, np.arange(len(truth))), Counter(cells.labels)
    final = final_stage(cells, classes, held_out)
    branch = Branch(
        name="all",
        classes=list(range(len(classes))),
        shares=[frequency[name] / len(truth) for name in classes],
        voters=[Voter(name=_CLASSIFIER, temperature=held_out.temperature)],
    )
    synthetic = cells.synthetic or base.manifest.data.synthetic
    manifest = base.manifest.model_copy(
        update={
            "format": FORMAT,
            "spermorph": __version__,
            "name": folder.resolve().name,
            "classes": list(classes),
            "graphs": {member: graph},
            "classifiers": [classifier],
            "measuring": None,
            "combination_name": _CLASSIFIER,
            "combination": Combination(branches=[branch]),
            "assessed": cells.regions,
            "data": TrainingData(
                counts=frequency, synthetic=synthetic, credit=base.manifest.data.credit, hash=fingerprint
            ),
            "normal_counts": final.normal_counts,
            "adapted_from": base.manifest.identity,
            "region_model": final.region_model,
        }
    )
    fault = _why_no_figure(manifest)
    can_earn_a_figure = not trust.unfitness(manifest)
    more_samples = None
    if can_earn_a_figure:
        more_samples = outlook.more_samples(final.normal_counts.values(), manifest.has_rates_of_smears)
    scores = AdaptationScores(
        n=len(truth),
        grouped_by="sample" if held_out.by_sample else "cell",
        regions=list(final.region_model.regions) if final.region_model else cells.regions,
        before=final.agreement_of(calls_before(base, classifier, cells, classes, truth)),
        after=final.agreement_of(final.calls),
        accuracy=float(np.mean(held_out.logits.argmax(axis=1) == truth)),
        automatic=not fault,
        withheld_because=fault or None,
        more_samples=more_samples,
        next_step=outlook.next_step(more_samples, bool(final.normal_counts)) if fault and can_earn_a_figure else None,
        synthetic=cells.synthetic,
        in_base_network=0 if base.manifest.adapted_from else int(base.has_learned_from(cells.answers).sum()),
    )
    with atomic_folder(folder) as partial:
        for name in base.manifest.hashes:
            if name.startswith(graph.file):
                shutil.copyfile(base.folder / name, partial / name)
        write_arrays(partial / classifier_file(_CLASSIFIER), linear.fit(features.features, truth, len(classes)))
        write_arrays(
            partial / FAMILIARITY, fit_familiarity(features, truth, len(classes), held_out.groups, cells.stains)
        )
        seal(manifest.model_copy(update={"scores": scores.model_dump(exclude={"unreadable"})}), partial)
    return verified_manifest(folder)


def _why_no_figure(model: Manifest) -> str:
    """Say why the model could give an automatic figure on none of its stains, or give an empty text."""
    if fault := trust.unfitness(model):
        return f"it {fault}"
    if not model.normal_counts:
        return "no sample was reviewed in full, so its error rates are unknown"
    faults = [trust.imprecision(rates, model.has_rates_of_smears) for rates in model.normal_counts.values()]
    return faults[0] if all(faults) else ""


def _require_enough(labels: list[str]) -> None:
    sperm = Counter(name for name in labels if name not in taxonomy.UNCOUNTED)
    first = taxonomy.NORMAL if taxonomy.NORMAL in sperm or len(sperm) < 2 else sperm.most_common(1)[0][0]
    if min(sperm[first], sperm.total() - sperm[first]) < LEAST_CELLS:
        raise DataError(
            f"There are {sperm[first]} {first} cells and {sperm.total() - sperm[first]} others, and adapting needs "
            f"{LEAST_CELLS} of each at the very least. Review more cells."
        )
