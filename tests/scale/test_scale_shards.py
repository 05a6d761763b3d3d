"""Shards give the rows that `load` gives, and write what `Outputs.write_rows` writes."""

import gzip
import json
import os
import pickle
import random
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow
import pyarrow.parquet as pq
import pytest

from twinsift.errors import InputError
from twinsift.io import Outputs, formats, lines, load
from twinsift.io import s3 as requests
from twinsift.locations import destination, location
from twinsift.scale.engine.workers import Cluster, Threads
from twinsift.scale.shards import shards_of
from twinsift.settings import Settings

SETTINGS = Settings()
ROUNDS = 60
WORDS = ["a", "b c", "é", "x^", "", " ", ",", ";", "\t", '"', '""', "\n", "\r\n", "7"]
VALUES = [
    [1, -2, 3],
    [1, 2.5],
    [1, "7", "b"],
    [True, False],
    [True, 4],
    [2**63, 5, -1],
    [2**53 + 1, 0.5],
    [[1], [], [2.5]],
    [{"k": 1}, {"k": 2}, {"k": None}],
    [{"k": 1}, {"l": "x"}, {}],
    [[1], "a", {"k": 1}],
    ["a", "\ud83d"],
]


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file, formats.through_compression(path, file, "wb") as stream:
        stream.write(content.encode() if isinstance(content, str) else content)
    return path


def words(rng, among=WORDS):
    return "".join(rng.choices(among, k=rng.randrange(4)))


def some_delimited(rng, separator):
    header = rng.choice([["text"], ["id", "text"], ["", "text", "Id"], ["text", ""]])
    end, quoting = rng.choice(["\n", "\n", "\r\n", "\r"]), rng.choice(["all", "all", "no", "lax"])

    def cell():
        if quoting == "no":
            return words(rng, ["a", " b", '"', "é"])
        if rng.random() < 0.5:
            return rng.choice(["", "", "a", " ", 'a "b' if quoting == "lax" else "b"])
        return '"' + words(rng).replace('"', '""') + '"'

    ending = rng.choice(["", "", "", separator]) if len(header) > 1 else ""
    rows = [separator.join(cell() for _ in header) + ending for _ in range(rng.randrange(12))]
    if rng.random() < 0.2:
        rows.insert(
            rng.randrange(len(rows) + 1), rng.choice(["", "a", '"open', separator * 5 + "a"])
        )
    title = rng.choice([[], [], ["An export", ""]])
    return end.join([*title, separator.join(header), *rows]) + rng.choice(["", end, end * 2])


def some_json(rng):
    pools = {name: rng.choice(VALUES) for name in rng.sample(["id", "a", "A", "b"], 2)}
    rows = [
        {"text": words(rng)}
        | {key: rng.choice([*pool, None]) for key, pool in pools.items() if rng.random() < 0.7}
        for _ in range(rng.randrange(9))
    ]
    form = rng.choice(["lines"] * 6 + ["pretty", "array", "texts", "broken", "gaps"])
    if form == "array":
        return json.dumps(rows, indent=rng.choice([None, 1]))
    rows = [row["text"] for row in rows] if form == "texts" else rows
    written = [json.dumps(row, indent=1 if form == "pretty" else None) for row in rows]
    if form in ("broken", "gaps"):
        odd = rng.choice(['{"text": ', "3"] if form == "broken" else ["", " ", "null"])
        written.insert(rng.randrange(len(written) + 1), odd)
    return rng.choice(["\n", "\r\n"]).join(written) + rng.choice(["", "\n", "\n\n"])


