import random
import sqlite3
import threading
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

import twinsift
from twinsift.errors import SettingError
from twinsift.live import StoreError, page, story_store
from twinsift.live.store import Store

NEWS = pl.read_csv(Path(__file__).parents[2] / "examples" / "stories.csv")
START = datetime(2026, 5, 4, tzinfo=UTC)
QUAKE = [
    "Quake hits Port Alma, 12 dead",
    "12 killed in Port Alma quake",
    "Port Alma quake toll rises as rescuers dig",
    "Rescuers end search after Port Alma quake",
]
CUP = "Cup final sold out"
STORY = ["id", "story", "story_size"]


@pytest.fixture
def open_stories(open_index):
    return lambda *name, **settings: open_index(*name, stories=True, **{"model": "none"} | settings)


def item(name, text, hour=None, **more):
    dated = {} if hour is None else {"published": START + timedelta(hours=hour)}
    return {"id": name, "text": text, **dated, **more}


def partition(table):
    return {frozenset(ids) for ids in table.group_by("story").agg("id")["id"].to_list()}


def entry_ids(index):
    return [each.text for each in ElementTree.fromstring(index.atom()).findall("{*}entry/{*}id")]


def count(index, table):
    with closing(sqlite3.connect(index._store.path)) as database:
        return database.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def words(rng, size):
    return ["".join(rng.choices("bcdfghklmnprstvz", k=6)) for _ in range(size)]


def two_stories_and_their_bridge():
    """`a` and `b` share little with each other, and much with every one of the later reports."""
    rng = random.Random(1)
    common, left, right = words(rng, 1), words(rng, 12), words(rng, 12)
    first = [item("a", " ".join(left + common)), item("b", " ".join(common + right))]
    both = [" ".join(rng.sample(left + right, 22)) for _ in range(6)]
    return first, [item(f"c{at}", text) for at, text in enumerate(both)]


@pytest.mark.parametrize("size", [1, 7, 30])
def test_the_example_has_the_stories_of_a_batch_run(open_stories, size):
    index = open_stories()
    for part in NEWS.iter_slices(size):
        index.add(part)
    assert partition(index.table()) == partition(twinsift.stories(NEWS, model="none").table)


def test_ids_stay_when_an_article_comes_after_a_restart(open_stories):
    index = open_stories()
    quake, cup = index.add([item("a", QUAKE[0]), item("b", CUP)])["story"]
    index.close()
    index = open_stories()
    assert index.add([item("c", QUAKE[1]), item("d", CUP.upper())]).select(STORY).rows() == [
        ("c", quake, 2),
        ("d", cup, 2),
    ]
    assert index.table()["story"].to_list() == [quake, cup, quake, cup]


def test_a_merge_is_foreseen_by_a_query_told_and_resolved(open_stories):
    index, (first, bridge) = open_stories(match="exact"), two_stories_and_their_bridge()
    a, b = index.add(first)["story"]
    foreseen = index.query(bridge).select(STORY)
    assert a != b
    assert index.table()["story"].to_list() == [a, b]
    assert index.add(bridge).select(STORY).equals(foreseen)
    assert foreseen.select("story", "story_size").unique().rows() == [(a, 8)]
    assert index.events()[-1] == {"cursor": index.cursor, "type": "merged", "story": b, "into": a}
    assert index.story(b).equals(index.story(a))
    assert len(index.story(b)) == 8


@pytest.mark.parametrize("size", [1, 4])
def test_a_story_outlives_the_window_and_goes_with_its_last_item(open_stories, size):
    index = open_stories(window="6h")
    items = [item(f"q{at}", text, 5 * at) for at, text in enumerate(QUAKE)]
    stories = {s for at in range(0, 4, size) for s in index.add(items[at : at + size])["story"]}
    assert len(stories) == 1
    related = index.related("q0")
    assert related.columns == ["id", "story", "title", "url", "source", "published", "live"]
    assert related.select("id", "title", "live").rows() == [
        (f"q{at}", text, at >= 2) for at, text in enumerate(QUAKE)
    ]
    assert related.equals(index.related("q3"))
    assert index.remove(["q1", "q2"]) == 2
    assert index.related("q3")["id"].to_list() == ["q0", "q3"]
    index.add([item("x", CUP, 20), item("y", "Otters return to the lake", 25)])
    assert index.related("q0").is_empty()
    assert index.story(stories.pop()).is_empty()
    assert count(index, "past") == 0


