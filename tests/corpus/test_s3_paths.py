"""Every command and call, on s3:// paths."""

import gc
import io
import json
import socket
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image

import twinsift
from twinsift import S3, InputError
from twinsift.cli import main

ROWS = "id,text,label\na,Red fox,1\nb,blue owl,2\nc,red fox!,1\n"
PAIRS = "text_a,text_b,label\nred fox,a red fox,1\nred fox,red owl,0\n"


@pytest.fixture
def run(s3, capsys):
    def run(command):
        status = main(command.replace("@", s3).split())
        return status, capsys.readouterr().err.replace(s3, "@")

    return run


def ids(data):
    return twinsift.dedupe(data).table["id"].to_list()


def test_dedupe_reads_and_writes_everything_there(run, objects):
    objects.put("in.csv", ROWS)
    objects.put("old.jsonl", '{"id": "z", "text": "Blue owl"}\n')
    objects.put("marks.csv", "id_a,id_b\na,c\n")
    objects.put("k.csv", "")
    flags = "-o @/k.csv --table @/out/t.parquet --pairs @/p.jsonl.gz --report @/r.html"
    status, _ = run(f"dedupe @/in.csv --against @/old.jsonl --decisions @/marks.csv {flags}")
    assert status == 0
    assert objects.get("k.csv") == b"id,text,label\na,Red fox,1\nc,red fox!,1\n"
    assert pl.read_parquet(objects.get("out/t.parquet"))["keep"].to_list() == [True, False, True]
    assert pl.read_ndjson(objects.get("p.jsonl.gz"))["id_b"].to_list() == ["b"]
    assert b"in.csv" in objects.get("r.html") and b"twinsift-s3" not in objects.get("r.html")


def test_the_other_commands(run, objects):
    objects.put("in.csv", ROWS)
    objects.put("pairs.csv", PAIRS)
    for command in (
        "stories @/in.csv --model none --table @/t.csv --feed @/feed.atom",
        "evaluate @/t.csv --truth @/in.csv",
        "calibrate @/pairs.csv --match title --plot @/curve.png --table @/curve.csv",
        "corpus add @/store @/in.csv",
        "corpus export @/store -o @/all.mm",
    ):
        assert run(command)[0] == 0, command
    assert pl.read_csv(objects.get("t.csv"))["story"].to_list() == [1, 2, 1]
    assert b"<feed" in objects.get("feed.atom")
    assert objects.get("curve.png").startswith(b"\x89PNG")
    assert objects.get("all.ids.csv") == b"id,day\na,\nb,\nc,\n"


def test_python_calls(s3, objects, tmp_path):
    objects.put("a b%20#ü[1].jsonl", '{"id": "x", "text": "red fox"}\n')
    objects.put("in.csv", ROWS)
    objects.put("pairs.csv", PAIRS)
    (tmp_path / "run.toml").write_text(f'against = "{s3}/in.csv"')
    odd = f"{s3}/a b%20#ü[1].jsonl"
    assert twinsift.dedupe(odd, config=tmp_path / "run.toml").table["duplicate_of"][0] == "a"
    result = twinsift.dedupe([S3(odd), Path(f"{s3}/in.csv")])
    assert result.kept["id"].to_list() == ["x", "b"]
    assert result.source.name == f"{odd} and 1 more"
    result.report(f"{s3}/r.html")
    twinsift.calibrate(f"{s3}/pairs.csv", "title").plot(f"{s3}/curve.svg")
    assert b"<html" in objects.get("r.html") and b"<svg" in objects.get("curve.svg")
    with pytest.raises(InputError, match="also an input"):
        result.report(odd)
    with pytest.raises(InputError, match="Path or S3 objects"):
        twinsift.dedupe([odd])


@pytest.mark.parametrize(
    "pattern",
    ["d", "d/", "d/*.txt", "d/**/*.txt", "d/*", "d/s?b", "*/sub/[ab].txt", "d/.hid", "d/**"],
)
def test_prefixes_and_globs_read_as_folders_do(s3, objects, tmp_path, pattern):
    for name in ("d/a.txt", "d/b.md", "d/sub/a.txt", "d/.hid/c.txt", "d/_SUCCESS", "d2/e.txt"):
        objects.put(name, name)
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    here, there = (twinsift.dedupe(f"{root}/{pattern}").kept for root in (tmp_path, s3))
    assert len(here) and there.equals(here)


def test_a_listing_is_read_past_its_first_page(s3, objects):
    names = [f"{n:04}.txt" for n in range(1005)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(objects.put, names, names))
    assert ids(s3) == names


