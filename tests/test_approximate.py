"""`search="approximate"`: no false pair, high recall at the threshold, and the same promises."""

import pickle
import random

import numpy as np
import polars as pl
import pytest
from oracle import Brute
from samples import word
from test_promises import KEEP_RULES, corpus, outcome, room  # noqa: F401

import twinsift
from twinsift.kernels.elements import Elements
from twinsift.kernels.setjoin import Ranges
from twinsift.match import bands, cells, matcher, vectors
from twinsift.match.cells import Cells
from twinsift.match.vectors import VectorSearch
from twinsift.work import Work


def pairs_of(rows, search="approximate", **settings):
    result = twinsift.dedupe(rows, search=search, conflicts=False, **settings)
    return result.pairs().select("id_a", "id_b", "match", "similarity").rows()


def keys_of(sets, jaccard):
    given = Elements(np.arange(len(sets) + 1) * sets.shape[1], sets.ravel())
    return bands.keys(given, (jaccard / (1 + jaccard), 0.0)).keys.reshape(len(sets), -1)


@pytest.mark.parametrize(
    ("shared", "union"), [(1, 3), (2, 4), (2, 3), (3, 5), (4, 5), (7, 10), (9, 10), (95, 100)]
)
def test_sets_exactly_at_the_threshold_share_a_band_however_small(shared, union):
    elements = np.random.default_rng(union).integers(2**64, size=(40_000, union), dtype=np.uint64)
    own = (union - shared) // 2
    a, b = (keys_of(s, shared / union) for s in (elements[:, : shared + own], elements[:, own:]))
    assert (a == b).any(axis=1).mean() >= 0.995
    assert not (a[1:] == b[:-1]).any()


def test_band_keys_depend_on_the_set_alone():
    x, y, z = np.random.default_rng(0).integers(2**64, size=3, dtype=np.uint64)
    sets = Elements(np.array([0, 3, 3, 9, 10]), np.array([x, y, z, z, z, y, x, y, x, x]))
    offsets, keys = bands.keys(sets, (0.8 / 1.8, 0.0))
    first, empty, again, _ = np.split(keys, offsets[1:-1])
    assert first.tolist() == again.tolist() == keys_of(np.array([[y, x, z]]), 0.8)[0].tolist()
    assert not len(empty)


@pytest.mark.parametrize("overlap", [(0.5, 0.0), (0.0, 0.8), (0.0, 0.0), (0.2 / 1.2, 0.0)])
def test_equality_containment_and_low_thresholds_have_no_bands(overlap):
    assert bands.keys(Elements(np.array([0, 1]), np.ones(1, np.uint64)), overlap) is None


def at_four_fifths(count):
    """Rows 2k and 2k + 1 share four of five words, and no others share any."""
    fives = ([word(5 * k + i) for i in range(5)] for k in range(count))
    return [{"text": " ".join(five[:size])} for five in fives for size in (4, 5)]


def test_nearly_all_pairs_at_the_threshold_are_found_and_the_same_ones_in_any_subset():
    rows = [row | {"id": i} for i, row in enumerate(at_four_fifths(25_000))]
    settings = {"match": {"near": 0.8}, "shingle_size": 1}
    found = pairs_of(rows, **settings)
    assert set(found) < {(k, k + 1, "near", 0.8) for k in range(0, 50_000, 2)}
    assert len(found) >= 0.99 * 25_000
    assert pairs_of(rows[4000:], threads=1, **settings) == [p for p in found if p[0] >= 4000]
    missed = min(set(range(0, 50_000, 2)) - {pair[0] for pair in found})
    result = twinsift.dedupe(rows, search="approximate", conflicts=False, **settings)
    assert result.explain(missed, missed + 1).matches


