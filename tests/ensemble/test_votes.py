from collections import Counter
from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spermorph.ensemble.combination import Branch, Combination, Voter, decide
from spermorph.ensemble.votes import ranked_vote
from spermorph.labels import numbered


def literal(ballots, reference):
    """Equations 5 to 11, one cell at a time."""
    count = Counter(first for first, _ in ballots)
    for deciding in (1, 2):
        leaders = [label for label in count if count[label] == max(count.values())]
        if len(leaders) == 1:
            return leaders[0], deciding
        count.update(second for _, second in ballots)
    return ballots[reference][0], 3


def opinions(patterns, classes=5):
    ballots = np.array(patterns).transpose(1, 0, 2)
    return 0.05 + 0.5 * np.eye(classes)[ballots[..., 0]] + 0.25 * np.eye(classes)[ballots[..., 1]]


@pytest.mark.parametrize("reference", range(4))
def test_every_pattern_of_four_voters_over_five_classes(reference):
    patterns = list(product(permutations(range(5), 2), repeat=4))
    labels, rounds = ranked_vote(opinions(patterns), reference)
    assert len(patterns) == 160_000
    assert list(zip(labels.tolist(), rounds.tolist(), strict=True)) == [literal(p, reference) for p in patterns]


def test_second_votes_can_elect_a_class_with_no_first_vote():
    assert [found.tolist() for found in ranked_vote(opinions([[(0, 2), (0, 2), (1, 2), (1, 2)]]), 0)] == [[2], [2]]


@given(st.integers(0, 10**6), st.integers(1, 6), st.integers(2, 18))
def test_the_order_of_the_voters_does_not_matter(seed, voters, classes):
    rng = np.random.default_rng(seed)
    drawn, order = rng.random((voters, 20, classes)), rng.permutation(voters)
    assert np.array_equal(ranked_vote(drawn, order[0]), ranked_vote(drawn[order], 0))


@pytest.mark.parametrize(
    ("routing", "labels", "asked"),
    [
        ("hard", [0, 0], {"a": [0, 1]}),
        ("unsure", [0, 2], {"a": [0, 1], "b": [1]}),
        ("soft", [0, 2], {"a": [0, 1], "b": [0, 1]}),
    ],
)
def test_routing_asks_only_the_branches_that_a_cell_needs(routing, labels, asked):
    said = {"split": [[0.99, 0.01], [0.55, 0.45]], "a": [[0.9, 0.1], [0.6, 0.4]], "b": [[0.5, 0.5], [0.99, 0.01]]}
    heard = {}

    def ask(name, rows):
        heard[name] = rows.tolist()
        return np.log(said[name])[rows]

    branches = [
        Branch(name=n, classes=c, shares=[0.5, 0.5], voters=[Voter(name=n)]) for n, c in (("a", [0, 1]), ("b", [2, 3]))
    ]
    combination = Combination(branches=branches, splitter=Voter(name="split"), vote="ranked", routing=routing)
    decision = decide(combination, numbered(4), ask, np.arange(2))
    assert decision.labels.tolist() == labels and heard == {"split": [0, 1]} | asked
    assert decision.probabilities.sum(axis=1) == pytest.approx(1)


def test_favouring_rare_defects_moves_no_cell_into_or_out_of_normal():
    logits = np.random.default_rng(0).normal(size=(500, 3))
    plain = Combination(branches=[Branch(name="all", classes=[0, 1, 2], shares=[1 / 3] * 3, voters=[Voter(name="n")])])
    before, after = (
        decide(one, numbered(3), lambda _, rows: logits[rows], np.arange(500)).labels
        for one in (plain, plain.model_copy(update={"boosts": {1: 1.0, 2: 5.0}}))
    )
    assert np.array_equal(before == 0, after == 0) and np.sum(after == 2) > np.sum(before == 2)
