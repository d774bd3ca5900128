import numpy as np
import pytest
import torch
from sklearn.ensemble import RandomForestClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

from spermorph.ensemble import forest, linear, svm
from spermorph.ensemble.calibration import fit_temperature
from spermorph.ensemble.classifiers import FeatureClassifier
from spermorph.training.features import Attention

RNG = np.random.default_rng(0)
LABELS = RNG.integers(0, 4, 300)
FEATURES = (RNG.normal(size=(4, 12))[LABELS] + 1.5 * RNG.normal(size=(300, 12))).astype(np.float32)
TRAIN, TEST = FEATURES[:200], FEATURES[200:]


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid"])
def test_the_svm_is_scikit_learns_one_against_the_rest(kernel, monkeypatch):
    monkeypatch.setattr(svm, "_BLOCK", 64)
    gamma = 1.0 if kernel == "linear" else 0.02
    arrays = svm.solve(svm.kernel_matrix(TRAIN, TRAIN, kernel, gamma), TRAIN, LABELS[:200], 4, 1.0, gamma)
    theirs = OneVsRestClassifier(SVC(kernel=kernel, gamma=gamma)).fit(TRAIN, LABELS[:200])
    assert svm.decision(arrays, TEST, kernel) == pytest.approx(theirs.decision_function(TEST), abs=0.02)


def test_the_stored_forest_is_scikit_learns_with_room_for_an_absent_class():
    theirs = RandomForestClassifier(20, random_state=0).fit(TRAIN, LABELS[:200] + 1)
    ours = forest.probabilities(forest.stored(theirs, 5), TEST)
    assert ours[:, 1:] == pytest.approx(theirs.predict_proba(TEST)) and not ours[:, 0].any()


def test_the_stored_attention_classifier_is_pytorchs():
    layers = Attention(12, 4)
    arrays = {name: value.numpy() for name, value in layers.state_dict().items()} | {"mean": 0, "spread": 1}
    ours = FeatureClassifier(name="a", kind="attention", members=["m"]).logits(arrays, lambda _: TEST)
    assert ours == pytest.approx(layers(torch.from_numpy(TEST)).detach().numpy(), abs=1e-5)


@pytest.mark.parametrize("present", [[1, 3], [0, 1, 3]])
def test_the_linear_classifier_gives_only_classes_that_it_saw(present):
    seen = np.isin(LABELS, present)
    arrays = linear.fit(FEATURES[seen], LABELS[seen], 4)
    labels = FeatureClassifier(name="l", kind="linear", members=["m"]).logits(arrays, lambda _: FEATURES).argmax(axis=1)
    assert set(labels) == set(present) and np.mean(labels[seen] == LABELS[seen]) > 0.8


def test_temperature_undoes_overconfidence():
    rng = np.random.default_rng(1)
    logits = 2 * rng.normal(size=(4000, 3))
    assert fit_temperature(3 * logits, (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)) == pytest.approx(
        3, rel=0.08
    )