def test_an_endless_story_keeps_its_atom_id_and_a_capped_past(open_stories, monkeypatch):
    monkeypatch.setattr(story_store, "MOST_PAST", 5)
    index, rng, seen = open_stories(window="3h", match="exact"), random.Random(2), set()
    theme = words(rng, 10)
    for hour in range(20):
        index.add(item(hour, " ".join(theme + words(rng, 2)), hour))
        seen.update(entry_ids(index))
    assert len(seen) == 1
    assert index.related(19).select("id", "live").rows() == [(k, k >= 16) for k in range(11, 20)]
    assert (count(index, "past"), count(index, "in_story")) == (5, 4)


def test_two_indexes_of_one_name_are_two_atom_feeds(tmp_path):
    ids = set()
    for folder in (tmp_path / "a", tmp_path / "b"):
        folder.mkdir()
        with twinsift.Index(folder / "news.db") as index:
            index.add(["red fox"])
            ids.add(ElementTree.fromstring(index.atom()).findtext("{*}id"))
    assert len(ids) == 2


def test_two_indexes_share_no_atom_id(open_stories):
    one, other = open_stories("one"), open_stories("other")
    one.add([CUP])
    other.add([QUAKE[0]])
    assert entry_ids(one) != entry_ids(other)


@pytest.mark.parametrize("size", [1, 5])
def test_templated_headlines_about_different_firms_stay_apart(open_stories, size):
    firms = "Acme Globex Initech Hooli Vandelay Wonka Soylent Tyrell Cyberdyne Oscorp".split()
    texts, index = [f"{firm} Q3 earnings beat expectations" for firm in firms], open_stories()
    for at in range(0, len(texts), size):
        index.add(texts[at : at + size])
    assert index.table()["story"].n_unique() == len(firms)


def test_undated_items_link_under_a_window_but_not_across_within(open_stories):
    def stories(name, **settings):
        index, desks = open_stories(name, **settings), ["world", "world", "local"]
        for at, desk in enumerate(desks):
            index.add(item(at, QUAKE[at], desk=desk))
        return index.table()["story_size"].to_list()

    assert stories("undated", window="1h") == [3, 3, 3]
    assert stories("within", within="desk") == [2, 2, 1]


def test_breadth_narrows_the_stories(open_stories):
    found = [open_stories(str(k), breadth=k).add(NEWS)["story"].n_unique() for k in (0, 0.5)]
    assert found[0] > found[1]


def test_stored_vectors_count(open_stories):
    def size(name, vector):
        index = open_stories(name, vectors="v")
        index.add(item("a", "storm shuts the harbour and the coast road", v=[1.0, 0.0]))
        later = item("b", "gales close harbour and coast to ferries", v=vector)
        return index.add(later)["story_size"][0]

    assert (size("alike", [1.0, 0.0]), size("unlike", [0.0, 1.0])) == (2, 1)


def test_reading_embeds_nothing_again(open_stories):
    embedded = []

    class Letters:
        def encode(self, texts):
            embedded.extend(texts)
            return np.array([[text.count(each) for each in "bdfkpqvwy"] for text in texts], "f")

    index = open_stories(model=Letters(), match="semantic=0.99")
    index.add([*QUAKE, CUP])
    assert CUP in embedded
    embedded.clear()
    assert CUP in index.html()
    assert CUP in index.feed()["text"]
    assert not embedded


def test_a_failed_write_leaves_no_trace(open_stories, monkeypatch):
    index, (first, bridge) = open_stories(match="exact"), two_stories_and_their_bridge()
    before, run = index.add(first).select(STORY), Store.run

    def failing(store, query, *values):
        if query == "COMMIT" and store.has_written:
            raise StoreError("The disk is full.")
        return run(store, query, *values)

    with monkeypatch.context() as patch:
        patch.setattr(Store, "run", failing)
        with pytest.raises(StoreError):
            index.add(bridge)
    assert index.table().select(STORY).equals(before)
    assert index.add(item("x", CUP))["story_size"].to_list() == [1]
    assert index.add(bridge)["story_size"].to_list() == [8] * 6


