"""Killed writers, a full disk and rivals."""

import os
import random
import resource
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing

import pytest
import writer

import twinsift
from twinsift.live import StoreError, store

KILLS = int(os.environ.get("TWINSIFT_KILLS", 6))


def start(path, *batches):
    command = [sys.executable, writer.__file__, path, *map(str, batches)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def assert_whole(path, acknowledged):
    """The index is that of a batch run over whole batches, among them all those acknowledged."""
    with twinsift.Index(path) as index:
        table, items = index.table(), index.items()
        assert index.cursor == len(index) == len(table)
    stored = [*dict.fromkeys(int(name.split("-")[0]) for name in table["id"])]
    assert set(acknowledged) <= set(stored)
    assert items.to_dicts() == [row for number in stored for row in writer.batch(number)]
    assert table["duplicate_of"].equals(twinsift.dedupe(items, match="exact").table["duplicate_of"])
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_writer_killed_at_any_moment_loses_nothing_that_it_acknowledged(tmp_path):
    rng, path, acknowledged = random.Random(0), tmp_path / "index.db", []
    for _ in range(KILLS):
        # Like any producer, it sends again what it has no answer for.
        with start(path, len(acknowledged)) as process:
            lines = [process.stdout.readline()]
            time.sleep(rng.uniform(0, 0.1))
            process.kill()
            acknowledged += map(int, lines + process.stdout.readlines())
        assert_whole(path, acknowledged)


def test_two_writers_at_once_give_right_answers(tmp_path):
    path = tmp_path / "index.db"
    with start(path, 0, 30) as first, start(path, 15, 45) as second:
        assert (first.wait(), second.wait()) == (0, 0)
    assert_whole(path, range(45))


def test_a_writer_that_is_kept_waiting_says_so(open_index, tmp_path, monkeypatch):
    monkeypatch.setattr(store, "_WAIT_SECONDS", 0.05)
    index = open_index()
    with closing(sqlite3.connect(tmp_path / "index.db", isolation_level=None)) as rival:
        rival.execute("BEGIN IMMEDIATE")
        assert len(index.query(["red fox"])) == 1
        with pytest.raises(StoreError, match="Another process is writing"):
            index.add(["red fox"])
    assert index.add(["red fox"])["id"].to_list() == [0]


def test_a_full_disk_refuses_the_batch_whole_and_the_index_goes_on(open_index, tmp_path):
    index, acknowledged = open_index(match="exact"), []
    index.query(writer.batch(0))
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.getsignal(signal.SIGXFSZ)
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, limits[1]))
    try:
        with pytest.raises(StoreError, match="disk"):
            while True:
                index.add(writer.batch(len(acknowledged)))
                acknowledged.append(len(acknowledged))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert len(index) == writer.SIZE * len(acknowledged) > 0
    index.add(writer.batch(len(acknowledged)))
    assert_whole(tmp_path / "index.db", range(len(acknowledged) + 1))


def test_opening_and_a_long_query_wait_for_another_writer(tmp_path):
    """SQLite's own timeout covers neither the switch to its log nor a reader's first write."""
    path = tmp_path / "index.db"
    with closing(sqlite3.connect(path, isolation_level=None, check_same_thread=False)) as rival:

        def hold():
            rival.execute("BEGIN IMMEDIATE")
            threading.Timer(0.3, rival.rollback).start()

        hold()
        with twinsift.Index(path, match="exact", window="1h") as index:
            index.add(["blue owl"])
            hold()
            assert index.query(["red fox"] * 2001)["keep"].sum() == 1
