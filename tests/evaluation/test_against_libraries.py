"""The scores and tests beside scikit-learn's and SciPy's, on the same data."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as sk
from sklearn.dummy import DummyClassifier

from spermorph.data.dataset import Dataset
from spermorph.data.items import Item
from spermorph.evaluation import metrics
from spermorph.evaluation.paired import paired_tests
from spermorph.evaluation.results import Results
from spermorph.labels import OneClass, SeveralLabels

ONE, SEVERAL = OneClass(tuple("abcd")), SeveralLabels(tuple("abcd"))
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def drawn(scheme, cells, seed, folds=1):
    """The truth is the same for every seed, and unbalanced."""
    truth = scheme.choose(scheme.probabilities(np.random.default_rng(0).normal([0.5, 0, -0.5, -1], 1, (cells, 4))))
    noise = np.random.default_rng(seed).normal(size=(cells, 4))
    probabilities, rows = scheme.probabilities(2 * scheme.indicators(truth) - 1 + noise), np.arange(cells)
    dataset = Dataset(Path(), (Item("", ""),) * cells)
    fold_of = (rows % folds).astype(str)
    return Results(dataset, scheme, rows, truth, scheme.choose(probabilities), probabilities, fold_of, rows, rows, "")


@pytest.mark.parametrize("cells", [7, 300])
def test_the_scores_of_one_class_a_cell(cells):
    found = drawn(ONE, cells, 1)
    ours, pair = metrics.headline(found), (found.truth, found.labels)
    assert ours["balanced_accuracy"] == pytest.approx(sk.balanced_accuracy_score(*pair))
    assert ours["mcc"] == pytest.approx(sk.matthews_corrcoef(*pair))
    assert ours["kappa"] == pytest.approx(sk.cohen_kappa_score(*pair))
    assert ours["baseline"] == pytest.approx(DummyClassifier().fit(*pair[::-1]).score(*pair[::-1]))


def test_the_scores_of_several_labels():
    found = drawn(SEVERAL, 300, 1)
    ours, classes = metrics.headline(found), metrics.per_class(found)
    assert ours["accuracy"] == pytest.approx(sk.accuracy_score(found.truth, found.labels))
    assert ours["macro_f1"] == pytest.approx(sk.f1_score(found.truth, found.labels, average="macro"))
    for name, truth, labels, shares in zip("abcd", found.truth.T, found.labels.T, found.probabilities.T, strict=True):
        assert ours["labels"][name]["accuracy"] == pytest.approx(sk.accuracy_score(truth, labels))
        assert ours["labels"][name]["mcc"] == pytest.approx(sk.matthews_corrcoef(truth, labels))
        assert classes[name]["average_precision"] == pytest.approx(sk.average_precision_score(truth, shares))
        assert classes[name]["auc"] == pytest.approx(sk.roc_auc_score(truth, shares))
    expected = sum(
        sk.log_loss(truth, shares, normalize=False)
        for truth, shares in zip(found.truth.T, found.probabilities.T, strict=True)
    )
    assert SEVERAL.log_loss(found.probabilities, found.truth) == pytest.approx(expected)


def test_mcnemar_is_a_binomial_test_of_the_disagreements():
    first, second = drawn(ONE, 200, 1), drawn(ONE, 200, 2)
    (pair,) = paired_tests({"a": [first], "b": [second]})
    expected = stats.binomtest(np.sum(first.right & ~second.right), np.sum(first.right != second.right)).pvalue
    assert pair["p"] is None and pair["p_mcnemar"] == pytest.approx(expected) and expected < 1


@pytest.mark.parametrize(("cells", "tolerance"), [(8, 1e-9), (60, 0.06)])
def test_the_test_of_macro_f1_is_a_permutation_test(cells, tolerance):
    first, second = drawn(ONE, cells, 1), drawn(ONE, cells, 3)
    second = replace(second, labels=np.r_[(second.truth[:3] + 1) % 4, second.labels[3:]])

    def gap(ours, theirs):
        return abs(sk.f1_score(first.truth, ours, average="macro") - sk.f1_score(first.truth, theirs, average="macro"))

    options = {"permutation_type": "samples", "alternative": "greater", "n_resamples": 499, "rng": 0}
    expected = stats.permutation_test((first.labels, second.labels), gap, **options)
    (pair,) = paired_tests({"a": [first], "b": [second]})
    assert abs(pair["macro_f1_difference"]) == pytest.approx(expected.statistic)
    assert pair["p_macro_f1"] == pytest.approx(expected.pvalue, abs=tolerance) and expected.pvalue < 1


def test_seeds_are_tested_as_their_mean_and_equal_methods_do_not_differ():
    ours, theirs = ([drawn(ONE, 200, seed, folds=5) for seed in seeds] for seeds in ((1, 2), (3, 4, 5)))
    means = [np.mean([list(one.by_fold().values()) for one in seeds], axis=0) for seeds in (ours, theirs)]
    differing, same, _ = paired_tests({"a": ours, "b": theirs, "again": ours})
    assert differing["p"] == pytest.approx(stats.ttest_rel(*means).pvalue) and differing["p_mcnemar"] is None
    assert (same["p"], same["p_macro_f1"], same["difference"]) == (1, 1, 0)
