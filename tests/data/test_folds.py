import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from spermorph.data.folds import link_groups, make_splits
from spermorph.data.items import Item

IMAGES = st.lists(st.tuples(st.sampled_from("AAABBC"), st.integers(0, 30), st.integers(0, 200)), max_size=60)


@given(IMAGES, st.integers(1, 5), st.integers(0, 9))
def test_no_patient_or_picture_is_on_two_sides(drawn, folds, seed):
    drawn = drawn + [("A", 100 + index, 1000 + index) for index in range(12)]
    items = [Item(str(row), label, str(patient)) for row, (label, patient, _) in enumerate(drawn)]
    groups = link_groups([item.patient for item in items], [str(pixels) for *_, pixels in drawn])
    splits, _ = make_splits(items, groups, folds, seed, 0.1)
    for split in splits:
        assert sorted([*split.train, *split.tune, *split.test]) == list(range(len(items)))
        assert len(split.train) and len(split.tune)
        for column in (1, 2):
            sides = [{drawn[row][column] for row in rows} for rows in (split.train, split.tune, split.test)]
            assert sum(map(len, sides)) == len(set.union(*sides))
    if folds > 1:
        assert sorted(np.concatenate([split.test for split in splits])) == list(range(len(items)))


def test_folds_are_stratified_even_with_a_class_smaller_than_their_number():
    labels = np.array(["A"] * 100 + ["B"] * 25 + ["C"] * 2)
    splits, _ = make_splits([Item("", label) for label in labels], np.arange(127), 5, 0, 0.1)
    assert [[np.sum(labels[split.test] == name) for name in "AB"] for split in splits[:5]] == [[20, 5]] * 5


def test_a_given_split_is_kept_and_a_leak_in_it_is_not_trained_on():
    items = [Item("", "AB"[row % 2], fold="test" if row < 4 else "train") for row in range(24)]
    (split,), notes = make_splits(items, np.array([*range(23), 0]), 5, 0, 0.1)
    assert list(split.test) == [0, 1, 2, 3] and 23 not in [*split.train, *split.tune]
    assert "1 images share" in notes[-1]
