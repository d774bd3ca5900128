from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from retakes import Shot, indexed, measured_again, overlaps, photograph, true_pairs
from support import field

from spermorph.imaging.best_view import CellView, is_better, view_of
from spermorph.imaging.decode import shrunk
from spermorph.imaging.heads import Head
from spermorph.imaging.overlap import OverlapIndex

SIZE, MIDDLE = (1280, 1024), 640 + 512j


def heads_at(centres, rng):
    return [Head(at.real, at.imag, *rng.normal((60, 38), (4, 3)), rng.uniform(0, 2 * np.pi)) for at in centres]


@cache
def slide(seed, cells=20):
    image, centres = field(seed, cells)
    return Shot(image, heads_at(centres, np.random.default_rng(seed)))


def shot(whole, middle=MIDDLE, size=SIZE, seed=0, **changes):
    rng = np.random.default_rng(seed)
    return measured_again(whole.heads, photograph(whole.image, middle, size, rng, **changes), rng)


def pairs_found(new, old):
    return {pair for overlap in overlaps(indexed(old), new) for pair in overlap.pairs}


@pytest.mark.parametrize(
    "changes", [{}, {"degrees": 8}, {"zoom": 1.02}, {"exposure": 0.6, "quality": 40}, {"blur": 3}], ids=str
)
def test_a_retake_that_drifted_pairs_every_cell(changes):
    old, new = shot(slide(0)), shot(slide(0), MIDDLE + 6, seed=1, **changes)
    assert pairs_found(new, old) == true_pairs(new, old, 10)
    assert len(true_pairs(new, old, 10)) >= 18


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("degrees", [0, -4])
def test_neighbours_that_share_a_third(seed, degrees):
    old = shot(slide(seed), 384 + 512j, (768, 1024))
    new = shot(slide(seed), 896 + 512j, (768, 1024), seed=1, degrees=degrees)
    assert pairs_found(new, old) == true_pairs(new, old, 10) != set()


@pytest.mark.parametrize("shared", [1, 2])
def test_one_or_two_heads_are_enough_where_the_pictures_agree(shared):
    found, expected = [], {(index, index) for index in range(shared)}
    for seed in range(8):
        central = sorted(slide(seed).heads, key=lambda head: abs(complex(head.x, head.y) - MIDDLE))[:shared]
        whole = Shot(slide(seed).image, central)
        old, new = shot(whole, 450 + 512j, (900, 1024)), shot(whole, 830 + 512j, (900, 1024), seed=1)
        found.append(pairs_found(new, old))
    # One head is paired only if the pictures leave no doubt, since a false pair would lose a cell.
    assert all(pairs in (expected, set()) for pairs in found) and found.count(expected) >= {1: 4, 2: 8}[shared]


def test_missed_spurious_and_reversed_heads_do_not_hide_an_overlap():
    old, new = shot(slide(0)), shot(slide(0), MIDDLE + 20j, seed=1)
    old.heads = old.heads[4:]
    new.heads = [replace(head, angle=head.angle + np.pi * (index % 2)) for index, head in enumerate(new.heads[:-4])]
    new.heads += heads_at([30 + 30j, 1250 + 40j, 35 + 990j], np.random.default_rng(0))
    assert pairs_found(new, old) == true_pairs(new, old, 10) != set()


def test_a_field_is_matched_with_each_neighbour_from_small_previews():
    left, right = (shot(slide(2), x + 512j, (560, 1024), seed=x) for x in (280, 1000))
    index = OverlapIndex(lambda key: shrunk({17: left, 4: right}[key].image, 400))
    index.add(17, left.size, left.heads)
    index.add(4, right.size, right.heads)
    between = shot(slide(2), size=(760, 1024))
    found = {overlap.field: set(overlap.pairs) for overlap in overlaps(index, between)}
    assert found == {17: true_pairs(between, left, 10), 4: true_pairs(between, right, 10)}


@pytest.mark.parametrize("count", [1, 2, 20])
def test_heads_that_agree_by_chance_are_refuted_by_the_pictures(count):
    lit = cv2.circle(np.zeros_like(slide(0).image), (640, 512), 500, (1, 1, 1), cv2.FILLED)
    lit[900:915, 500:780] = 0
    heads = slide(0).heads[:count]
    assert pairs_found(Shot(slide(1).image * lit, heads), Shot(slide(0).image * lit, heads)) == set()


def test_two_lone_cells_with_the_same_tail_are_not_one():
    def lone_cell(seed):
        rng = np.random.default_rng(seed)
        image = np.full((600, 900, 3), 220, np.uint8)
        cv2.ellipse(image, ((200, 300), (60, 38), 0), (80, 40, 120), cv2.FILLED)
        cv2.line(image, (200, 300), (800, 300), (150, 120, 170), 5)
        for speck in rng.integers(0, 600, (8, 2)).tolist():
            cv2.circle(image, speck, 6, (170, 150, 180), cv2.FILLED)
        return Shot(image, [Head(200, 300, 60, 38, 0)])

    first = lone_cell(0)
    assert pairs_found(lone_cell(1), first) == set()
    assert pairs_found(shot(first, 456 + 300j, (900, 600)), first) == {(0, 0)}


def test_a_field_without_heads_overlaps_nothing():
    empty = Shot(slide(0).image, [])
    assert (
        overlaps(indexed(), slide(0)) == overlaps(indexed(empty), slide(0)) == overlaps(indexed(slide(0)), empty) == []
    )
    assert [overlap.field for overlap in overlaps(indexed(empty, slide(0), empty), slide(0))] == [1]


@pytest.mark.parametrize("cells", [12, 100])
def test_the_first_of_2000_fields_is_found_with_few_pictures_loaded(cells):
    rng, loaded = np.random.default_rng(0), []
    old, new = shot(slide(0), 384 + 512j, (768, 1024)), shot(slide(0), 896 + 512j, (768, 1024), seed=1)
    index = OverlapIndex(lambda key: loaded.append(key) or (slide(1) if key else old).image)
    index.add(0, old.size, old.heads)
    for key in range(1, 2000):
        index.add(key, SIZE, heads_at(rng.uniform(0, 1280, cells) + 1j * rng.uniform(0, 1024, cells), rng))
    assert loaded == []
    assert [(one.field, set(one.pairs)) for one in overlaps(index, new)] == [(0, true_pairs(new, old, 10))]
    assert len(loaded) <= 5


def test_a_whole_head_counts_first_then_room_then_focus():
    ranked = [CellView(True, 11, 0.9), CellView(False, 2, 0.8), CellView(False, 8.5, 0.3), CellView(False, 8, 0.4)]
    for rank, view in enumerate(ranked):
        assert [is_better(view, other) for other in ranked] == [rank > other for other in range(len(ranked))]


@pytest.mark.parametrize(("angle", "room"), [(0, 11), (np.pi, 2), (-np.pi / 2, 5), (1.25 * np.pi, 2 * 2**0.5)])
def test_room_is_measured_in_the_tails_direction(angle, room):
    assert view_of(Head(120, 300, 60, 38, angle), SIZE, slide(0).image, False).tail_room == pytest.approx(room)


def test_focus_and_not_exposure_makes_a_view_better():
    def views(**changes):
        image = photograph(slide(0).image, MIDDLE, SIZE, np.random.default_rng(0), **changes).image
        return [view_of(head, SIZE, shrunk(image, 900), False) for head in slide(0).heads]

    for sharp, dim, blurred in zip(views(), views(exposure=0.7), views(blur=3), strict=True):
        assert is_better(dim, blurred) and not is_better(blurred, sharp)
        assert not is_better(dim, sharp) and not is_better(sharp, dim)
