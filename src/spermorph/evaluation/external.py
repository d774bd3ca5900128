"""A model's results on labelled images that need not share its classes."""

from dataclasses import dataclass

import numpy as np

from spermorph import taxonomy
from spermorph.data.dataset import Dataset
from spermorph.data.spelling import plain
from spermorph.ensemble.combination import Decision
from spermorph.errors import DataError
from spermorph.labels import NONE, Floats, Indices, LabelScheme, OneClass, SeveralLabels, parts_of


@dataclass(frozen=True)
class CommonScheme:
    """The scheme in which a model and a dataset are compared.

    Attributes:
        of_model: (the model's classes, the scheme's), with 1 where the first counts as the second.
        of_data: Maps each of the data's classes to its name in the scheme. Those that it lacks are not scored.
        notes: What a reader must know of the translation.
    """

    scheme: LabelScheme
    of_model: Floats
    of_data: dict[str, str]
    notes: list[str]

    def truth(self, dataset: Dataset) -> Indices:
        named = [[self.of_data.get(part) for part in parts_of(item.label)] for item in dataset.items]
        return self.scheme.choose(np.array([[name in names for name in self.scheme.classes] for names in named], float))

    def answers(self, model: LabelScheme, decision: Decision) -> tuple[Indices, Floats]:
        return self.scheme.choose(
            model.indicators(decision.labels) @ self.of_model
        ), decision.probabilities @ self.of_model


def common_scheme(model: LabelScheme, dataset: Dataset) -> CommonScheme:
    if isinstance(model, SeveralLabels):
        return _common_labels(model, dataset)
    if dataset.scheme.several:
        raise DataError(
            "The data has several labels a cell, and the model gives one class a cell, so it could never be right "
            "about some. Train on such data, or give each cell one class."
        )
    return _common_classes(model.classes, dataset.classes)


def _common_classes(model: tuple[str, ...], data: tuple[str, ...]) -> CommonScheme:
    unknown = [name for name in data if name not in model]
    coarse = bool(unknown) and (taxonomy.ABNORMAL in model or taxonomy.ABNORMAL in unknown)

    def common(name: str) -> str:
        return taxonomy.ABNORMAL if coarse and name in taxonomy.REGION_OF else name

    if not set(map(common, model)) & set(map(common, data)):
        raise _nothing_in_common(model, data)
    scheme = OneClass(taxonomy.ordered(map(common, [*model, *data])))
    merged = len(set(map(common, model))) < len(model) or not set(data) <= set(scheme.classes)
    notes = ["The model and the data name defects differently, so all defects count as Abnormal."] if merged else []
    return CommonScheme(
        scheme, scheme.indicators(scheme.encode(map(common, model))), {n: common(n) for n in data}, notes
    )


def _common_labels(model: SeveralLabels, dataset: Dataset) -> CommonScheme:
    """Where labels are written out, one that never occurs is absent. A column that is missing says nothing."""
    spelling = {plain(taxonomy.canonical(name)): name for name in model.classes}
    known = {name: spelling[key] for name in dataset.classes if (key := plain(taxonomy.canonical(name))) in spelling}
    if not known:
        raise _nothing_in_common(model.classes, dataset.classes)
    if taxonomy.ABNORMAL in dataset.classes and taxonomy.ABNORMAL not in known:
        raise DataError("The data calls cells Abnormal without naming their defects, which the model's labels need.")
    has_columns = dataset.several_labels is not None and dataset.several_labels.unlabelled == NONE
    scored = tuple(name for name in model.classes if name in known.values() or not has_columns)
    left_out = [name for name in dataset.classes if name not in known and name not in (taxonomy.NORMAL, NONE)]
    left_out += [name for name in model.classes if name not in scored]
    notes = [f"Only the model or only the data has these labels, so they are not scored: {', '.join(left_out)}."]
    of_model = np.array([[ours == theirs for theirs in scored] for ours in model.classes], float)
    return CommonScheme(SeveralLabels(scored, model.unlabelled), of_model, known, notes * bool(left_out))


def _nothing_in_common(model: tuple[str, ...], data: tuple[str, ...]) -> DataError:
    return DataError(
        f"The data's classes ({', '.join(data)}) are none of the model's ({', '.join(model)}). Rename them."
    )
