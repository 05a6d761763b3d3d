"""Runs in pieces as users meet them: the command, a cluster, interruptions and faults."""

import gc
import os
import random
import signal
import socket
import threading
import time
from pathlib import Path

import polars as pl
import pytest
from filelock import FileLock
from random_rows import corpus
from samples import prose

import twinsift
from twinsift.cli import main
from twinsift.errors import Outage
from twinsift.scale.engine import memory
from twinsift.scale.links import set_links, survey
from twinsift.scale.result import SpilledResult
from twinsift.scale.settle import bins
from twinsift.scale.shards import Shards

SPILLING = "--memory 1MB --scratch scratch"


@pytest.fixture(autouse=True)
def shards(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(memory, "piece_size", lambda *_: 12_000)
    rows = pl.DataFrame(corpus(random.Random(4), 150), infer_schema_length=None)
    Path("in").mkdir()
    for at, part in enumerate(rows.iter_slices(50)):
        part.write_ndjson(f"in/{at}.jsonl")


def run(command):
    return main(command.split())


def left_behind():
    gc.collect()
    return [*Path("scratch").glob("*/*")]


def files_in(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def written(name, more=""):
    Path(name).mkdir()
    flags = f"-o {name}-kept/ --table {name}/table.csv --pairs {name}/pairs.csv"
    assert run(f"dedupe in {flags} {more}") == 0
    return files_in(name) | files_in(f"{name}-kept")


def test_one_more_flag_writes_the_same_files(capsys):
    usual, said = written("usual"), capsys.readouterr().err
    assert written("spilled", SPILLING) == usual and capsys.readouterr().err.endswith(said[-99:])
    assert sorted(usual) == ["0.jsonl", "1.jsonl", "2.jsonl", "pairs.csv", "table.csv"]
    assert not left_behind()


def test_leaked_rows_are_written_likewise():
    for name, more in (("usual", ""), ("spilled", SPILLING)):
        assert run(f"dedupe in/0.jsonl --against in/[12].jsonl --leaked {name}.jsonl {more}") == 0
    assert Path("spilled.jsonl").read_bytes() == Path("usual.jsonl").read_bytes() != b""


def test_an_input_that_will_not_fit_spills_by_itself(monkeypatch):
    whole = twinsift.dedupe("in")
    monkeypatch.setattr("twinsift.scale.inputs._SURELY_FITS", 0)
    assert not isinstance(twinsift.dedupe("in"), SpilledResult)
    monkeypatch.setattr(memory, "allowed", lambda _: 10**8)
    result = twinsift.dedupe("in", scratch="scratch")
    assert isinstance(result, SpilledResult) and result.table.equals(whole.table)
    assert oct(left_behind()[0].parent.stat().st_mode).endswith("700")


def test_python_streams_a_result_out():
    result = twinsift.dedupe("in", memory="1MB", scratch="scratch")
    again = twinsift.dedupe("in", memory="1MB", scratch="scratch")
    del again
    assert len(left_behind()) == 1
    result.write("kept/", table="table.parquet")
    assert pl.read_parquet("table.parquet").equals(twinsift.dedupe("in").table)
    assert pl.read_ndjson("kept/*")["id"].equals(result.table.filter("keep")["id"])
    with pytest.raises(twinsift.Error, match="also an input"):
        result.write("in/0.jsonl")


def interrupt(monkeypatch, owner, name, more=""):
    def stop(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patched:
        patched.setattr(owner, name, stop)
        assert run(f"dedupe in -o kept.jsonl --table table.csv {SPILLING} {more}") == 130
    assert left_behind() and not Path("table.csv").exists()


@pytest.fixture
def surveyed(monkeypatch):
    calls, real = [], survey._survey
    monkeypatch.setattr(survey, "_survey", lambda *given: calls.append(1) or real(*given))
    return calls


@pytest.mark.parametrize(
    "where", [(set_links.SetLinks, "post"), (bins, "_gather"), (bins, "_keep"), (Shards, "write")]
)
def test_an_interrupted_run_goes_on_from_its_finished_stages(where, monkeypatch, surveyed, capsys):
    interrupt(monkeypatch, *where)
    surveyed.clear()
    assert written("resumed", SPILLING) == written("usual")
    assert not surveyed and "Went on from an interrupted run" in capsys.readouterr().err
    assert not left_behind()


@pytest.mark.parametrize("change", ["--match near=0.5", "--ignore numbers,links", "input"])
def test_stages_of_other_settings_or_inputs_are_not_used(change, monkeypatch, surveyed):
    interrupt(monkeypatch, bins, "_gather")
    surveyed.clear()
    if change == "input":
        lines, change = Path("in/1.jsonl").read_bytes().splitlines(keepends=True), ""
        Path("in/1.jsonl").write_bytes(b"".join(reversed(lines)))
    assert written("again", f"{SPILLING} {change}") == written("usual", change)
    assert surveyed


def test_an_outage_leaves_the_finished_stages(monkeypatch, surveyed):
    def fail(*_):
        raise Outage("Cannot read s3://a/b: the server does not answer.")

    with monkeypatch.context() as patched:
        patched.setattr(bins, "_gather", fail)
        assert run(f"dedupe in --table table.csv {SPILLING}") == 2
    surveyed.clear()
    assert written("resumed", SPILLING) == written("usual") and not surveyed


def test_a_result_does_not_take_a_changed_file_for_its_own():
    result = twinsift.dedupe(Path("in").glob("*"), memory="1MB", scratch="scratch")
    Path("in/1.jsonl").write_text('{"id": -1, "text": "new"}\n')
    for use in (lambda: result.regroup(memory="4GB"), result.html, lambda: result.kept):
        with pytest.raises(twinsift.Error, match="changed after it was read"):
            use()


def test_what_was_left_a_week_ago_is_removed(monkeypatch):
    interrupt(monkeypatch, bins, "_gather", "--keep last")
    os.utime(left_behind()[0], (0, time.time() - 8 * 24 * 3600))
    written("later", SPILLING)
    assert not left_behind()


def test_the_drafts_of_a_killed_run_are_removed_and_no_others():
    killed, live = (Path(f".twinsift-{name}.tmp") for name in ("killed", "live"))
    for folder in (killed, live):
        folder.mkdir()
        (folder / "lock").touch()
    with FileLock(live / "lock"):
        assert run("dedupe in -o kept/") == 0
    assert [*Path().glob(".twinsift-*")] == [live]


def test_bad_input_leaves_nothing(capsys):
    Path("in/3.jsonl").write_text('{"id": 7, "text": "again"}\n')
    assert run(f"dedupe in -o kept/ {SPILLING}") == 2
    assert "the id 7 is also on in/0.jsonl row 7" in capsys.readouterr().err
    assert not left_behind() and not Path("kept").exists()


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--memory 2", "must be a size such as"),
        ("--memory 1MB --report r.html", "need the input in memory"),
        ("--memory 1MB --scratch in/0.jsonl/below", "Cannot spill to"),
        ("--scratch s3://news/tmp", "must be the path of a folder"),
        ("--dask nonsense://", "No Dask scheduler answers"),
    ],
)
def test_refusals(flags, said, capsys):
    assert run(f"dedupe in --table table.csv {flags}") == 2
    assert said in capsys.readouterr().err


def test_an_address_with_no_scheduler(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("twinsift.scale.engine.workers._CONNECT_SECONDS", 0.2)
    with socket.socket() as taken, pytest.raises(twinsift.Error, match="No Dask scheduler"):
        taken.bind(("127.0.0.1", 0))
        twinsift.dedupe("in", dask=f"tcp://127.0.0.1:{taken.getsockname()[1]}")


def test_a_cluster_writes_the_same_files(cluster):
    more = "--keep fewest --match near=0.5 --match url"
    on_cluster = written("cluster", f"--dask {cluster.scheduler.address} --scratch scratch {more}")
    assert on_cluster == written("usual", more)
    assert not left_behind()


@pytest.mark.parametrize("persisted", [False, True])
def test_a_dask_frame_in_gives_a_dask_frame_out(cluster, persisted):
    frames = pytest.importorskip("dask.dataframe")
    rows = pl.read_ndjson("in/*").select("id", "text").to_pandas()
    given = frames.from_pandas(rows, npartitions=4)
    result = twinsift.dedupe(
        cluster.persist(given) if persisted else given, dask=cluster, scratch="scratch"
    )
    whole = twinsift.dedupe(rows)
    assert result.table.equals(whole.table) and result.kept.npartitions == 4
    assert cluster.compute(result.kept).result()["id"].tolist() == whole.kept["id"].tolist()
    with cluster.as_current():
        assert result.html() == whole.html()


def test_a_killed_worker_costs_only_time(cluster):
    texts = [prose(40, seed % 900) + " again" * (seed > 900) for seed in range(1200)]
    victim, killed = next(iter(cluster.run(os.getpid).values())), threading.Event()

    def kill():
        while not [*Path("scratch").glob("*/*/done/survey/*.json")]:
            time.sleep(0.005)
        os.kill(victim, signal.SIGKILL)
        killed.set()

    threading.Thread(target=kill, daemon=True).start()
    result = twinsift.dedupe(texts, dask=cluster, scratch="scratch")
    assert killed.is_set() and result.table.equals(twinsift.dedupe(texts).table)
    cluster.wait_for_workers(2)