def some_file(rng, stem, kind):
    if kind == "parquet":
        height = rng.randrange(30)
        frame = pl.DataFrame(
            {"text": pl.Series([words(rng) for _ in range(height)], dtype=pl.String)}
        )
        dtype = rng.choice([pl.Int32, pl.Int64, pl.Float64, pl.Date, pl.Int128, pl.String])
        frame = frame.with_columns(a=pl.int_range(height).cast(dtype), b=pl.concat_list("text"))
        frame.write_parquet(
            path := stem.with_suffix(".parquet"), row_group_size=rng.choice([2, 50])
        )
        return path
    content = {
        "csv": lambda: some_delimited(rng, rng.choice(",,;")),
        "tsv": lambda: some_delimited(rng, "\t"),
        "txt": lambda: "".join(words(rng, [*WORDS, "\n", "\r"]) for _ in range(20)),
        "jsonl": lambda: some_json(rng),
    }[kind]()
    encoding = rng.choice(["utf-8"] * 4 + ["utf-8-sig", "utf-16"])
    name = f".{kind}{rng.choice(['', '', '.gz', '.zst'])}"
    return save(stem.with_suffix(name), content.encode(encoding))


def outcome(job):
    try:
        return job()
    except InputError as fault:
        return str(fault)


def cells(sources):
    """Each row's names and values. `ascii` tells 1 from 1.0."""
    return [
        ascii((table.bare, *zip(table.names, row, strict=True)))
        for source in sources
        for table in source.tables
        for row in zip(*map(table.column, range(len(table.names))), strict=True)
    ]


def streamed(data, size):
    for shard in pickle.loads(pickle.dumps(shards_of(data, SETTINGS).shards)):
        yield from shard.sources(SETTINGS, size)


def small_workers(size=40):
    workers = Threads(SETTINGS)
    workers.piece_size = size
    return workers


def write(out, data, mask=None, workers=None):
    """In memory, unless there are workers."""
    path, inputs = destination(out), [*map(location, data)]
    with Outputs([path], inputs, kept=out) as outputs:
        source = load(inputs, SETTINGS)
        mask = np.arange(len(source)) % 2 == 0 if mask is None else mask
        if workers is None:
            outputs.write_rows(path, source, mask)
        else:
            shards = shards_of(inputs, SETTINGS)
            shards.write(outputs, path, masks_of(shards, mask), SETTINGS, workers)
    return path


def masks_of(shards, mask):
    heights = [sum(map(len, shard.sources(SETTINGS, 2**20))) for shard in shards.shards]
    return partial(list.__getitem__, np.split(mask, np.cumsum(heights)[:-1]))


def content(path):
    if path.is_dir():
        files = (file for file in path.rglob("*") if file.is_file())
        return {file.relative_to(path).as_posix(): content(file) for file in files}
    if path.suffix == ".parquet":
        frame = pl.read_parquet(path)
        return frame.schema, ascii(frame.rows())
    return path.read_bytes()


@pytest.mark.parametrize("kind", ["csv", "tsv", "txt", "jsonl", "parquet"])
def test_parts_hold_the_rows_or_give_the_error_of_the_whole_file(tmp_path, kind):
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        path = some_file(rng, tmp_path / str(seed), kind)
        whole = outcome(lambda: cells([load(path, SETTINGS)]))  # noqa: B023
        for size in (1, rng.randrange(2, 90)):
            assert outcome(lambda: cells(streamed(path, size))) == whole, (seed, size)  # noqa: B023


