"""What a user of the index sees."""

import io
import json
import random
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from PIL import Image
from random_rows import corpus
from test_pages import page, prose

import twinsift
from twinsift.cli import main
from twinsift.live import CursorError, engine

START = datetime(2024, 3, 1, tzinfo=UTC)
TEXT = "The harbour bridge reopens to buses and bicycles on Monday"


def at(hours, name=None, text=TEXT):
    return {
        "id": hours if name is None else name,
        "text": text,
        "published": START + timedelta(hours=hours),
    }


def of(table):
    return table["duplicate_of"].to_list()


def one_by_one(index, rows):
    return [of(index.add([row]))[0] for row in rows]


@pytest.mark.parametrize("representatives", ["sticky", "replace"])
@pytest.mark.parametrize(
    ("hours", "expected"), [((0, 5, 20), [None, 0, None]), ((0, 5, 10), [None, 0, 5])]
)
def test_items_expire_and_the_next_is_promoted(hours, expected, representatives, open_index):
    rows, settings = [*map(at, hours)], {"window": "6h", "representatives": representatives}
    assert one_by_one(open_index("single", **settings), rows) == expected
    assert of(open_index("batch", **settings).add(rows)) == expected


def test_a_group_keeps_its_id_when_its_kept_item_expires(open_index):
    index = open_index(window="6h")
    groups = [index.add([at(hours)])["group"][0] for hours in (0, 5, 10)]
    assert groups == [None, 1, 1]
    assert [(e["type"], e["id"], e["group"], e.get("duplicate_of")) for e in index.events(1)] == [
        ("absorbed", 5, 1, 0),
        ("expired", 0, 1, None),
        ("promoted", 5, 1, None),
        ("absorbed", 10, 1, 5),
    ]
    assert index.events(index.cursor) == []


@pytest.mark.parametrize("representatives", ["sticky", "replace"])
def test_a_merged_groups_id_still_resolves(representatives, open_index):
    index = open_index(shingle_size=1, conflicts=False, representatives=representatives)
    index.add([" ".join(f"w{k}" for k in range(first, first + 10)) for first in (0, 1, 2)])
    assert index.table()["group"].to_list() == [1, 1, None]
    index.remove(0)
    (merge,) = (event for event in index.events() if event["type"] == "merged")
    assert {merge["group"], merge["into"]} == {1, 3}
    assert index.group(1)["id"].to_list() == index.group(3)["id"].to_list() == [1, 2]
    index.remove([1, 2])
    assert index.group(1).is_empty()


@pytest.mark.parametrize("place", [0, 1, 3])
@pytest.mark.parametrize("wrong", [10, 24 * 365, 24 * 365 * 75])
def test_one_wrong_future_date_does_not_empty_the_window(wrong, place, open_index):
    index, rows = open_index(window="6h"), [at(k, text=prose(k, 9)) for k in range(4)]
    rows.insert(place, at(wrong, text="a misprint"))
    assert one_by_one(index, [*rows, at(4, text=prose(0, 9))]) == [None] * 5 + [0]
    index.add([at(k, f"later {k}", prose(k, 9)) for k in range(5, 30)])
    assert wrong not in index


def test_a_stream_goes_on_after_a_long_silence_and_after_a_wrong_start(open_index):
    index = open_index(window="6h")
    index.add([at(0), at(1), at(100), at(101)])
    assert index.table().select("id", "duplicate_of").rows() == [(100, None), (101, 100)]
    misled = open_index("misled", window="6h")
    assert of(misled.add([at(900_000), at(900_004), at(0), at(1)]))[2:] == [None, 0]
    assert 0 in misled


def soon(hours, name, text=TEXT):
    return {"id": name, "text": text, "published": datetime.now(UTC) + timedelta(hours=hours)}


