"""Scores of one set of results. Shares are fractions unless a name says percent."""

from typing import Any

import numpy as np

from spermorph import taxonomy, who
from spermorph.ensemble.calibration import Floats, Indices
from spermorph.evaluation.results import Results
from spermorph.evaluation.statistics import exact_interval, percentile_interval, resampled_counts
from spermorph.inference.manifest import NormalCounts

CALIBRATION_BINS = 10
LABEL_DOUBT = 0.05


def confusion(truth: Indices, labels: Indices, classes: int) -> Indices:
    """Rows are true classes."""
    return np.bincount(truth * classes + labels, minlength=classes**2).reshape(classes, classes)


def macro_f1(matrices: Any) -> Any:
    """Over the classes that occur as a truth or a label. The last two axes are a confusion matrix."""
    sizes = matrices.sum(axis=-1) + matrices.sum(axis=-2)
    scores = 2 * np.diagonal(matrices, axis1=-2, axis2=-1) / np.maximum(sizes, 1)
    return scores.sum(axis=-1) / np.count_nonzero(sizes, axis=-1)


def matrix_of(results: Results) -> Indices:
    return confusion(results.truth, results.labels, len(results.classes))


def headline(results: Results) -> dict[str, Any]:
    classes, n, right = len(results.classes), len(results.truth), int(results.right.sum())
    drawn = resampled_counts(results.truth * classes + results.labels, results.groups, classes**2)
    drawn = drawn.reshape(-1, classes, classes)
    low, high = percentile_interval(np.trace(drawn, axis1=1, axis2=2) / drawn.sum(axis=(1, 2)))
    # The bootstrap allows for patients but collapses when there is no mistake; the exact interval does the reverse.
    exact = exact_interval(right, n)
    return {
        "n": n,
        "accuracy": right / n,
        "accuracy_interval": [min(low, exact[0]), max(high, exact[1])],
        "macro_f1": float(macro_f1(matrix_of(results))),
        "macro_f1_interval": percentile_interval(macro_f1(drawn)),
        "calibration_error": calibration_error(results),
        "grouped_by": results.unit,
        "protocol": results.protocol,
        "synthetic": results.dataset.synthetic,
    }


def fold_spread(results: Results) -> dict[str, Any]:
    scores = results.by_fold()
    deviation = float(np.std(list(scores.values()), ddof=1)) if len(scores) > 1 else None
    return {"accuracy": scores, "mean": float(np.mean(list(scores.values()))), "deviation": deviation}


def per_class(results: Results) -> dict[str, dict[str, Any]]:
    from sklearn.metrics import roc_auc_score

    matrix, scores = matrix_of(results), {}
    for index, name in enumerate(results.classes):
        right, count, called = int(matrix[index, index]), int(matrix[index].sum()), int(matrix[:, index].sum())
        ranked = 0 < count < len(results.truth)
        scores[name] = {
            "count": count,
            "predicted": called,
            "precision": right / called if called else None,
            "recall": right / count if count else None,
            "f1": 2 * right / (count + called) if count + called else None,
            "auc": float(roc_auc_score(results.truth == index, results.probabilities[:, index])) if ranked else None,
        }
    return scores


def rare_classes(results: Results) -> list[int]:
    counts = np.bincount(results.truth)
    return [index for index, count in enumerate(counts) if 0 < count < taxonomy.RARE_SHARE * counts.sum()]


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
    doubted = results.probabilities[wrong, results.truth[wrong]] < LABEL_DOUBT
    return np.asarray(wrong[doubted & (results.confidence[wrong] > 0.9)])