def test_the_rule_named_for_a_pair_does_not_depend_on_the_other_rows(monkeypatch):
    monkeypatch.setattr(bands, "_MISSED", 0.5)
    rows = [
        row | {"id": i, "url": f"a.example/{i // 2}"} for i, row in enumerate(at_four_fifths(50))
    ]
    twins = [{"id": 100 + row["id"], "text": row["text"], "url": None} for row in rows]
    settings = {"match": {"near": 0.8, "url": 1}, "shingle_size": 1}
    alone = pairs_of(rows, **settings)
    assert {pair[2] for pair in alone} == {"near", "url"}
    assert [pair for pair in pairs_of(rows + twins, **settings) if pair[1] < 100] == alone


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("rule", ["near", "title", "letters"])
def test_the_groups_are_those_of_the_pairs_that_share_a_band(rule, seed, room, monkeypatch):  # noqa: F811
    monkeypatch.setattr(bands, "_MISSED", 0.7)  # So that misses are common enough to matter.
    rng = random.Random(f"{rule}{seed}")
    rows, match = corpus(rng, 70), {rule: rng.choice([0.5, 0.6, 0.7])}
    limits = {"within": rng.choice([None, "shop"]), "shingle_size": 2}
    given = {"match": match, "search": "approximate", "conflicts": False, **limits}
    result = twinsift.dedupe(rows, **given)
    settings = result._compared
    sketch = matcher.Matcher(result._items, settings).sketch(np.arange(len(rows)))[rule]
    offsets, keys = bands.keys(sketch.sets, sketch.overlap)
    own = [set(part.tolist()) for part in np.split(keys, offsets[1:-1])]
    brute = Brute(rows, match, conflict=lambda _, a, b: not own[a["id"]] & own[b["id"]], **limits)
    assert brute.pairs
    assert result.pairs().select("id_a", "id_b", "match", "similarity").rows() == brute.pair_list()
    for keep in KEEP_RULES:
        for groups in ("direct", "connected"):
            assert outcome(result.regroup(keep=keep, groups=groups)) == brute.table(keep, groups)


@pytest.mark.parametrize("rule", ["exact", "url", "contained", "tfidf"])
def test_the_other_rules_stay_exact(rule, monkeypatch):
    monkeypatch.setattr(bands, "_MISSED", 0.99)
    rows, match = corpus(random.Random(0), 80), {rule: 1 if rule in ("exact", "url") else 0.6}
    assert pairs_of(rows, match=match) == pairs_of(rows, "exact", match=match) != []


@pytest.mark.parametrize("groups", ["direct", "connected"])
def test_a_template_is_grouped_without_judging_its_pairs(groups, monkeypatch):
    judged, judge = [], matcher.Matcher.judge

    def counting(self, a, b, **known):
        judged.append(len(a))
        return judge(self, a, b, **known)

    monkeypatch.setattr(matcher.Matcher, "judge", counting)
    template = " ".join(map(word, range(60)))
    rows = pl.DataFrame({"text": [f"{template} {word(100 + k)}" for k in range(10_000)]})
    table = twinsift.dedupe(rows, search="approximate", groups=groups, conflicts=False).table
    assert table["keep"].sum() == 1
    assert sum(judged) < 20 * len(rows)


def test_a_crowd_of_near_misses_changes_no_verdict(monkeypatch):
    monkeypatch.setattr(bands, "_MISSED", 0.5)
    template = " ".join(map(word, range(15)))
    rows = [
        {"id": i, "text": f"{template} {row['text']}"}
        for i, row in enumerate(at_four_fifths(1500)[6:])
    ]
    settings = {"match": {"near": 0.9}, "shingle_size": 1}
    few = pairs_of(rows[:100], **settings)
    assert 0 < len(few) < 50
    assert [pair for pair in pairs_of(rows, **settings) if pair[1] < 100] == few


def unit(rows):
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


def planted(size, cosine, spread=1.0, dimensions=32):
    """Rows 2k and 2k + 1 have this cosine. The dimensions vary less and less, down to `spread`."""
    scales = np.geomspace(1, spread, dimensions)
    rows = unit(np.random.default_rng(size).standard_normal((size, dimensions)) * scales)
    first, other = rows[::2], rows[1::2]
    aside = unit(other - (first * other).sum(axis=1, keepdims=True) * first)
    rows[1::2] = cosine * first + (1 - cosine**2) ** 0.5 * aside
    return rows


