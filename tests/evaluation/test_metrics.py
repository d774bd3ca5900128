from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import f1_score, precision_recall_fscore_support

from spermorph.data.dataset import Dataset
from spermorph.data.items import Item
from spermorph.evaluation import metrics, statistics
from spermorph.evaluation.results import Results
from spermorph.labels import OneClass

CLASSES = ("Normal", "Abnormal", "NotSperm")


def results(truth, labels, groups=None):
    truth, labels, rows = np.array(truth), np.array(labels), np.arange(len(truth))
    dataset = Dataset(Path(), tuple(Item("", CLASSES[index]) for index in truth))
    groups = rows if groups is None else np.array(groups)
    return Results(
        dataset,
        OneClass(CLASSES),
        rows,
        truth,
        labels,
        0.1 + 0.7 * np.eye(3)[labels],
        rows.astype(str),
        groups,
        rows,
        "nested",
    )


def test_scores_are_scikit_learns():
    truth, labels = np.random.default_rng(0).integers(0, 3, (2, 200))
    found = results(truth, labels)
    ours = [[of[key] for of in metrics.per_class(found).values()] for key in ("precision", "recall", "f1", "count")]
    assert np.array(ours) == pytest.approx(np.array(precision_recall_fscore_support(truth, labels)))
    assert metrics.headline(found)["macro_f1"] == pytest.approx(f1_score(truth, labels, average="macro"))
    assert metrics.calibration_error(found) == pytest.approx(0.8 - np.mean(truth == labels))


def test_a_model_that_is_nine_tenths_right_reads_4_percent_as_13():
    found = results([0] * 100 + [1] * 100 + [2] * 50, [0] * 91 + [1] * 9 + [0] * 10 + [1] * 90 + [2] * 50)
    assert metrics.percent_normal(found)["true_4_reads_as"] == pytest.approx(13.24)


def test_the_interval_widens_when_mistakes_come_by_patient():
    truth, labels = [0] * 200, [0] * 160 + [1] * 40
    by_image, by_patient = (
        metrics.headline(results(truth, labels, g))["accuracy_interval"] for g in (None, np.arange(200) // 20)
    )
    assert np.ptp(by_patient) > 3 * np.ptp(by_image)


def test_paired_tests():
    first, second = [0.9, 0.92, 0.88, 0.91], [0.89, 0.9, 0.88, 0.87]
    assert statistics.paired_t(first, second) == pytest.approx(stats.ttest_rel(first, second).pvalue)
    assert statistics.holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])
