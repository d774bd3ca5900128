"""Scores of one set of results. Shares are fractions unless a name says percent."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from spermorph import taxonomy, who
from spermorph.evaluation.agreement import kappa_of_table
from spermorph.evaluation.results import Results
from spermorph.evaluation.statistics import exact_interval, percentile_interval, resampled_sums
from spermorph.inference.manifest import NormalCounts
from spermorph.labels import Floats, Indices

CALIBRATION_BINS = 10
LABEL_DOUBT = 0.05
SURE = 0.9


def confusion(truth: Indices, labels: Indices, classes: int) -> Indices:
    """Rows are true classes."""
    return np.bincount(truth * classes + labels, minlength=classes**2).reshape(classes, classes)


def matrix_of(results: Results) -> Indices:
    """For results with one class a cell."""
    return confusion(results.truth, results.labels, len(results.classes))


def f1_counts(results: Results) -> Floats:
    """(images, 2 * classes): what each image adds to each class's F1, to its numerator and then to its denominator."""
    return np.hstack([2.0 * (results.has & results.called), 1.0 * results.has + results.called])


def macro_f1_of(sums: Floats) -> Any:
    """From sums of `f1_counts` in the last axis, over the classes that occur as a truth or a label."""
    found, sizes = np.split(sums, 2, axis=-1)
    occurs = sizes > 1e-9
    return (found / np.where(occurs, sizes, 1)).sum(axis=-1) / np.maximum(occurs.sum(axis=-1), 1)


def macro_f1(results: Results) -> float:
    return float(macro_f1_of(f1_counts(results).sum(axis=0)))


def baseline(results: Results) -> float:
    """The accuracy of always giving the commonest true answer, which no method that ignores the image can beat."""
    return float(np.unique(results.truth, axis=0, return_counts=True)[1].max() / len(results.truth))


def brief(results: Results) -> dict[str, Any]:
    return {"n": len(results.truth), "accuracy": float(results.right.mean()), "baseline": baseline(results)}


def _balanced_accuracy(matrix: Indices) -> float:
    counts = matrix.sum(axis=1)
    return float(np.mean(matrix.diagonal()[counts > 0] / counts[counts > 0]))


def _matthews(matrix: Indices) -> float:
    """Gorodkin's form for any number of classes. It is 0 where all truths or all labels are one class."""
    n, true, called = float(matrix.sum()), matrix.sum(axis=1).astype(float), matrix.sum(axis=0).astype(float)
    spread = (n**2 - true @ true) * (n**2 - called @ called)
    return float((matrix.trace() * n - true @ called) / np.sqrt(spread)) if spread else 0.0


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else None


def headline(results: Results, calibrated: bool = True) -> dict[str, Any]:
    """With several labels, `labels` has each one's headline, and a score of one class a cell is their mean.

    Results that are not `calibrated` have no probabilities of their own, and so no calibration error.
    """
    right, questions = results.right, results.questions()
    matrices = [matrix_of(question) for question in questions]
    drawn = resampled_sums(np.c_[right, np.ones(len(right)), f1_counts(results)], results.groups)
    low, high = percentile_interval(drawn[:, 0] / drawn[:, 1])
    # The bootstrap allows for patients but collapses when there is no mistake; the exact interval does the reverse.
    exact = exact_interval(int(right.sum()), len(right))
    return brief(results) | {
        "accuracy_interval": [min(low, exact[0]), max(high, exact[1])],
        "macro_f1": macro_f1(results),
        "macro_f1_interval": percentile_interval(macro_f1_of(drawn[:, 2:])),
        "balanced_accuracy": _mean(map(_balanced_accuracy, matrices)),
        "mcc": _mean(map(_matthews, matrices)),
        "kappa": _mean(map(kappa_of_table, matrices)),
        "calibration_error": _mean(map(calibration_error, questions)) if calibrated else None,
        "labels": {name: headline(of, calibrated) for name, of in results.by_label().items()},
        "grouped_by": results.unit,
        "protocol": results.protocol,
        "synthetic": results.dataset.synthetic,
    }


def fold_spread(results: Results) -> dict[str, Any]:
    scores = results.by_fold()
    deviation = float(np.std(list(scores.values()), ddof=1)) if len(scores) > 1 else None
    return {"accuracy": scores, "mean": float(np.mean(list(scores.values()))), "deviation": deviation}