def test_pictures_under_a_prefix_and_beside_a_table(s3, objects):
    for name, seed in (("a", 0), ("b", 1), ("c", 0)):
        blobs = np.random.default_rng(seed).integers(0, 256, (9, 12, 3), np.uint8)
        Image.fromarray(blobs).resize((320, 240)).save(stream := io.BytesIO(), "PNG")
        objects.put(f"img/{name}.png", stream.getvalue())
    kept = twinsift.dedupe(f"{s3}/img", match="image").kept
    assert kept.rows() == [(f"{name}.png", f"{s3}/img/{name}.png") for name in "ab"]
    cells = ["../img/a.png", f"{s3}/img/c.png", "absent.png"]
    objects.put("t/list.json", json.dumps([{"image": cell} for cell in cells]))
    table = twinsift.dedupe(f"{s3}/t/list.json", match="image").table
    assert table.select("keep", "note").rows() == [
        (True, None),
        (False, None),
        (True, "image file not found"),
    ]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("@/absent.csv", "There is nothing at @/absent.csv."),
        ("@/d/*.tsv", "There is nothing at @/d/*.tsv."),
        ("@/bad.jsonl", "@/bad.jsonl line 2"),
        ("@/d/in.csv --text body", '@/d/in.csv has no column "body"'),
        ("@/d/in.csv -o @/d/in.csv", "@/d/in.csv is also an input"),
        ("@/d --table @/d/in.csv", "@/d/in.csv is also an input"),
        ("@/d/in.csv --against @/*.jsonl -o @/bad.jsonl", "@/bad.jsonl is also an input"),
        ("@/d/in.csv -o @/x.csv --table @//x.csv", "@/x.csv is named for two outputs"),
        ("@/d/in.csv -o @/x.doc", "@/x.doc has no known format"),
        ("@/d/in.csv -o @/x.csv --table @/x.txt", "@/x.txt can hold only texts"),
        ("@/d/in.csv --report s3://news", "s3://news: it is a bucket"),
        ("s3://absent/in.csv", "Cannot read s3://absent/in.csv: there is no such bucket"),
        ("@/d/in.csv -o s3://absent/x.csv", "Cannot write s3://absent/x.csv: there is no such"),
        ("s3://", "Write s3://BUCKET/KEY"),
        ("@/../x.csv", "Write s3://BUCKET/KEY"),
    ],
)
def test_a_fault_is_one_line_and_writes_nothing(run, objects, command, message):
    objects.put("d/in.csv", ROWS)
    objects.put("bad.jsonl", '{"text": "a"}\n{oops\n')
    before = objects.all()
    status, said = run(f"dedupe {command}")
    assert (status, said.count("\n")) == (2, 1) and message in said
    assert objects.all() == before


@pytest.mark.parametrize(
    ("key", "secret", "message"),
    [
        ("reader", "reader", "access is denied"),
        ("writer", "wrong", "the keys are not accepted"),
        ("nobody", "wrong", "the keys are not accepted"),
        ("", "", "There are no keys for @"),
    ],
)
def test_a_refused_write_leaves_no_output(run, tmp_path, monkeypatch, key, secret, message):
    monkeypatch.chdir(tmp_path)
    Path("in.csv").write_text(ROWS)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", key)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", secret)
    if not key:  # Should the guard fail, no client may go looking for an instance's keys.
        monkeypatch.setattr("twinsift.io.s3._client", lambda *_: pytest.fail("It made a client."))
    for command in ("dedupe in.csv -o kept.csv --table @/t.csv", "corpus add @ in.csv"):
        status, said = run(command)
        assert (status, said.count("\n")) == (2, 1) and message in said
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


def test_the_usual_variables_are_taken(s3, seaweed, objects, monkeypatch):
    objects.put("in.csv", ROWS)
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    usual = {"ENDPOINT_URL_S3": seaweed, "ALLOW_HTTP": "true", "REGION": "eu-west-1", "PAGER": ""}
    for name, value in usual.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    assert ids(f"{s3}/in.csv") == ["a", "b", "c"]


def test_an_endpoint_that_is_misspelt_or_down(run, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        host = "{}:{}".format(*deaf.getsockname())
        for endpoint, message in ((host, "must be an address"), (f"http://{host}", "not answer")):
            monkeypatch.setenv("AWS_ENDPOINT_URL", endpoint)
            status, said = run("dedupe @/in.csv")
            assert (status, said.count("\n")) == (2, 1) and message in said


def test_copies_last_as_long_as_the_result(s3, objects, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    objects.put("in.jsonl", '{"text": "a"}\n{"text": "A"}\n')
    result = twinsift.dedupe(f"{s3}/in.jsonl").regroup(keep="last")
    gc.collect()
    assert result.kept["text"].to_list() == ["A"]
    del result
    gc.collect()
    assert not [*tmp_path.iterdir()]
