"""Writers that are killed, that race, and that clean up under a reader."""

import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import pytest
from gensim.corpora import Dictionary, MmCorpus

from twinsift import Corpus, InputError
from twinsift.corpus import word_frequencies
from twinsift.corpus.shelves import shelf_at

# It stops after the nth call of a method. In a folder, the fourth write is made under the lock.
VICTIM = """
import sys, time
from twinsift import Corpus
from twinsift.corpus.shelves import shelf_at

store, method, nth = sys.argv[1:]
kind, calls = type(shelf_at(store)), []
real = getattr(kind, method)

def stopping(*given):
    calls.append(real(*given))
    if len(calls) == int(nth):
        print("stopped", flush=True)
        time.sleep(600)

setattr(kind, method, stopping)
Corpus(store).add([{"id": "victim", "text": "news victim", "published": "2024-01-01"}])
"""
RACER = """
import sys
from twinsift import Corpus

print("ready", flush=True)
input()
for word in [f"{sys.argv[2]}{n}" for n in range(8)] + ["shared"]:
    Corpus(sys.argv[1]).add([{"id": word, "text": f"news {word}", "published": "2024-01-01"}])
"""


def add(store, word, day="2024-01-01"):
    return Corpus(store).add([{"id": word, "text": f"news {word}", "published": day}])


def start(*arguments):
    command = [sys.executable, "-c", *arguments]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


@pytest.fixture
def stored(store, tmp_path):
    """Gives the ids, having checked that the matrix and the dictionary agree with them."""

    def stored():
        done = Corpus(store).export(tmp_path / "all.mm")
        ids, words = (
            pl.read_csv(done.ids)["id"].to_list(),
            Dictionary.load_from_text(done.dictionary),
        )
        rows = [[words[at] for at, _ in row] for row in MmCorpus(done.matrix)]
        assert rows == [["news", name] for name in ids]
        assert words.num_docs == words.dfs[0] == len(ids) == len(words) - 1
        return ids

    return stored


@pytest.mark.parametrize("moment", ["write 1", "write 3", "write 4", "swap 1"])
def test_a_killed_writer_leaves_a_whole_state(store, stored, files, moment):
    if moment == "write 4" and store.startswith("s3://"):
        moment = "write 2"
    add(store, "first")
    with start(VICTIM, store, *moment.split()) as victim:
        assert victim.stdout.readline() == "stopped\n"
        victim.send_signal(signal.SIGKILL)
    before = ["first", *["victim"] * (moment == "swap 1")]
    assert stored() == before
    add(store, "next")
    assert stored() == [*before, "next"]
    # What a writer superseded just before it died waits for a full sweep.
    assert len(files()) == 4 + 3 * (moment == "swap 1")


def test_racing_writers_lose_nothing_and_break_no_reader(store, stored, files):
    add(store, "first")
    racers = [start(RACER, store, name) for name in "xyz"]
    assert [racer.stdout.readline() for racer in racers] == ["ready\n"] * 3
    for racer in racers:
        print(file=racer.stdin, flush=True)
    seen = []
    while any(racer.poll() is None for racer in racers):
        earlier, seen = seen, stored()
        assert seen[: len(earlier)] == earlier
    assert [(racer.communicate()[0], racer.returncode) for racer in racers] == [("", 0)] * 3
    assert sorted(stored()) == ["first", "shared", *(f"{k}{n}" for k in "xyz" for n in range(8))]
    assert len(files()) == 4


def test_of_simultaneous_swaps_one_wins(store):
    """For S3 this also shows that the server honours conditional writes."""
    shelf, version = shelf_at(store), None
    shelf.write("other", b"")
    with ThreadPoolExecutor(4) as pool:
        for turn in range(3):
            drafts = [f"{turn} {n}".encode() for n in range(4)]
            won = list(pool.map(shelf.swap, ["x"] * 4, drafts, [version] * 4))
            content, version = shelf.read("x")
            assert won == [draft == content for draft in drafts]


def test_a_server_that_ignores_conditions_gets_no_store(s3, objects, monkeypatch):
    monkeypatch.setattr("twinsift.io.s3.swap", lambda *_: True)
    with pytest.raises(InputError, match="ignores conditional writes"):
        add(s3, "first")
    assert not objects.all()


def before_first(monkeypatch, store, method, ending, intrusion):
    kind = type(shelf_at(store))
    real = getattr(kind, method)

    def intruded(self, name, *more):
        if name.endswith(ending):
            monkeypatch.setattr(kind, method, real)
            intrusion(self, name, *more)
        return real(self, name, *more)

    monkeypatch.setattr(kind, method, intruded)


def test_a_reader_outlives_the_files_it_was_to_read(store, stored, monkeypatch):
    add(store, "first")
    before_first(monkeypatch, store, "read", ".mm", lambda *_: add(store, "second"))
    assert stored() == ["first", "second"]
    before_first(monkeypatch, store, "read", ".txt", lambda *_: add(store, "third"))
    assert word_frequencies(store, lambda words: words.hashes).texts == 3


def test_a_swap_whose_answer_is_lost_counts_once(store, stored, files, monkeypatch):
    add(store, "first")
    before_first(monkeypatch, store, "swap", ".json", lambda shelf, *given: shelf.swap(*given))
    add(store, "second")
    assert stored() == ["first", "second"]
    assert len(files()) == 4


def test_old_leftovers_go_in_time_and_other_files_stay(tmp_path):
    add(tmp_path, "first")
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    (tmp_path / "manifest.json").write_text(json.dumps(manifest | {"generation": 99}))
    names = ["0000000007-0123456789ab-undated.mm", "0000000101-0123456789ab-undated.mm", "notes"]
    paths = [tmp_path / "data" / name for name in names]
    for path in paths:
        path.touch()
    add(tmp_path, "second")
    assert list(map(Path.exists, paths)) == [False, True, True]
