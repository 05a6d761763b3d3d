"""Stories at their limits: huge ones, extreme vectors, and a feed that is read day after day."""

import random

import feedparser
from test_stories import invented, planted

import twinsift
from twinsift.story import digest, graph


def entry_ids(data, **settings):
    document = twinsift.stories(data, model="none", **settings).atom()
    return [entry.id for entry in feedparser.parse(document).entries]


def test_an_entry_keeps_its_id_when_newer_rows_come_first():
    old = ["Quake hits Port Alma, 12 dead", "Cup final sold out"]
    assert set(entry_ids(old)) < set(entry_ids(["Bank lifts rates", *old]))


def test_stories_with_the_same_lead_are_different_entries():
    rows = [{"text": "Cup final sold out", "town": town} for town in "abc"]
    assert len(set(entry_ids(rows, within="town"))) == 3


def test_a_long_feed_takes_few_passes_and_shows_each_wording_once(monkeypatch):
    rows = [{"text": row["text"]} for row in planted(0, [200, 120, 2])]
    rows += [{"text": " ".join(reversed(row["text"].split()))} for row in rows[:50]]
    news, passes, firsts = twinsift.stories(rows, model="none"), [], digest.firsts
    monkeypatch.setattr(digest, "firsts", lambda *given: passes.append(1) or firsts(*given))
    whole = news.feed(10**9)
    assert len(passes) < 60
    assert len({frozenset(text.split()) for text in whole["text"]}) == len(whole) == 322
    for (_,), shown in whole.group_by("story"):
        assert shown["position"].to_list() == [*range(1, len(shown) + 1)]
    for size in (5, 51, 52, 150):
        assert news.feed(size)["id"].equals(whole.filter(whole["position"] <= size)["id"])


def test_the_scale_of_the_users_vectors_does_not_matter():
    rng = random.Random(0)
    texts = [" ".join(["harbour", *invented(rng, 30)]) for _ in range(4)]
    for scale in (1.0, 1e30, 1e-30):
        rows = [
            {"text": text, "v": [scale * (at < 2), scale * (at >= 2)]}
            for at, text in enumerate(texts)
        ]
        assert twinsift.stories(rows, vectors="v").table["story"].to_list() == [1, 1, 2, 2]


def test_numbered_copies_of_a_template_merge_in_few_rounds(monkeypatch):
    rounds, merges = [], graph._merges
    monkeypatch.setattr(graph, "_merges", lambda *given: rounds.append(1) or merges(*given))
    texts = [f"Acme reports quarterly earnings for unit number {at}" for at in range(12_000)]
    assert twinsift.stories(texts, model="none").table["story"].max() == 1
    assert len(rounds) < 40