def per_class(results: Results) -> dict[str, dict[str, Any]]:
    from sklearn.metrics import average_precision_score, roc_auc_score

    scores = {}
    for name, has, given, shares in zip(
        results.classes, results.has.T, results.called.T, results.probabilities.T, strict=True
    ):
        right, count, called = int(np.sum(has & given)), int(has.sum()), int(given.sum())
        ranked = 0 < count < len(has)
        scores[name] = {
            "count": count,
            "predicted": called,
            "precision": right / called if called else None,
            "recall": right / count if count else None,
            "f1": 2 * right / (count + called) if count + called else None,
            "auc": float(roc_auc_score(has, shares)) if ranked else None,
            "average_precision": float(average_precision_score(has, shares)) if ranked else None,
        }
    return scores


def rare_classes(results: Results) -> list[int]:
    counts = results.has.sum(axis=0)
    return [index for index, count in enumerate(counts) if 0 < count < taxonomy.RARE_SHARE * len(results.truth)]


def reliability(results: Results) -> tuple[Floats, Floats, Floats]:
    """For each occupied bin of confidence: its cells, their mean confidence and their accuracy."""
    bins = np.minimum((results.confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    cells, confident, right = (np.bincount(bins, weights) for weights in (None, results.confidence, results.right))
    used = cells > 0
    return cells[used].astype(float), confident[used] / cells[used], right[used] / cells[used]


def calibration_error(results: Results) -> float:
    cells, confidence, accuracy = reliability(results)
    return float(np.average(np.abs(confidence - accuracy), weights=cells))


def accuracy_after_review(results: Results) -> Floats:
    """Entry k is the accuracy if a faultless reviewer corrects the k least confident cells."""
    wrong = ~results.right[np.argsort(results.confidence, kind="stable")]
    return np.asarray(1 - (wrong.sum() - np.r_[0, np.cumsum(wrong)]) / len(wrong))


def _counted(classes: tuple[str, ...]) -> Any:
    return np.array([name not in taxonomy.UNCOUNTED for name in classes])


def normal_counts(classes: tuple[str, ...], truth: Indices, labels: Indices) -> NormalCounts:
    """Of the cells that are sperm and are counted as such."""
    counted, normal = _counted(classes), np.array(classes) == taxonomy.NORMAL
    sperm = counted[truth] & counted[labels]
    truly, called = normal[truth[sperm]], normal[labels[sperm]]
    return NormalCounts(
        normal=int(truly.sum()),
        normal_called_normal=int((truly & called).sum()),
        abnormal=int((~truly).sum()),
        abnormal_called_normal=int((~truly & called).sum()),
    )


def normal_counts_by_stain(
    classes: tuple[str, ...], truth: Indices, labels: Indices, stains: Any, hashes: Any
) -> dict[str, NormalCounts]:
    """Equal pixels count once: a copy would make the error rates look better known than they are."""
    first = np.unique(hashes, return_index=True)[1]
    truth, labels, stains = truth[first], labels[first], stains[first]
    return {
        name: normal_counts(classes, truth[stains == name], labels[stains == name])
        for name in np.unique(stains).tolist()
    }


def percent_normal(results: Results) -> dict[str, float] | None:
    """What counting the labels gives, here and in a sample that is truly 4% normal."""
    counts = normal_counts(results.classes, results.truth, results.labels)
    if not counts.normal or not counts.abnormal:
        return None
    normal, counted = results.classes.index(taxonomy.NORMAL), _counted(results.classes)
    true, read = (100 * np.sum(of == normal) / counted[of].sum() for of in (results.truth, results.labels))
    sensitivity, false_normal = counts.sensitivity, counts.false_normal
    return {
        "true": float(true),
        "predicted": float(read),
        "error": float(read - true),
        "sensitivity": sensitivity,
        "specificity": 1 - false_normal,
        "true_4_reads_as": 100 * (who.REFERENCE_SHARE * sensitivity + (1 - who.REFERENCE_SHARE) * false_normal),
    }


def confident_mistakes(results: Results) -> Indices:
    wrong = np.flatnonzero(~results.right)
    return wrong[np.argsort(-results.confidence[wrong], kind="stable")]


def likely_label_errors(results: Results) -> Indices:
    """Mistakes where the model, which never saw the image, is sure of its answer and all but rules out the label."""
    wrong = confident_mistakes(results)
    of_truth = results.scheme.confidence(results.probabilities[wrong], results.truth[wrong])
    return np.asarray(wrong[(of_truth < LABEL_DOUBT) & (results.confidence[wrong] > SURE)])
