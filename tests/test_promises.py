"""The promises, against brute force on seeded random corpora."""

import random
from datetime import datetime, timedelta
from functools import cache

import polars as pl
import pytest
from oracle import Brute
from random_rows import KEEP_RULES, RULES, corpus, notices, threshold

import twinsift
from twinsift.group import connected, greedy
from twinsift.match import search
from twinsift.text import conflicts, texts


def outcome(result):
    table = result.table.with_columns(
        pl.when(~pl.col("keep")).then(pl.col(name)).alias(name) for name in ("match", "similarity")
    )
    names = ["id", "group", "group_size", "keep", "duplicate_of", "match", "similarity"]
    return table.select(names).rows()


def check(rows, match, keep_rules, against=(), hours=None, **settings):
    brute = Brute(rows, match, against=against, hours=hours, **settings)
    given = {"against": against or None, "window": hours and f"{hours}h", **settings}
    result = twinsift.dedupe(rows, match=match, conflicts=False, **given)
    assert result.pairs().select("id_a", "id_b", "match", "similarity").rows() == brute.pair_list()
    for keep in keep_rules:
        for groups in ("direct", "connected"):
            found = outcome(result.regroup(keep=keep, groups=groups))
            assert found == brute.table(keep, groups), (keep, groups)
    return brute, result


@pytest.fixture(params=["roomy", "cramped"])
def room(request, monkeypatch):
    """With every batch and budget tiny, small inputs take the paths of huge ones."""
    if request.param == "cramped":
        monkeypatch.setattr(texts, "BATCH_BYTES", 900)
        monkeypatch.setattr(conflicts, "BATCH_BYTES", 3000)
        monkeypatch.setattr(search, "_MIN_BUDGET", 1)
        monkeypatch.setattr(search, "_MAX_BUDGET", 8)
        monkeypatch.setattr(search, "_MIN_REFUSED", 1)
        monkeypatch.setattr(greedy, "MAX_HELD_PAIRS", 5)
        monkeypatch.setattr(connected, "_HUB", 2)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("rule", RULES)
def test_each_rule_equals_brute_force_under_every_keep_rule(rule, seed, room):
    rng = random.Random(f"{rule}{seed}")
    size = rng.choice([1, 2, 3, 5])
    brute, _ = check(corpus(rng, 60), {rule: threshold(rng, rule)}, KEEP_RULES, shingle_size=size)
    assert brute.pairs


@pytest.mark.parametrize("seed", range(60))
def test_settings_in_any_combination_equal_brute_force(seed, room):
    rng = random.Random(seed)
    against = corpus(rng, 15, first_id=1000) if rng.random() < 0.5 else []
    rows = corpus(rng, 50, seeds=against)
    brute, result = check(
        rows,
        {rule: threshold(rng, rule) for rule in rng.sample(RULES, rng.randint(1, 3))},
        rng.sample(KEEP_RULES, 3),
        against,
        hours=rng.choice([None, None, 2, 5]),
        require=rng.choice(["any", "any", "all"]),
        cross_only=bool(against) and rng.random() < 0.5,
        within=rng.choice([None, None, "shop"]),
        shingle_size=rng.randint(1, 5),
        min_words=rng.choice([1, 1, 4]),
    )
    if against:
        hit = {i for i, _ in brute.pairs}
        assert result.leaked == [row for i, row in enumerate(against) if i in hit]
    ids = [row["id"] for row in brute.rows]
    for i, j in (rng.sample(range(len(ids)), 2) for _ in range(5)):
        assert result.explain(ids[i], ids[j]).matches == ((i, j) in brute.pairs)


@pytest.mark.parametrize("rule", ["near", "letters", "contained"])
def test_long_and_many_sets_equal_brute_force(rule):
    rng = random.Random(rule)
    vocabulary = ["".join(rng.choices("abcdefghijklmnop", k=4)) for _ in range(300)]
    paragraphs = [" ".join(rng.choices(vocabulary, k=rng.randint(5, 40))) for _ in range(9)]
    chosen = (sorted(rng.sample(paragraphs, rng.randint(1, 8))) for _ in range(100))
    rows = [{"id": i, "text": " ".join(parts)} for i, parts in enumerate(chosen)]
    check(rows, {rule: 0.8}, ["first", "most"], shingle_size=2)


@pytest.mark.parametrize("settings", [{}, {"within": "shop"}, {"window": "3h"}])
def test_skipping_a_templates_conflicts_loses_no_pair(settings, monkeypatch):
    rng = random.Random(1)
    start = datetime(2024, 3, 1)
    rows = pl.DataFrame({"text": notices(rng, 500)}).with_columns(
        shop=pl.Series(rng.choices("ab", k=500)),
        published=pl.Series([start + timedelta(hours=rng.randint(0, 9)) for _ in range(500)]),
    )
    splits = []
    split = search._split
    monkeypatch.setattr(search, "_split", lambda *given: splits.append(1) or split(*given))
    runs = []
    for refusals in (10**9, 1):
        monkeypatch.setattr(search, "_MIN_REFUSED", refusals)
        result = twinsift.dedupe(rows, match={"near": 0.3}, shingle_size=2, **settings)
        tables = [result.regroup(keep=keep).table.rows() for keep in ("first", "most")]
        runs.append((result.pairs().rows(), tables))
        assert bool(splits) == (refusals == 1)
    assert runs[0] == runs[1]
    assert runs[0][0]


@pytest.mark.parametrize("keep", KEEP_RULES[:3] + KEEP_RULES[-2:])
def test_with_conflicts_the_groups_follow_from_judging_each_pair_alone(keep, room):
    rows = [{"id": i, "text": text} for i, text in enumerate(notices(random.Random(2), 30))]
    rows += [row | {"id": 100 + row["id"], "text": f"{row['text']} again"} for row in rows[:10]]
    result = twinsift.dedupe(rows, match={"near": 0.4}, shingle_size=2, keep=keep)
    brute = Brute(rows, {"near": 0.4}, shingle_size=2, conflict=conflicts_alone)
    assert outcome(result) == brute.table(keep)
    assert 0 < len(brute.pairs) < len(Brute(rows, {"near": 0.4}, shingle_size=2).pairs)


def conflicts_alone(rule, a, b):
    return both_kept(a["text"], b["text"])


@cache
def both_kept(*pair):
    return twinsift.dedupe(pair, match="near=0.01", shingle_size=1).table["keep"].all()


def test_the_number_of_threads_changes_nothing(room):
    rows = corpus(random.Random(3), 300)
    results = [twinsift.dedupe(rows, match=["near", "letters"], threads=n) for n in (1, 2, 5)]
    for result in results[1:]:
        assert result.table.equals(results[0].table)
        assert result.pairs().equals(results[0].pairs())
