"""A released `DB.service` opens whole. Never rewrite one: a new format adds its own."""

import csv
import hashlib
import sqlite3
from contextlib import closing
from pathlib import Path

from running import Service, until
from sites import Site
from test_service_feeds import rss

import twinsift


def test_format_1_keeps_its_seen_entries_and_its_waiting_articles(tmp_path):
    with twinsift.Index(tmp_path / "news.db") as index:
        index.add([{"id": "other", "text": "Green finch"}])
    with Site({"/a": rss((3, "Grey heron"), (1, "Red fox"), (2, "Blue owl"))}) as site:
        (feeds := tmp_path / "feeds.txt").write_text(f"{site.url}/a")
        # A feed's key follows its address, and the port is another at each run.
        key = hashlib.sha256(f'"{site.url}/a"'.encode()).hexdigest()[:12]
        frozen = Path(__file__).with_name("format_1.sql").read_text()
        with closing(sqlite3.connect(tmp_path / "news.db.service")) as database:
            database.executescript(frozen.replace("2a79d7c6fe99", key))
        with Service(tmp_path, "--feeds", feeds, "--corpus", tmp_path / "store") as service:
            until(lambda: service.has(f"{key}:3"))
            assert service.metric("twinsift_live_items") == 2
            assert service.stop() == 0
    assert site.headers[0]["if-none-match"] == '"v1"'
    assert site.headers[0]["if-modified-since"] == "Mon, 04 May 2026 09:00:00 GMT"
    twinsift.Corpus(tmp_path / "store").export(tmp_path / "all.mm")
    with (tmp_path / "all.ids.csv").open() as listed:
        days = {row["id"]: row["day"] for row in csv.DictReader(listed)}
    assert days.keys() == {"w", "2a79d7c6fe99:1", "2a79d7c6fe99:2", f"{key}:3"}
    assert days["w"] == "2026-05-04"
