"""The files of released formats open whole. Never rewrite one: a new format adds its own."""

import sqlite3
from contextlib import closing
from pathlib import Path

import twinsift


def test_format_1_opens_whole_and_goes_on(tmp_path):
    with closing(sqlite3.connect(tmp_path / "index.db")) as database:
        database.executescript(Path(__file__).with_name("format_1.sql").read_text())
    with twinsift.Index(tmp_path / "index.db") as index:
        assert index.settings.match == {"url": 1, "near": 0.8}
        assert index.table().select("id", "group", "duplicate_of", "story").rows() == [
            (2, 1, None, 1), (3, 1, 2, 1), (4, None, None, 1)
        ]  # fmt: skip
        assert index.items(3).select("text", "votes").row(0) == ("QUAKE HITS PORT ALMA", 7)
        assert index.related(1)["id"].to_list() == [1, 2, 3, 4]
        assert [event["type"] for event in index.events(2)[:2]] == ["expired", "promoted"]
        copies = [
            {"id": name, "text": "Quake hits Port Alma", "published": "2024-03-01 09:00"}
            for name in (5, 6)
        ]
        assert index.add(copies)["duplicate_of"].to_list() == [2, None]
