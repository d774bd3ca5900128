from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom
from simulation import REVIEW_HABITS, automatic_trials

from spermorph import who
from spermorph.evaluation.statistics import exact_interval
from spermorph.inference.manifest import NormalCounts
from spermorph.lab import sampling
from spermorph.lab.review import estimates, trust
from spermorph.lab.review.estimates import Calls, Reviews


def rates(normal, found, abnormal, false):
    return NormalCounts(normal=normal, normal_called_normal=found, abnormal=abnormal, abnormal_called_normal=false)


@pytest.mark.parametrize(("normal", "cells", "interval"), [(8, 200, [1.7, 7.7]), (16, 400, [2.3, 6.4])])
def test_exact_intervals(normal, cells, interval):
    assert [round(100 * bound, 1) for bound in exact_interval(normal, cells)] == interval


def test_halves_round_to_even():
    assert [who.whole_percent(Fraction(normal, 200)) for normal in (7, 9, 29, 57, 109)] == [4, 4, 14, 28, 54]


def test_the_worked_example():
    pair = who.replicates((42, 36), (200, 200))
    assert (pair.percent, pair.difference, pair.acceptable, pair.agree) == ((21, 18), 3, 7.77, True)
    assert who.whole_percent(Fraction(78, 400)) == 20
    defects = np.repeat(list(who.UNNAMED_DEFECTS), [140 + 122, 102 + 108, 30 + 22, 44 + 36]).tolist()
    assert who.indices([defects[cell::322] for cell in range(322)] + [[]] * 78) == who.Indices(1.88, 1.63, 1.51)


def test_two_defects_in_one_region_count_once_in_tzi():
    assert who.indices([["TaperedHead", "VacuolatedHead", "ShortTail"], []]) == who.Indices(2, 3, 1.5)


def test_mai_leaves_out_cytoplasm_and_sdi_counts_midpiece_and_tail_once():
    defects = ["TaperedHead", "VacuolatedHead", "ThickNeck", "TwistedNeck", "ShortTail", "CurlyTail", "ExcessCytoplasm"]
    assert who.indices([defects, []]) == who.Indices(tzi=4, mai=6, sdi=2.5)


@pytest.mark.parametrize("share", [0.01, 0.02, 0.04, 0.15])
def test_replicates_raise_a_false_alarm_about_one_time_in_twenty(share):
    chances = binom.pmf(np.arange(70), 200, share)
    alarms = [[not who.replicates((a, b), (200, 200)).agree for a in range(70)] for b in range(70)]
    assert 0.03 < chances @ np.array(alarms) @ chances < 0.06


def test_replicates_are_compared_before_they_are_rounded():
    assert who.replicates((1, 3), (200, 200)).agree
    assert not who.replicates((4, 24), (200, 200)).agree


def test_a_count_of_13_percent_is_corrected_to_4():
    found = estimates.corrected(Calls(Reviews(unreviewed=1324), Reviews(unreviewed=8676)), rates(1000, 910, 1000, 100))
    assert found.share == pytest.approx(0.04) and 0.01 < found.low < 0.03 and 0.05 < found.high < 0.07


@pytest.mark.parametrize(
    ("counts", "precise"),
    [((12, 0, 288, 0), False), ((10, 10, 30, 0), False), ((30, 27, 270, 30), False), ((30, 27, 370, 4), True)],
)
def test_only_well_measured_error_rates_give_an_automatic_figure(counts, precise):
    assert (not trust.imprecision(rates(*counts))) == precise


@given(st.integers(0, 50), st.integers(1, 200))
def test_with_equal_weights_the_interval_is_the_exact_one(normal, others):
    cells = np.arange(normal + others)
    found = estimates.weighted(cells < normal, cells >= 0, np.full(len(cells), 3.0))
    assert (found.low, found.high) == pytest.approx(exact_interval(normal, normal + others))


@given(st.integers(0, 600), st.integers(20, 300), st.integers(0, 99))
def test_a_draw_stands_for_every_cell_and_grows_by_adding(cells, size, seed):
    scores, keys = np.random.default_rng(seed).random((2, cells))
    weights, larger = (sampling.draw(sampling.stratify(scores), keys, wanted) for wanted in (size, size + 50))
    assert weights.sum() == pytest.approx(cells) and (larger[weights > 0] > 0).all()
    assert np.count_nonzero(weights) == pytest.approx(min(size, cells), abs=5)


def test_with_every_cell_reviewed_the_models_estimate_is_the_plain_count():
    found = estimates.corrected(Calls(Reviews(7, 5), Reviews(1, 187)), rates(200, 180, 2000, 50))
    assert (found.share, found.low, found.high) == pytest.approx((0.04, *exact_interval(8, 200)), abs=0.002)


def test_each_overturned_call_moves_the_estimate():
    def share(overturned, missed):
        calls = Calls(Reviews(0, overturned, 50 - overturned), Reviews(missed, 0, 150 - missed))
        return estimates.corrected(calls, rates(200, 180, 2000, 50)).share

    lowered = -200 * np.diff([share(overturned, 0) for overturned in range(12)])
    raised = 200 * np.diff([share(0, missed) for missed in range(12)])
    assert all(0.4 < cells <= 1 for cells in (*lowered, *raised)) and min(lowered[-1], raised[-1]) > 0.9


@pytest.mark.parametrize("habit", REVIEW_HABITS)
def test_the_automatic_interval_holds_however_the_reviewer_picks_cells(habit):
    share = 0.04
    found = automatic_trials(share, habit, trials=300)
    assert np.mean([one.low <= share <= one.high for one in found]) >= 0.94
    assert np.mean([one.share for one in found]) == pytest.approx(share, abs=0.01)


def random_checks(share, direction):
    """Of smears in which a fifth of what was found is debris."""
    rng, found = np.random.default_rng(0), []
    for _ in range(400):
        sperm = rng.random(400) < 0.8
        normal = sperm & (rng.random(400) < share)
        weights = sampling.draw(sampling.stratify(direction * normal + rng.normal(size=400)), rng.random(400), 120)
        found.append(estimates.weighted(*(of[weights > 0] for of in (normal, sperm, weights))))
    return found


def test_a_good_model_narrows_a_random_check():
    good, useless = (np.mean([one.high - one.low for one in random_checks(0.3, direction)]) for direction in (3, 0))
    assert good < 0.8 * useless


@pytest.mark.parametrize("direction", [2, 0, -2])
@pytest.mark.parametrize("share", [0.04, 0.3])
def test_a_random_check_holds_even_if_the_model_ranks_backwards(share, direction):
    found = random_checks(share, direction)
    assert np.mean([one.low <= share <= one.high for one in found]) >= 0.94
    assert np.mean([one.share for one in found]) == pytest.approx(share, abs=0.006)