@pytest.mark.parametrize("ahead", [[5.9], [8, 8], [8.5, 8.9], [23]])
def test_dates_from_a_wrong_time_zone_expire_nothing(ahead, open_index):
    index = open_index(window="6h")
    index.add([soon(-0.5, "a"), soon(0, "b", "other")])
    one_by_one(index, [soon(hours, "wrong", f"version {k}") for k, hours in enumerate(ahead)])
    assert of(index.add([soon(-0.2, "c")])) == ["a"]
    assert index.table("b")["weight"][0] == pytest.approx(2, abs=0.01)


@pytest.mark.parametrize("start", [0, 50_000])
def test_a_stream_that_runs_ahead_of_the_present_still_expires(start, open_index):
    rows = [soon(start + hours, hours) for hours in (0, 5, 10)]
    assert one_by_one(open_index(window="6h"), rows) == [None, 0, 5]


def test_an_item_that_comes_again_after_its_window_is_late_and_makes_no_event(open_index):
    index = open_index(window="6h")
    index.add([at(0)])
    assert of(index.add([at(4), at(8), at(0)])) == [0, 4, 4]
    assert [event["type"] for event in index.events() if event["id"] == 0] == ["kept", "expired"]
    with pytest.raises(twinsift.InputError, match="not this index's cursor"):
        index.events(index.cursor + 1)
    with pytest.raises(twinsift.InputError, match="years 1 to 9999"):
        index.add([{"text": TEXT, "published": "9999-12-31T23:59:59-05:00"}])


def test_a_late_item_is_compared_but_one_older_than_the_window_is_not_stored(open_index):
    index = open_index(window="6h")
    index.add([at(10), at(14, text="other"), at(15, text="third")])
    table = index.add([at(9), at(5), at(2)])
    assert table.select("duplicate_of", "note").rows() == [
        (10, None),
        (10, None),
        (None, "older than the window"),
    ]
    assert index.table()["id"].to_list() == [10, 14, 15, 9]


def test_an_undated_item_expires_by_its_arrival(open_index, monkeypatch):
    index, hour = open_index(window="6h"), 3_600_000_000
    for hours, name, expected in ((0, "a", None), (5, "b", "a"), (10, "c", "b"), (20, "d", None)):
        monkeypatch.setattr(engine, "now", lambda hours=hours: 10**15 + hours * hour)
        assert of(index.add([{"id": name, "text": TEXT}])) == [expected]
    assert of(index.add([at(0), at(1), at(2)])) == ["d"] * 3
    assert len(index) == 4


