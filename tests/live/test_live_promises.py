"""The index against a slow twin that takes one item at a time, and against the batch run."""

import itertools
import random
from datetime import UTC, datetime, timedelta

import pytest
from oracle import Brute
from random_rows import KEEP_RULES, RULES, corpus, threshold

import twinsift
from twinsift.live import engine, sticky
from twinsift.match.matcher import Matcher

START = datetime(2024, 3, 1, tzinfo=UTC)
FATE = ["id", "keep", "duplicate_of", "match", "similarity"]


def some_settings(rng):
    match = {rule: threshold(rng, rule) for rule in rng.sample(RULES, rng.choice([1, 1, 2, 3]))}
    return {
        "match": match,
        "require": rng.choice(["any", "any", "all"]),
        "within": rng.choice([None, None, "shop"]),
        "shingle_size": rng.randint(1, 4),
    }


def cut(rng, rows):
    edges = sorted({0, len(rows), *rng.choices(range(len(rows)), k=rng.choice([0, 2, 8, 100]))})
    return [rows[start:stop] for start, stop in itertools.pairwise(edges)]


def without_groups(table):
    """With groups numbered as a batch run numbers them."""
    numbers = {None: None}
    groups = [numbers.setdefault(group, len(numbers)) for group in table["group"]]
    return table.select(*FATE, "group_size", "note").rows(), groups


@pytest.mark.parametrize("seed", range(16))
def test_without_a_window_it_keeps_what_dedupe_keeps(seed, open_index):
    rng = random.Random(seed)
    rows, settings = corpus(rng, 60), some_settings(rng) | {"conflicts": seed % 2 == 0}
    expected = twinsift.dedupe(rows, keep="first", **settings).table
    answers = []
    for part in cut(rng, rows):
        index = open_index(keep="first", **settings) if not answers or rng.random() < 0.1 else index  # noqa: F821
        asked = index.query(part)
        answers += index.add(part).select("id", "keep", "duplicate_of").rows()
        assert asked.select("id", "keep", "duplicate_of").rows() == answers[-len(part) :]
    assert answers == expected.select("id", "keep", "duplicate_of").rows()
    assert without_groups(index.table()) == without_groups(expected)


class Twin:
    """Sticky representatives under `first`, read literally. Dates never leap."""

    def __init__(self, versions, settings, hours):
        brute = Brute(versions, **settings, hours=hours)
        self.rows, self.stands_for, self.hours = versions, brute.stands_for, hours
        self.owner, self.marks, self.clock = {}, set(), None

    def place(self, at, promoted=()):
        name = self.rows[at]["id"]
        closed = {o for i, o in self.owner.items() if (self.rows[i]["id"], name) in self.marks}
        kept = sorted(i for i, owner in self.owner.items() if owner == i and i not in closed)
        kept.sort(key=lambda i: i in promoted)
        self.owner[at] = next((k for k in kept if (k, at) in self.stands_for), at)

    def leave(self, gone):
        orphans = [i for i, owner in self.owner.items() if owner in gone and i not in gone]
        self.owner = {i: o for i, o in self.owner.items() if i not in gone and o not in gone}
        for at in sorted(orphans):
            self.place(at, orphans)

    def too_old(self):
        return {
            i for i in self.owner if self.hours and self.rows[i]["hour"] < self.clock - self.hours
        }

    def add(self, at):
        row = self.rows[at]
        self.clock = max(self.clock or 0, row["hour"])
        self.leave(self.too_old())
        self.place(at)
        return self.fate(at)

    def fate(self, at):
        owner = self.owner[at]
        return self.rows[at]["id"], None if owner == at else self.rows[owner]["id"]

    def end_of_batch(self):
        self.leave(self.too_old())


def stream(rng, size):
    """Rows whose dates creep forwards, some of them late."""
    rows, hour = corpus(rng, size), 0
    for at, row in enumerate(rows):
        hour += rng.choice([0, 0, 0, 1])
        own = hour - rng.choice([0] * 8 + [1, 3]) * (at > 2)
        own = max(own, 0)
        row |= {"hour": own, "published": START + timedelta(hours=own), "votes": at}
    return rows