@pytest.mark.parametrize("name", ["k.jsonl", "k.json", "k.csv.gz", "k.parquet", "k.txt", "k"])
def test_streamed_outputs_equal_those_from_memory(tmp_path, name):
    compared = 0
    for seed in range(ROUNDS // 3):
        rng, folder = random.Random(f"{seed}{name}"), tmp_path / str(seed)
        for part in ("a", "b"):
            (folder / part).mkdir(parents=True)
        kinds = rng.choices(
            ["csv", "txt", "jsonl", "jsonl", "jsonl", "parquet"], k=rng.randint(1, 3)
        )
        files = [some_file(rng, folder / str(at), kind) for at, kind in enumerate(kinds)]
        if isinstance(outcome(lambda: cells([load(files, SETTINGS)])), str):  # noqa: B023
            continue
        source, share = load(files, SETTINGS), rng.choice([0, 0.6, 0.6, 1])
        mask = np.random.default_rng(seed).random(len(source)) < share
        found = [
            outcome(lambda: content(write(folder / part / name, files, mask, workers)))  # noqa: B023
            for part, workers in (("a", None), ("b", small_workers(rng.choice([1, 60]))))
        ]
        if isinstance(found[0], str):
            assert found[1] == found[0].replace(str(folder / "a"), str(folder / "b")), seed
            assert not [*(folder / "b").iterdir()]
        else:
            assert found[1] == found[0], seed
        shards = shards_of(files, SETTINGS)
        taken, expected = shards.take(masks_of(shards, mask), SETTINGS), source.take(mask)
        assert (taken.schema, ascii(taken.rows())) == (expected.schema, ascii(expected.rows())), (
            seed
        )
        compared += 1
    assert compared > ROUNDS // 9


def test_a_blank_line_may_start_a_part_of_a_tsv_file(tmp_path):
    path = save(tmp_path / "a.tsv", 'id\ttext\n\n1\t"a\n\n2\tb\n\n')
    for sources in ([load(path, SETTINGS)], streamed(path, 1)):
        assert [text for source in sources for text in source.column("text")] == ['"a', "b"]


def test_an_encoding_is_told_from_where_ascii_ends(tmp_path):
    late = "Le café où nous déjeunâmes était fermé à Noël.\n"
    path = save(tmp_path / "a.txt", (("plain " * 99 + "\n") * 2000 + late * 9).encode("cp1252"))
    *_, last = streamed(path, 2**18)
    assert last.column("text")[-1] == late.strip()
    assert last.tables[0].start + len(last) == 2009


def test_limits_hold_while_streaming(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "MOST_RECORD", 2**20)
    monkeypatch.setattr(formats, "MOST_UNPACKED", 2**20)
    rows = "id,text\n" + "1,a\n" * 200 + '2,"open\n' + "3,b\n" * 400_000
    with pytest.raises(InputError, match=r"a\.csv line 202 starts a record of over 1 MiB"):
        list(streamed(save(tmp_path / "a.csv", rows), 1000))
    with pytest.raises(InputError, match="unpacks to over"):
        list(streamed(save(tmp_path / "a.txt.gz", "a\n" * 2**21), 2**20))
    cut = tmp_path / "cut.txt.gz"
    cut.write_bytes(gzip.compress(b"a\n" * 99)[:-9])
    with pytest.raises(InputError, match="cut short"):
        list(streamed(cut, 10))


def test_a_large_row_group_is_not_held_and_unasked_columns_are_not_decoded(tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "a.parquet"
    texts = pl.Series([rng.bytes(200).hex() for _ in range(50_000)])
    frame = pl.DataFrame({"text": texts, "other": texts})
    pq.write_table(frame.to_arrow(), path, row_group_size=len(frame))
    with path.open("r+b") as file:
        file.seek(pq.read_metadata(path).row_group(0).column(1).data_page_offset + 2**22)
        file.write(b"\xff" * 2**21)
    before, start = pyarrow.total_allocated_bytes(), 0
    for source in streamed(path, 2**20):
        assert source.column("text").equals(texts[start : start + len(source)])
        assert pyarrow.total_allocated_bytes() - before < texts.estimated_size() / 2
        start += len(source)
    assert start == len(frame)
    with pytest.raises(InputError, match=r"Cannot read .* as Parquet"):
        source.column("other")


def test_only_files_of_tables_are_shards(tmp_path):
    table = save(tmp_path / "tables" / "a.csv", "text\na\n")
    save(tmp_path / "documents" / "a.txt", "a")
    page = save(tmp_path / "site" / "a.html", "<p>a")
    os.mkfifo(pipe := tmp_path / "pipe.csv")
    for data in (["a"], pl.DataFrame(), "-", pipe, page, tmp_path / "documents", [table, page]):
        assert shards_of(data, SETTINGS) is None
    assert shards_of(table, replace(SETTINGS, crawl="https://a.test/")) is None
    for data in (tmp_path / "nothing", tmp_path / "*" / "*.[ct]*", ""):
        assert outcome(partial(shards_of, data, SETTINGS)) == outcome(partial(load, data, SETTINGS))
    shards, source = shards_of([table, table], SETTINGS), load([table, table], SETTINGS)
    assert (shards.name, shards.files, shards.stored_size) == (source.name, source.files, 14)
    code = "import sys, twinsift.scale.shards as s; s.shards_of(sys.argv[1], s.Settings())"
    code += "; print({'pyarrow', 'dask', 'pandas', 'numba'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code, table], text=True) == "set()\n"


def test_a_changed_file_is_noticed(tmp_path):
    path = save(tmp_path / "a.csv", "text\na\n")
    shards = shards_of(path, SETTINGS)
    assert shards.fingerprint() == shards_of(tmp_path, SETTINGS).fingerprint()
    os.utime(save(path, "text\nb\n"), (1, 1))
    assert shards.fingerprint() != shards_of(path, SETTINGS).fingerprint()
    out, masks = tmp_path / "out", lambda _: np.ones(1, dtype=bool)
    with pytest.raises(InputError, match="changed"), Outputs([out], [path], kept=out) as outputs:
        shards.write(outputs, out, masks, SETTINGS, small_workers())
    assert [*tmp_path.iterdir()] == [path]


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.zst", "a.parquet"])
def test_the_estimate_is_a_little_high(tmp_path, name):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"text": [rng.bytes(60).hex() * 2 for _ in range(20_000)]})
    first = tmp_path / name
    frame.write_parquet(first) if name == "a.parquet" else save(first, frame.write_ndjson())
    for at in range(5):
        os.link(first, tmp_path / f"{at}{name}")
    rows, size = shards_of(tmp_path, SETTINGS).estimate()
    assert 1 <= rows / 120_000 < 1.5
    assert 1 <= size / (120_000 * 240) < 1.5


