"""A run in pieces gives what a run in memory gives."""

import random
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from random_rows import KEEP_RULES, RULES, corpus, notices, threshold
from samples import ARTICLE, OTHER_ENDING, REWRITE, prose
from test_images import photo, words

import twinsift
from twinsift.group import greedy
from twinsift.match import cells
from twinsift.scale.engine import memory
from twinsift.scale.links import set_links
from twinsift.scale.result import SpilledResult
from twinsift.scale.settle import bins


@pytest.fixture
def both(monkeypatch, tmp_path):
    """Checks that the two runs agree, with pieces of the size given."""
    monkeypatch.setattr(bins, "_FEWEST_BINS", 2)
    monkeypatch.setattr(set_links, "_FEWEST_TASKS", 2)

    def run(data, size, pairs=True, **settings):
        monkeypatch.setattr(memory, "piece_size", lambda *_: size)
        whole = twinsift.dedupe(data, **settings)
        spilled = twinsift.dedupe(data, memory="1MB", scratch=tmp_path / "scratch", **settings)
        assert isinstance(spilled, SpilledResult) and not isinstance(whole, SpilledResult)
        assert_frame_equal(spilled.table, whole.table, check_exact=True)
        assert spilled.summary() == whole.summary()
        if pairs:
            assert_frame_equal(spilled.pairs(), whole.pairs(), check_exact=True)
        return spilled, whole

    return run


def sharded(rows, folder, rng):
    folder.mkdir()
    frame = pl.DataFrame(rows, infer_schema_length=None)
    cuts = sorted(rng.choices(range(len(frame) + 1), k=rng.randint(0, 4)))
    for at, (start, stop) in enumerate(pairwise([0, *cuts, len(frame)])):
        frame[start:stop].write_parquet(folder / f"{at}.parquet")
    return folder


def is_spread(result):
    return bool(result._spilled.bins.large)