@pytest.mark.parametrize(("cosine", "spread"), [(0.8, 0.1), (0.9, 1), (0.92, 0.1), (0.98, 1)])
def test_vectors_at_the_threshold_share_a_cell(cosine, spread):
    total = 400_000
    rows = planted(2 * cells.sample_size(total) + 20_000, cosine, spread)
    learnt = pickle.loads(pickle.dumps(Cells.learn(rows[20_000::2], total, cosine)))
    numbers, found = learnt.of(rows[:20_000])
    assert numbers.tolist() == np.repeat(np.arange(20_000), learnt.listed).tolist()
    listed = found.reshape(20_000, -1)
    meet = (listed[:-1, :, None] == listed[1:, None, :]).any(axis=(1, 2))
    assert meet[::2].mean() >= 0.993
    assert meet[1::2].mean() < 0.3


@pytest.mark.parametrize(
    ("size", "total", "cosine"), [(2, 2, 0.9), (9000, 9000, 0.9), (14_000, 50_000, 0.4)]
)
def test_few_vectors_and_low_thresholds_get_one_cell(size, total, cosine):
    rows = planted(size, cosine)
    numbers, found = Cells.learn(rows, total, cosine).of(np.r_[rows[:1], 0 * rows[:1], rows[:1]])
    assert (numbers.tolist(), found.tolist()) == ([0, 2], [0, 0])


@pytest.mark.parametrize("budget", [1, 10**6])
@pytest.mark.parametrize("seed", range(4))
def test_the_search_in_cells_finds_just_the_pairs_that_share_one(seed, budget, monkeypatch):
    rng, size = np.random.default_rng(seed), 900
    rows = unit(rng.standard_normal((size, 6)))
    learnt = Cells(unit(rng.standard_normal((5 + 20 * seed, 6))), 1 + seed % 3)
    monkeypatch.setattr(vectors.Cells, "learn", lambda *_: learnt)
    search = VectorSearch(2 * np.arange(size), rows, 0.7, Work(2), approximate=True)
    listed = np.argsort(-rows @ learnt.centres.T)[:, : learnt.listed]
    meet = (listed[:, None, :, None] == listed[None, :, None, :]).any(axis=(2, 3))
    cosines = rows @ rows.T - np.eye(size)
    sure, possible = meet & (cosines >= 0.7), meet & (cosines >= 0.6998)
    assert (cosines >= 0.7).sum() > sure.sum() > 0
    assert search.have_neighbours().tolist() == sure.any(axis=1).tolist()

    turn = np.where(rng.random(2 * size) < 0.2, -1, rng.permutation(2 * size))
    indexed, probes = rng.permutation(size)[:700], rng.permutation(2 * size)[:600]
    edges = np.sort(rng.integers(701, size=(600, 4)))
    edges[::2] = 0, 300, 300, 700
    find, found, at = search.index(2 * indexed), [], 0
    while at < len(probes):
        low, high = edges[at:, ::2].ravel(), edges[at:, 1::2].ravel()
        ranges = Ranges(2 * np.arange(601 - at), low, high)
        done, probe, item = find(probes[at:], ranges, turn, budget)
        assert len(item) <= budget + 700
        found += zip((probe + at).tolist(), item.tolist(), strict=True)
        at += done

    def expected(close):
        return {
            (p, 2 * y)
            for p, x in enumerate(probes)
            for y in np.r_[indexed[slice(*edges[p, :2])], indexed[slice(*edges[p, 2:])]].tolist()
            if x % 2 == 0 and close[x // 2, y] and turn[2 * y] > turn[x]
        }

    assert len(found) == len(set(found))
    assert expected(sure) <= set(found) <= expected(possible)


def test_given_vectors_are_searched_in_cells_alike_on_any_threads():
    rows = pl.DataFrame({"vector": planted(40_000, 0.95001)})
    settings = {"match": {"semantic": 0.95}, "vectors": "vector"}
    found = pairs_of(rows, threads=3, **settings)
    assert {pair[:2] for pair in found} < {(k, k + 1) for k in range(0, 40_000, 2)}
    assert len(found) >= 0.99 * 20_000
    assert pairs_of(rows, threads=1, **settings) == found