def test_repeated_ids_of_feeds_are_numbered_across_files(tmp_path):
    item = "<item><guid>g</guid><title>News</title></item>"
    files = [save(tmp_path / f"{n}.rss", f"<rss><channel>{item * 2}</channel></rss>") for n in "ab"]
    for name, workers in (("whole", None), ("parts", small_workers())):
        found = write(tmp_path / name, files, np.ones(4, dtype=bool), workers)
        assert pl.read_ndjson(found / "b.rss.jsonl")["id"].to_list() == ["g#3", "g#4"]


@pytest.mark.parametrize("workers", [None, small_workers()], ids=["memory", "shards"])
def test_a_folder_mirrors_the_inputs_and_costs_no_file(tmp_path, monkeypatch, workers):
    monkeypatch.chdir(tmp_path)
    for name in ("in/x/a.txt.csv", "in/y/a.txt.csv"):
        save(Path(name), "text\na\nb\n")
    kept = dict.fromkeys(["x/a.txt.csv", "y/a.txt.csv"], b"text\na\n")
    assert content(write("out.v1/", ["in"], None, workers)) == kept
    assert content(write("two", ["in/x", "in/y/a.txt.csv"], None, workers)) == kept
    twice = content(write("same", ["in/x", "in/x"], None, workers))
    assert sorted(twice) == ["2-a.txt.csv", "a.txt.csv"]
    save(Path("two/.notes"), "mine")
    nothing = dict.fromkeys(kept, b"text\n") | {".notes": b"mine"}
    assert content(write("two", ["in"], np.zeros(4, dtype=bool), workers)) == nothing
    Path("link").symlink_to("in")
    Path("hard").mkdir()
    os.link("in/x/a.txt.csv", "hard/a.txt.csv")
    before = content(tmp_path)
    for out, data, said in [
        ("in", "in", "lies in the input"),
        ("link/kept", "in", "lies in the input"),
        ("in/x", "in/x/*.csv", "holds the input"),
        ("hard", "in/x", "holds the input"),
        ("two", "in/x", "which would be left among"),
        ("no/where", "in", "no folder"),
    ]:
        with pytest.raises(InputError, match=said):
            Outputs([Path(out)], [Path(data)], kept=out)
    with pytest.raises(InputError, match="among the kept rows"):
        Outputs([Path("two"), Path("two/table.csv")], [Path("in")], kept="two")
    assert content(tmp_path) == before