@pytest.mark.parametrize("seed", range(12))
def test_a_window_gives_the_same_answers_however_items_are_batched(seed, open_index, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(engine, "_STEPS", rng.choice([7, 2000]))
    monkeypatch.setattr(engine, "_LEAST_WASTE", rng.choice([0, 10_000]))
    monkeypatch.setattr(sticky, "_MANY", seed % 2 * 200)
    rows, settings, hours = stream(rng, 70), some_settings(rng), rng.choice([3, 4, 8])
    twin = Twin(rows, settings, hours)
    pairs = [(rows[a]["id"], rows[b]["id"]) for a, b in sorted(twin.stands_for)]
    marks = rng.sample(pairs, min(len(pairs), rng.choice([0, 0, 10])))
    twin.marks = {*marks, *((b, a) for a, b in marks)}
    expected = [twin.add(at) for at in range(len(rows))]
    twin.end_of_batch()
    runs = []
    for name, parts in (("whole", [rows]), ("cut", cut(rng, rows))):
        index = open_index(name, window=f"{hours}h", keep="first", conflicts=False, **settings)
        index.mark(marks)
        answers = [
            row for part in parts for row in index.add(part).select("id", "duplicate_of").rows()
        ]
        assert answers == expected
        assert index.table().select("id", "duplicate_of").rows() == [
            *map(twin.fate, sorted(twin.owner))
        ]
        runs.append(
            (index.table(), sorted(map(repr, ({**e, "cursor": 0} for e in index.events()))))
        )
    assert runs[0][0].equals(runs[1][0])
    assert runs[0][1] == runs[1][1]


def test_copies_are_not_compared_again_whenever_their_kept_item_expires(open_index, monkeypatch):
    index, judge, judged = open_index(window="500s"), Matcher.judge, []
    rows = [{"text": "Red fox", "published": START + timedelta(seconds=k)} for k in range(551)]
    index.add(rows[:501])
    monkeypatch.setattr(
        Matcher, "judge", lambda *a, **k: judged.append(len(a[1])) or judge(*a, **k)
    )
    assert index.add(rows[501:])["duplicate_of"].to_list() == [*range(1, 51)]
    assert index.table()["duplicate_of"].to_list() == [None] + [50] * 500
    assert sum(judged) < 50 * 500


def replayed(events):
    """Each live id's group and whether it is kept, from the events alone."""
    live = {}
    for event in events:
        if event["type"] in ("expired", "removed"):
            del live[event["id"]]
        elif event["type"] != "merged":
            live[event["id"]] = event["group"], event["type"] != "absorbed"
    return live


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("representatives", ["sticky", "replace"])
def test_the_promises_hold_after_every_operation(representatives, seed, open_index):
    rng = random.Random(seed)
    rows, settings = stream(rng, 60), some_settings(rng)
    waiting = rows
    hours, keep = rng.choice([None, 4, 9]), rng.choice(KEEP_RULES)
    groups = rng.choice(["direct", "connected"]) if representatives == "replace" else "direct"
    rules = {"keep": keep, "groups": groups, "conflicts": False, **settings}
    index = open_index(window=hours and f"{hours}h", representatives=representatives, **rules)
    live, marks, kept_before = {}, [], set()
    while waiting:
        action, touched = (
            rng.choice(["add"] * 4 + ["again", "update", "remove", "mark", "reopen"]),
            set(),
        )
        some = rng.sample(sorted(live), min(len(live), 3))
        if action == "add":
            part, waiting = waiting[: (count := rng.randint(1, 9))], waiting[count:]
            index.add(part)
            live |= {row["id"]: row for row in part}
        elif action == "again":
            before, cursor = index.table(), index.cursor
            index.add([live[name] for name in some])
            assert index.table().equals(before)
            assert index.cursor == cursor
        elif action == "update":
            part = [
                live.pop(name) | {"text": f"{rng.choice(waiting)['text']} {rng.random()}"}
                for name in some
            ]
            index.add(part)
            live, touched = live | {row["id"]: row for row in part}, set(some)
        elif action == "remove":
            assert index.remove([*some, "no such id"]) == len(some)
            live = {name: row for name, row in live.items() if name not in some}
        elif action == "mark":
            grouped = (
                index.table().drop_nulls("group").group_by("group", maintain_order=True).agg("id")
            )
            marks += [tuple(rng.sample(ids, 2)) for ids in grouped["id"].to_list()[:2]]
            index.mark(marks)
        else:
            index = open_index()
        table = index.table()
        if hours and live:
            gone = live.keys() - set(table["id"])
            newest = max(row["hour"] for row in rows[: len(rows) - len(waiting)])
            assert gone == {name for name, row in live.items() if row["hour"] < newest - hours}
            live = {name: row for name, row in live.items() if name not in gone}
        assert table["id"].to_list() == [*live]
        assert len(index) == len(live)
        owner = {
            name: name if of is None else of
            for name, of in table.select("id", "duplicate_of").rows()
        }
        kept = {name for name in owner if owner[name] == name}
        assert all(owner[a] != owner[b] for a, b in marks if a in owner and b in owner)
        if representatives == "replace" and live:
            expected = twinsift.dedupe([*live.values()], decisions=marks, **rules).table
            assert without_groups(table) == without_groups(expected)
        elif live:
            brute, names = Brute([*live.values()], **settings), [*live]
            stands_for = {(names[a], names[b]) for a, b in brute.stands_for}
            assert all((owner[name], name) in stands_for for name in owner.keys() - kept)
            marked = {name for mark in marks for name in mark}
            for a, b in itertools.combinations(kept - marked, 2):
                assert not {(a, b), (b, a)} <= stands_for
            assert (kept_before - touched) & live.keys() <= kept
        kept_before, told = kept, replayed(index.events())
        assert {name: fate[1] for name, fate in told.items()} == dict(
            table.select("id", "keep").rows()
        )
        for name, group in table.select("id", "group").drop_nulls().rows():
            assert told[name][0] == group
            assert name in index.group(group)["id"]
