"""The vector join, against brute force."""

import numpy as np
import polars as pl
import pytest

import twinsift
from twinsift.kernels import vectorjoin
from twinsift.match import search
from twinsift.match.semantic import _digests
from twinsift.match.vectors import VectorSearch
from twinsift.work import Work


def clustered(rng, size, dimensions):
    """Vectors whose first dimensions matter most, as in real embeddings, in loose clusters."""
    scale = np.arange(1, dimensions + 1) ** -0.6
    centres = rng.normal(size=(size // 4 + 1, dimensions))
    noise = rng.normal(size=(size, dimensions)) * rng.uniform(0, 0.7, (size, 1))
    return ((centres[rng.integers(len(centres), size=size)] + noise) * scale).astype(np.float32)


def cosines(vectors):
    unit = vectors / np.linalg.norm(vectors.astype(np.float64), axis=1, keepdims=True)
    return unit @ unit.T


def pairs_over(scores, threshold):
    """The threshold is moved into a gap, so that rounding cannot decide."""
    near = np.sort(scores[np.abs(scores - threshold) < 0.01])
    if len(near) > 1:
        widest = np.argmax(np.diff(near))
        threshold = float(near[widest : widest + 2].mean())
    return threshold, [tuple(pair) for pair in np.argwhere(np.triu(scores >= threshold, 1))]


@pytest.mark.parametrize(
    ("size", "dimensions", "threshold"),
    [
        (5, 3, 0.5),
        (67, 2, 0.9),
        (700, 33, 0.8),
        (2100, 128, 0.92),
        (2100, 384, 0.8),
        (2001, 64, 0.6),
    ],
)
def test_every_pair_is_found_and_no_other(size, dimensions, threshold):
    vectors = clustered(np.random.default_rng(size), size, dimensions)
    scores = cosines(vectors)
    threshold, expected = pairs_over(scores, threshold)
    result = twinsift.dedupe(
        [{"id": n} for n in range(size)], match={"semantic": threshold}, vectors=vectors
    )
    pairs = result.pairs()
    assert pairs.select("id_a", "id_b").rows() == expected
    assert pairs["similarity"].to_numpy() == pytest.approx(
        [scores[pair] for pair in expected], abs=1e-6
    )

    owners = []
    for row in range(size):
        kept = (k for k in np.flatnonzero(scores[row, :row] >= threshold) if owners[k] is None)
        owners.append(next(kept, None))
    assert result.table["duplicate_of"].to_list() == owners


def test_large_inputs_are_screened_by_short_bounds():
    vectors = clustered(np.random.default_rng(0), 2100, 384)
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    bounds = vectorjoin.best_bound(unit, 0.92)(unit)
    assert bounds.shape[1] < 384
    assert (bounds @ bounds.T >= cosines(vectors) - 1e-5).all()


@pytest.mark.parametrize("budget", [8, 1 << 18])
def test_limits_hold_in_a_dense_input(budget, monkeypatch):
    monkeypatch.setattr(search, "_MIN_BUDGET", 1)
    monkeypatch.setattr(search, "_MAX_BUDGET", budget)
    rng = np.random.default_rng(1)
    vectors, shops, hours = (
        clustered(rng, 400, 3),
        rng.integers(3, size=400),
        rng.integers(48, size=400),
    )
    rows = pl.DataFrame({"v": vectors, "shop": shops, "published": 1_700_000_000 + 3600 * hours})
    allowed = (shops[:, None] == shops) & (np.abs(hours[:, None] - hours) <= 10)
    threshold, expected = pairs_over(cosines(vectors) * allowed, 0.7)
    result = twinsift.dedupe(
        rows, match={"semantic": threshold}, vectors="v", within="shop", window="10h"
    )
    assert result.pairs().select("id_a", "id_b").rows() == expected


def test_the_screening_pass_flags_exactly_the_vectors_with_a_neighbour():
    vectors = clustered(np.random.default_rng(2), 2500, 96)
    threshold, expected = pairs_over(cosines(vectors), 0.93)
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    flags = VectorSearch(np.arange(2500), unit, threshold + 1e-4, Work(2)).have_neighbours()
    assert set(np.flatnonzero(flags)) == {row for pair in expected for row in pair}


def test_a_cosine_exactly_at_the_threshold_matches():
    rows = [{"v": vector} for vector in ([1, 0], [0.8, 0.6], [0, 0], None, [0, 0], [-2, 0])]
    table = twinsift.dedupe(rows, match="semantic=0.8", vectors="v").table
    assert table["similarity"].to_list() == [1, 0.8, None, None, None, None]
    assert table["note"].to_list() == [None, None, "no vector", "no vector", "no vector", None]


def test_the_texts_beside_given_vectors_are_read_for_conflicts():
    texts = ["Rates rise to 4%", "Rates climb to 5%", "Rates go up to 4%"]
    assert twinsift.dedupe(texts, match="semantic", vectors=np.ones((3, 4))).kept == texts[:2]


def test_a_reference_needs_vectors_of_the_same_size():
    rows = [{"v": [1, 0]}, {"v": [0, 1]}]
    assert twinsift.dedupe(rows, against=rows[:1], match="semantic", vectors="v").kept == rows[1:]
    with pytest.raises(twinsift.Error, match="one model"):
        twinsift.dedupe(rows, against=[{"v": [1, 0, 0]}], match="semantic", vectors="v")


def test_vectors_that_differ_only_in_signs_are_not_taken_for_copies():
    signs = np.random.default_rng(0).choice(np.float32([-1, 1]), size=(400_000, 64))
    assert _digests(signs).n_unique() == len(signs)