def test_rows_from_no_table_go_to_one_file_of_a_folder(tmp_path):
    save(tmp_path / "documents" / "a.txt", "a")
    for _ in range(2):
        found = content(write(tmp_path / "out", [tmp_path / "documents"]))
        assert found == {"kept.jsonl": b'{"id":"a.txt","text":"a"}\n'}


def test_objects_are_read_and_written_as_files_are(tmp_path, s3, objects, monkeypatch):
    pl.DataFrame({"text": [*"cde"]}).write_parquet(tmp_path / "b.parquet")
    objects.put("in/x/a.csv", "text\na\nb\n")
    objects.put("in/b.parquet", (tmp_path / "b.parquet").read_bytes())
    shards, source = shards_of(f"{s3}/in", SETTINGS), load(f"{s3}/in", SETTINGS)
    assert (shards.name, shards.files) == (source.name, source.files)
    assert shards.estimate()[0] >= 5
    assert cells(streamed(f"{s3}/in", 3)) == cells([source])
    last = next(shards.shards[1].sources(SETTINGS, 99)).tables[0]
    assert (last.name, last.folder) == (source.tables[1].name, source.tables[1].folder)
    for workers, most_copied in ((None, 10**9), (small_workers(), 0)):
        monkeypatch.setattr(requests, "MOST_COPIED", most_copied)
        write(f"{s3}/out/", [f"{s3}/in"], None, workers)
        assert sorted(objects.all()) == [
            "in/b.parquet",
            "in/x/a.csv",
            "out/b.parquet",
            "out/x/a.csv",
        ]
        assert load(f"{s3}/out", SETTINGS).column("text").to_list() == [*"ceb"]
    for out, said in (("in/kept", "lies in"), ("", "holds the input"), ("out/x", "left among")):
        with pytest.raises(InputError, match=said):
            write(f"{s3}/{out}", [f"{s3}/in"])
    objects.put("in/x/a.csv", "text\na\nc\n")
    assert shards_of(f"{s3}/in", SETTINGS).fingerprint() != shards.fingerprint()
    with pytest.raises(InputError, match=r"s3://.*a\.csv changed"):
        list(shards.shards[1].sources(SETTINGS, 99))


def test_workers_of_a_cluster_write_a_folder(tmp_path, cluster, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "abc":
        save(Path(f"in/{name}.jsonl.gz"), '{"text": "a"}\n{"text": "b"}\n')
    found = write("parts", ["in"], None, Cluster(cluster, SETTINGS))
    assert content(found) == content(write("whole", ["in"]))


@pytest.mark.parametrize("form", ["plain", "shuffled", "persisted"])
def test_a_dask_frame_has_a_shard_for_each_partition(cluster, form):
    import dask.dataframe as dd
    import pandas as pd

    frame = pd.DataFrame({"text": [f"text {at}" for at in range(30)], "n": range(30)})
    data = dd.from_pandas(frame, npartitions=3)
    data = data.shuffle("n") if form == "shuffled" else data[data["n"] % 20 < 10]
    data = cluster.persist(data) if form == "persisted" else data
    with cluster.as_current():
        shards, source = shards_of(data, SETTINGS), load(data, SETTINGS)
        found = Cluster(cluster, SETTINGS).map(
            lambda shard: [
                text for part in shard.sources(Settings(), 50) for text in part.column("text")
            ],
            shards.shards,
        )
        texts = [text for part in found for text in part]
        assert texts == source.column("text").to_list()
        assert len(set(texts)) == (30 if form == "shuffled" else 20) <= shards.estimate()[0]
        masks = [np.array([text.endswith("3") for text in part], dtype=bool) for part in found]
        for taken in (shards.take(masks.__getitem__, SETTINGS), source.take(np.concatenate(masks))):
            expected = [3, 13, 23] if form == "shuffled" else [3, 23]
            assert sorted(cluster.compute(taken).result().index) == expected