@pytest.mark.parametrize("seed", range(24))
def test_settings_in_any_combination(seed, both, tmp_path, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(greedy, "MAX_HELD_PAIRS", rng.choice([40, 10**6]))
    against = corpus(rng, 15, first_id=1000) if rng.random() < 0.4 else None
    rows = corpus(rng, 70, seeds=against)
    spilled, whole = both(
        sharded(rows, tmp_path / "in", rng) if rng.random() < 0.7 else rows,
        rng.choice([4000, 10_000]),
        match={rule: threshold(rng, rule) for rule in rng.sample(RULES, rng.randint(1, 2))},
        keep=rng.choice(KEEP_RULES),
        groups=rng.choice(["direct", "direct", "connected"]),
        against=against and sharded(against, tmp_path / "against", rng),
        window=rng.choice([None, None, "5h"]),
        require=rng.choice(["any", "any", "all"]),
        cross_only=bool(against) and rng.random() < 0.5,
        within=rng.choice([None, None, "shop"]),
        shingle_size=rng.randint(1, 5),
        min_words=rng.choice([1, 1, 4]),
        conflicts=rng.random() < 0.5,
        search=rng.choice(["exact", "exact", "approximate"]),
        decisions=rng.choice([None, [rng.sample(range(70), 2) for _ in range(60)]]),
    )
    assert pl.DataFrame(spilled.kept).equals(pl.DataFrame(whole.kept))
    if against:
        assert spilled.leaked.equals(whole.leaked)
    a, b = rng.sample([row["id"] for row in rows + (against or [])], 2)
    assert spilled.explain(a, b) == whole.explain(a, b)


@pytest.mark.parametrize("groups", ["direct", "connected"])
@pytest.mark.parametrize("keep", ["first", "longest", "fewest", "most"])
def test_a_template_that_no_task_can_hold(keep, groups, both):
    texts = notices(random.Random(0), 120)
    settings = {"match": "near=0.4", "shingle_size": 2, "keep": keep, "groups": groups}
    spilled, whole = both(texts, 12_000, **settings)
    assert is_spread(spilled) and not whole.table["keep"].all()


def test_long_texts_near_the_threshold(both):
    rng, texts = random.Random(0), [prose(300, seed).split() for seed in range(60)]
    texts += [words[rng.randint(0, 70) :] for words in texts]
    spilled, whole = both([" ".join(words) for words in texts], 40_000)
    assert not is_spread(spilled) and 35 < (~whole.table["keep"]).sum() < 60


def test_a_repeated_text_goes_to_one_task_once(both, monkeypatch):
    from twinsift.scale.settle.spread import _Blocks

    filled, fill = [], _Blocks.fill
    monkeypatch.setattr(_Blocks, "fill", lambda *given: filled.append(given[1]) or fill(*given))
    texts = [prose(30)] * 5000 + [prose(30, 1)]
    spilled, _ = both(texts, 300_000, pairs=False, keep="last")
    assert spilled.kept == texts[-2:] and [len(rows) for rows in filled] == [1]
    with pytest.raises(twinsift.Error, match="There are about 12,000,000 matching pairs"):
        list(spilled.iter_pairs(10**6))


@pytest.mark.parametrize("shared", [50, 86])
def test_a_passage_in_every_text_links_nothing(shared, both):
    texts = [f"{prose(shared)} {prose(100 - shared, seed)}" for seed in range(1, 300)]
    spilled, _ = both(texts, 60_000)
    assert not spilled._spilled.bins.small and not is_spread(spilled)


@pytest.mark.parametrize("texts", [[], [""], ["one"], [None, "", "!!"], ["a b"] * 3])
def test_hardly_any_input(texts, both):
    assert both(texts, 4000)[0].kept == twinsift.dedupe(texts).kept


def test_a_reference_and_no_input(both):
    assert both([], 4000, against=["a b", "c d"])[0].table.is_empty()


def clustered(count, width, seed=0):
    rng = np.random.default_rng(seed)
    centres = rng.normal(size=(count // 3, width))
    return centres[rng.integers(len(centres), size=count)] + 0.27 * rng.normal(size=(count, width))


@pytest.mark.parametrize(
    "settings",
    [{}, {"within": "shop", "keep": "fewest"}, {"match": "semantic=0.3"}, {"window": "30h"}],
)
def test_given_vectors(settings, both, tmp_path):
    rng = random.Random(0)
    vectors = [None if rng.random() < 0.1 else each.tolist() for each in clustered(150, 24)]
    rows = [
        {"vector": each, "shop": rng.choice("ab"), "published": 10**9 + 3600 * hour}
        for hour, each in enumerate(vectors)
    ]
    data = sharded(rows, tmp_path / "in", rng)
    _, whole = both(data, 100_000, vectors="vector", **{"match": "semantic"} | settings)
    assert not whole.table["keep"].all()


def test_approximate_vectors_lose_few_pairs_and_add_none(monkeypatch, tmp_path):
    monkeypatch.setattr(memory, "piece_size", lambda *_: 20_000_000)
    vectors = clustered(cells._FEWEST_VECTORS + 2000, 24)
    given = {"data": [""] * len(vectors), "match": "semantic", "vectors": vectors}
    exact = {*twinsift.dedupe(**given).pairs().rows()}
    spilled = twinsift.dedupe(**given, search="approximate", memory="1MB", scratch=tmp_path)
    found = {*spilled.pairs().rows()}
    assert [*tmp_path.glob("*/*/done/cell pairs")]
    assert found <= exact and len(found) >= 0.99 * len(exact) > 10_000


@pytest.mark.parametrize("size", [9000, 30_000])
def test_meaning(size, both):
    texts = [ARTICLE, "The bridge is open", OTHER_ENDING, "", "สวัสดีครับ", "The bridge is not open"]
    texts += [REWRITE, "the bridge is open!", "The bridge is now open", "สวัสดีครับ!", ARTICLE]
    texts += ["Bank raises rate to 4.25%", "Bank raises rate to 4.75%", "Bank lifts rate to 4.25%"]
    spilled, whole = both(texts, size, match=["semantic", "near"])
    assert is_spread(spilled) == (size == 9000) and (~whole.table["keep"]).sum() >= 4


@pytest.mark.parametrize("size", [60_000, 400_000])
def test_pictures_and_a_logo(size, both, tmp_path):
    rng, rows = random.Random(0), []
    for number in range(24):
        seed = number % 8 if number < 14 else 99
        photo(seed).resize((360 - 20 * (number // 8), 240)).save(tmp_path / f"{number}.jpg")
        rows.append({"image": str(tmp_path / f"{number}.jpg"), "text": words(rng, 12)})
    rows += [{"image": cell, "text": "x"} for cell in (None, "missing.png", rows[0]["image"])]
    rng.shuffle(rows)
    spilled, _ = both(sharded(rows, tmp_path / "in", rng), size, match="image", keep="longest")
    assert spilled.table["note"].str.contains("unrelated").sum() == 10
    assert (~spilled.table["keep"]).sum() == 7


def test_regroup_and_the_report(both):
    spilled, whole = both(corpus(random.Random(0), 40), 4000)
    assert spilled.regroup(keep="last").table.equals(whole.regroup(keep="last").table)
    with pytest.raises(twinsift.Error, match="need the input in memory"):
        spilled.html()
    with pytest.raises(twinsift.Error, match="tfidf weighs words by the whole input"):
        spilled.regroup(match="tfidf")