def test_the_file_and_the_lookup_stay_bounded(open_index, tmp_path, monkeypatch):
    monkeypatch.setattr(engine, "_LEAST_WASTE", 100)
    sizes = []
    for first in range(0, 9000, 1500):
        with open_index(window="2h") as index:
            for start in range(first, first + 1500, 250):
                index.add([at(k / 60, k, prose(k // 2, 12)) for k in range(start, start + 250)])
                assert index._engine._lookup.size < 1000
        sizes.append((tmp_path / "index.db").stat().st_size)
    assert max(sizes) <= 1.2 * sizes[1]
    with pytest.raises(CursorError, match="no longer kept"):
        open_index().events(after=0)


def test_it_remembers_its_items_and_settings_and_refuses_others(open_index):
    with open_index(match=["url", "near=0.7"], window="6h") as index:
        index.add([at(0)])
    assert of(open_index().add([at(1)])) == [0]
    assert open_index(window=timedelta(hours=6), threads=1).settings.match == {
        "url": 1,
        "near": 0.7,
    }
    for settings, message in (
        ({"match": "near"}, "match url=1,near=0.7, not near=0.8"),
        ({"window": "1d"}, "window 6h, not 1d"),
        ({"conflicts": False}, "conflicts on, not off"),
    ):
        with pytest.raises(twinsift.SettingError, match=message):
            open_index(**settings)


def test_other_files_and_newer_formats_are_refused_and_left_alone(open_index, tmp_path):
    (tmp_path / "text.db").write_text("id,text\n" * 100)
    open_index("newer").close()
    for name, statement in (
        ("other", "CREATE TABLE mine (a)"),
        ("newer", "PRAGMA user_version = 2"),
    ):
        with closing(sqlite3.connect(tmp_path / f"{name}.db")) as database:
            database.execute(statement)
    for name, message in (
        ("text", "not a database"),
        ("other", "no twinsift index"),
        ("newer", "Upgrade"),
    ):
        before = (tmp_path / f"{name}.db").read_bytes()
        with pytest.raises(twinsift.Error, match=message):
            open_index(name)
        assert (tmp_path / f"{name}.db").read_bytes() == before


def test_the_same_item_again_changes_nothing_and_new_content_updates_it(open_index):
    index, row = open_index(), {"id": "a", "text": TEXT, "votes": 1}
    assert index.add([row, row, {"id": "b", "text": TEXT}])["keep"].to_list() == [True, True, False]
    cursor = index.cursor
    assert index.add(row | {"votes": 2}).select("keep", "group_size").row(0) == (True, 2)
    assert (len(index), index.cursor, index.items("a")["votes"][0]) == (2, cursor, 2)
    assert index.add(row | {"text": f"{TEXT} again"}).select("keep", "group").row(0) == (True, 1)
    index.add(row | {"text": "Something else"})
    assert index.table().select("id", "keep", "group").rows() == [
        ("b", True, None),
        ("a", True, None),
    ]
    with pytest.raises(twinsift.InputError, match='different items with the id "c"'):
        index.add([{"id": "c", "text": "one"}, {"id": "c", "text": "two"}])


def test_marked_items_never_share_a_group(open_index):
    index = open_index()
    index.add([at(0), at(1)])
    index.mark([(0, 1)])
    assert of(open_index().add([at(2)])) == [0]
    assert index.table()["keep"].to_list() == [True, True, False]
    index.remove(1)
    assert of(index.add([at(1)])) == [None]


def test_sticky_keeps_what_replace_gives_up(open_index):
    rows = [{"id": "short", "text": TEXT}, {"id": "long", "text": f"{TEXT} morning"}]
    sticky, replace = (
        open_index(r, keep="longest", representatives=r) for r in ("sticky", "replace")
    )
    assert one_by_one(sticky, rows) == [None, "short"]
    assert one_by_one(replace, rows) == [None, None]
    assert replace.table().select("duplicate_of", "group").rows() == [("long", 1), (None, 1)]
    assert of(open_index("together", keep="longest").add(rows)) == ["long", None]


def test_weights_favour_the_fresh_and_penalise_duplicates(open_index):
    rows = [at(0), at(6), at(12, text="other")]
    assert open_index().add(rows)["weight"].to_list() == [1.25, 0.3, 2]
    tuned = open_index(freshness=3, half_life="12h", penalty=0.5)
    assert tuned.table()["weight"].to_list() == pytest.approx(
        [2.5, (1 + 3 * 0.5**0.5) / 2, 4], abs=1e-4
    )


def test_ids_and_columns_come_back_as_given(open_index):
    index = open_index()
    assert index.add(["red fox", "owl"])["id"].to_list() == [0, 1]
    assert index.add(["Red fox"]).select("id", "duplicate_of").row(0) == (2, 0)
    rows = [{"id": name, "text": "frog", "tags": ["a"]} for name in (2**63 + 1, "007", 7)]
    assert of(index.add(rows)) == [None, 2**63 + 1, 2**63 + 1]
    assert index.table()["id"].to_list() == [0, 1, 2, 2**63 + 1, "007", 7]
    assert index.items(["007", "7"]).to_dicts() == rows[1:]
    assert index.add([]).columns == index.table().columns


def test_an_item_may_lack_what_one_rule_reads(open_index):
    index = open_index(match=["url", "near"], within="desk", window="1d")
    rows = [{"url": "https://a.example/x"}, {"text": TEXT}, {"url": "http://a.example/x/"}]
    assert one_by_one(index, [row | {"desk": 1} for row in rows]) == [None, None, 0]
    assert index.add({"text": TEXT})["note"].to_list() == ["no desk"]
    with pytest.raises(twinsift.InputError, match="no column"):
        index.add([{"body": TEXT}])


def test_pages_are_compared_on_their_content(open_index):
    rows = [
        {"html": page(text, f"<title>Site {n}</title>")} for n, text in enumerate([TEXT, TEXT, ""])
    ]
    index = open_index()
    assert index.add(rows).select("duplicate_of", "note").rows() == [
        (None, None),
        (0, None),
        (None, "no content"),
    ]
    assert index.items(1).select("title", "text").row(0) == ("Site 1", TEXT)


@pytest.mark.parametrize("seed", range(4))
def test_tfidf_with_a_corpus_keeps_what_dedupe_keeps(seed, open_index, tmp_path):
    rng = random.Random(seed)
    rows = corpus(rng, 80)
    twinsift.Corpus(tmp_path / "corpus").add(rows)
    settings = {"match": {"tfidf": rng.choice([0.3, 0.6, 0.9])}, "corpus": tmp_path / "corpus"}
    assert one_by_one(open_index(**settings), rows) == of(twinsift.dedupe(rows, **settings).table)


def test_tfidf_learns_its_weights_from_the_stream(open_index):
    texts = [prose(k, 30) for k in range(20)]
    texts += [" ".join(reversed(texts[k].lower().strip(".").split())) for k in (0, 19)]
    assert one_by_one(open_index(match="tfidf"), texts) == [None] * 20 + [0, 19]


@pytest.mark.parametrize("size", [60, 6000])
def test_vectors_keep_what_dedupe_keeps(size, open_index):
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(size // 2, 96)) * np.linspace(3, 0.1, 96)
    vectors = centres[rng.integers(len(centres), size=size)] + rng.normal(0, 0.45, (size, 96))
    rows = pl.DataFrame({"id": range(size), "v": vectors})
    settings = {"match": "semantic", "vectors": "v"}
    index = open_index(**settings)
    found = [of(index.add(part)) for part in rows[:-20].iter_slices(size // 12)]
    found += [of(open_index().add(part)) for part in rows[-20:].iter_slices(10)]
    expected = of(twinsift.dedupe(rows, **settings).table)
    assert [each for part in found for each in part] == expected
    assert size / 10 < expected.count(None) < size * 0.9
    with pytest.raises(twinsift.InputError, match="3 and 96 numbers"):
        index.add([{"v": [1, 2, 3]}])


def test_paraphrases_match_after_a_restart_and_no_text_is_embedded_twice(open_index, monkeypatch):
    from twinsift.encoders.loading import load

    texts = [
        "Twelve people were killed in the Port Alma earthquake",
        "🙂🙃",
        "The Port Alma earthquake killed 12 people",
        "The Port Alma earthquake killed 20 people",
        "🙂🙃",
    ]
    open_index(match="semantic").add(texts[:2])
    model, embedded = load("all-MiniLM-L6-v2"), []
    embed = type(model).embed
    monkeypatch.setattr(type(model), "embed", lambda *a: embedded.extend(a[1]) or embed(*a))
    assert one_by_one(open_index(), texts[2:]) == [0, None, 1]
    assert embedded == texts[2:4]


def photo(seed, side=240):
    pixels = np.random.default_rng(seed).integers(256, size=(12, 12, 3), dtype=np.uint8)
    Image.fromarray(pixels).resize((side, side), Image.BICUBIC).save(stream := io.BytesIO(), "JPEG")
    return stream.getvalue()


def test_text_or_picture_matches_after_the_file_has_gone(open_index, tmp_path):
    (tmp_path / "a.jpg").write_bytes(photo(1))
    open_index(match=["near", "image"]).add([{"text": TEXT, "image": tmp_path / "a.jpg"}])
    (tmp_path / "a.jpg").unlink()
    rows = [{"text": "other", "image": image} for image in (photo(1, 160), tmp_path / "a.jpg")]
    rows += [{"image": photo(2)}, {"text": TEXT}, {"image": b"junk"}, {"image": photo(2, 300)}]
    index = open_index()
    tables = pl.concat(index.add([row]) for row in rows)
    assert of(tables) == [0, None, None, 0, None, 3]
    assert tables["note"][4] is not None


@pytest.mark.parametrize("representatives", ["sticky", "replace"])
def test_a_logo_frees_its_articles_once_it_is_known_for_one(representatives, open_index):
    index = open_index(match=["near", "image"], representatives=representatives)
    one_by_one(index, [{"text": prose(k, 40), "image": photo(1)} for k in range(9)])
    assert index.table()["keep"].all()


def test_the_commands(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pl.DataFrame([at(0), at(1)]).with_columns(votes=5).write_csv("a.csv")
    pl.DataFrame([at(2)]).write_ndjson("b.jsonl")

    def run(command):
        status, (out, err) = main(["index", *command.split()]), capsys.readouterr()
        return status, [*map(json.loads, out.splitlines())], err

    assert run("query news.db b.jsonl")[::2] == (
        2,
        "twinsift: There is no index news.db. Make it with twinsift index add.\n",
    )
    assert run("add news.db a.csv --window 6h")[2].endswith(
        "1 kept, 1 duplicate. The index holds 2 items.\n"
    )
    assert run("query news.db b.jsonl")[1][0]["duplicate_of"] == "0"
    assert run("add news.db b.jsonl --window 1h")[0] == 2
    assert run("remove news.db 0 9")[2] == "Removed 1 of 2.\n"
    assert run("export news.db --table table.csv -o kept.jsonl")[0] == 0
    assert pl.read_csv("table.csv").select("id", "keep").rows() == [(1, True)]
    assert pl.read_ndjson("kept.jsonl").select("text", "votes").rows() == [(TEXT, "5")]
    assert [event["type"] for event in run("events news.db --after 2")[1]] == [
        "removed",
        "promoted",
    ]


def test_an_id_with_a_nul_is_refused_and_names_no_other_item(open_index):
    index = open_index()
    index.add([{"id": "a", "text": TEXT}])
    assert "a\0b" not in index
    assert (index.remove("a\0b"), len(index)) == (0, 1)
    with pytest.raises(twinsift.InputError, match=r"row 1 .* NUL"):
        index.add([{"id": name, "text": TEXT} for name in ("b", "a\0b")])


@pytest.mark.parametrize("representatives", ["sticky", "replace"])
@pytest.mark.parametrize(
    "ascending",
    [
        (1.234, 2, 10),
        (-2.5, 0, 1e30),
        (2**62, 2**62 + 1, 2**62 + 2),
        ("1999-01-01", "2024-01-01", "2024-01-01 08:00:00.5"),
        (None, "2024-01-01", "high", 3),
    ],
)
def test_ranks_that_came_in_different_calls_can_be_compared(ascending, representatives, open_index):
    index = open_index(keep="max:votes", representatives=representatives)
    one_by_one(index, [{"text": TEXT, "votes": votes} for votes in (ascending[0], *ascending)])
    index.remove(0)
    assert index.table().filter("keep")["id"].to_list() == [len(ascending)]


def test_an_id_that_expires_earlier_in_the_batch_comes_back_as_a_new_item(open_index):
    first = [at(0, "a", "old"), at(3, "b"), at(6, "c")]
    later = [at(7, "d", "other"), at(10, "a")]
    single, batch = (open_index(name, window="6h") for name in ("single", "batch"))
    single.add(first)
    batch.add(first)
    assert one_by_one(single, later) == of(batch.add(later)) == [None, "c"]


def test_an_id_with_a_lone_surrogate_is_refused(open_index):
    with pytest.raises(twinsift.InputError, match="lone surrogate"):
        open_index().add([{"id": "a\ud800", "text": TEXT}])