@pytest.mark.parametrize("representatives", ["sticky", "replace"])
def test_ids_change_only_by_told_merges_whatever_happens(open_stories, representatives):
    settings = {"window": "12h", "representatives": representatives, "match": "near=0.6"}
    index, rng = open_stories(**settings), random.Random(3)
    themes, known, removed = [words(rng, 7) for _ in range(4)], {}, set()
    for step in range(50):
        cursor, names = index.cursor, [str(rng.randrange(60)) for _ in range(rng.randint(1, 4))]
        if step % 7 == 6:
            index.remove(names)
            removed |= {*names}
        else:
            texts = (rng.choice(themes)[: rng.randint(4, 7)] + words(rng, 1) for _ in names)
            hour = step - rng.choice([0, 0, 5, 20])
            items = [
                item(a, " ".join(b), hour) for a, b in zip(sorted({*names}), texts, strict=False)
            ]
            foreseen = index.query(items).select(STORY)
            assert index.add(items).select(STORY).equals(foreseen)
            removed -= {*names}
        merges = {each["story"]: each["into"] for each in index.events(cursor) if "story" in each}
        table = index.table()
        now = dict(table.select("id", "story").rows())
        for name in (known.keys() & now.keys()) - {*names}:
            assert now[name] == merges.get(known[name], known[name])
        for row in table.iter_rows(named=True):
            assert row["story_size"] == [*now.values()].count(row["story"])
            assert row["story"] == now[row["duplicate_of"] or row["id"]]
        assert all(index.related(name).is_empty() for name in removed)
        assert count(index, "in_story") == len(now)
        known = now
        if step % 20 == 19:
            index.close()
            index = open_stories(**settings)


def test_the_views_are_those_of_a_batch_run_under_the_indexs_ids(open_stories):
    index, batch = open_stories(ignore="tags"), twinsift.stories(NEWS, model="none")
    story = dict(index.add(NEWS).select("id", "story").rows())
    assert index.stories().drop("story").equals(batch.stories.drop("story"))
    feed = index.feed(3)
    assert feed.select("rank", "position", "more", "title").equals(
        batch.feed(3).select("rank", "position", "more", "title")
    )
    assert feed["story"].to_list() == [story[name] for name in feed["id"]]
    assert index.feed(3, limit=2).equals(feed.filter(pl.col("rank") <= 2))
    assert index.stories(2).equals(index.stories().head(2))
    with pytest.raises(SettingError, match="limit"):
        index.feed(limit=-1)


def test_without_stories_each_group_is_one(open_index):
    index = open_index()
    assert index.feed().is_empty()
    table = index.add([item("a", CUP), item("b", QUAKE[0]), item("c", CUP), item("d", QUAKE[1])])
    assert "story" not in table.columns
    assert index.stories()["story_size"].to_list() == [2, 1, 1]
    assert index.related("c").select("id", "story").rows() == [(k, table["group"][0]) for k in "ac"]
    assert index.related("nobody").is_empty()
    assert len(entry_ids(index)) == 3


def test_the_report_is_rendered_while_others_write(open_stories, monkeypatch, tmp_path):
    index, data = open_stories(), []
    index.add(NEWS)
    index.mark([(1, 2)])
    stories, page_data = index.stories()["story"].to_list(), page.page_data

    def meanwhile(*given):
        writer = threading.Thread(target=index.add, args=(item(99, "Added meanwhile"),))
        writer.start()
        writer.join(30)
        assert not writer.is_alive()
        data.append(page_data(*given))
        return data[0]

    monkeypatch.setattr(page, "page_data", meanwhile)
    index.report(tmp_path / "report.html")
    assert "Port Alma" in (tmp_path / "report.html").read_text()
    assert data[0]["stories"]["stories"]["story"] == stories
    assert (data[0]["counts"]["total"], len(index)) == (30, 31)
