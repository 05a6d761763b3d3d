"""However an input is cut, its pieces are the items that `gather` gives in memory."""

import json
import pickle
import random
from datetime import UTC, date, datetime

import numpy as np
import polars as pl
import pytest

import twinsift
from twinsift.batch import gather
from twinsift.io import load
from twinsift.scale.engine.stages import Spill, Stages
from twinsift.scale.engine.workers import Cluster, Threads
from twinsift.scale.pieces import cut_up, weights
from twinsift.scale.shards import shards_of
from twinsift.settings import Settings
from twinsift.site import standing


def opened(data, settings, reference=False):
    found = shards_of(data, settings, reference=reference)
    return found or load(data, settings, reference=reference)


def cut(data, folder, size, **options):
    settings = Settings().update(options)
    workers = Cluster(settings.dask, settings) if settings.dask else Threads(settings)
    workers.piece_size = size
    against = None if settings.against is None else opened(settings.against, settings, True)
    return cut_up(opened(data, settings), against, settings, Stages(workers, Spill(folder)))


def cells(column):
    return column.dtype, list(map(repr, column.to_list()))


def partners(marks):
    """The marks' numbers are arbitrary."""
    rows = {}
    for row, named in enumerate(marks.to_list()):
        for mark in named or ():
            rows.setdefault(mark, []).append(row)
    return sorted(rows.values())


def check(data, folder, size, **options):
    """The pieces, or the error, once they are seen to be as in memory."""
    settings = Settings().update(options)
    try:
        against = settings.against
        reference = None if against is None else load(against, settings, reference=True)
        items, ids, gaps = gather(load(data, settings), reference, {}, settings)
    except twinsift.Error as fault:
        with pytest.raises(type(fault)) as raised:
            cut(data, folder / "scratch", size, **options)
        assert str(raised.value) == str(fault)
        return str(fault)
    pieces, said = cut(data, folder / "scratch", size, **options)
    pieces = pickle.loads(pickle.dumps(pieces))
    pl.concat(pieces.read(at) for at in range(len(pieces))).write_parquet(folder / "all.parquet")
    frame = pl.read_parquet(folder / "all.parquet")
    found = pieces.items(frame)
    assert said == gaps
    assert frame["row"].to_list() == list(range(len(items)))
    assert found.references == pieces.references == items.references
    assert items.references in pieces.starts
    assert pieces.shard_starts[-1] == len(items)
    assert cells(pieces.owner_ids(frame["id"])) == cells(items.id)
    assert cells(pieces.ids(frame["id"][items.references :])) == cells(ids)
    assert cells(pieces.owner_ids(frame["id"].clear(1))) == (items.id.dtype, ["None"])
    ours, theirs = found.columns(), items.columns()
    if items.page is not None and settings.keep is None:
        assert ours.pop("standing").to_list() == standing(items).tolist()
    if items.marks is not None:
        assert partners(ours.pop("marks")) == partners(theirs.pop("marks"))
    assert ours.keys() == theirs.keys()
    for name in ours.keys() - {"id"}:
        assert cells(ours[name]) == cells(theirs[name]), name
    return pieces


def write(path, rows):
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(row, default=str) + "\n" for row in rows))
    else:
        frame = pl.DataFrame(rows, infer_schema_length=None)
        frame.write_csv(path) if path.suffix == ".csv" else frame.write_parquet(path)
    return path


def sharded(rng, folder, rows, kinds=("jsonl", "parquet", "csv")):
    ends = sorted({*rng.sample(range(1, len(rows)), rng.randrange(4)), len(rows)})
    return [
        write(folder / f"{start:04}.{rng.choice(kinds)}", rows[start:stop])
        for start, stop in zip([0, *ends], ends, strict=False)
    ]


def words(rng, count):
    return " ".join("".join(rng.choices("abcdefghij", k=5)) for _ in range(count))


IDS = [
    lambda n: n,
    lambda n: 2**63 + n,
    lambda n: f"id{n}",
    lambda n: n + 0.5,
    lambda n: date.fromordinal(700_000 + n),
    None,
]


def with_ids(rng, folder, start):
    files, usual = [], rng.choice(IDS)
    for at in range(rng.randint(1, 3)):
        make = usual if rng.random() < 0.7 else rng.choice(IDS)
        numbers = [start + 100 * at + n for n in range(rng.randint(1, 20))]
        if rng.random() < 0.1:
            numbers[-1] = start
        rows = [{"text": words(rng, 3)} | ({"id": make(n)} if make else {}) for n in numbers]
        files.append(write(folder / f"{at}.{rng.choice(['jsonl', 'parquet', 'csv'])}", rows))
    return files


@pytest.mark.parametrize("seed", range(16))
def test_ids_of_any_types_references_and_marks(tmp_path, seed):
    rng = random.Random(seed)
    options = {}
    if seed % 3:
        options["against"] = with_ids(rng, tmp_path / "old", rng.choice([0, 1000]))
    if seed % 4 == 1:
        options["decisions"] = [(0, 1), (1, 2), ("id0", "id3"), (0.5, 1.5), (2, 7)]
    check(with_ids(rng, tmp_path / "new", 0), tmp_path, rng.choice([300, 1000, 10**6]), **options)


@pytest.mark.parametrize(
    "kinds",
    [
        (pl.Int8, pl.UInt32),
        (pl.Categorical, pl.Categorical),
        (pl.Categorical, pl.String),
        (pl.Float32, pl.Float64),
    ],
)
@pytest.mark.parametrize("heights", [(9, 9), (0, 9), (0, 0)])
def test_the_types_of_parquet_files_are_kept_where_they_agree(tmp_path, kinds, heights):
    files = [tmp_path / "a.parquet", tmp_path / "b.parquet"]
    for file, kind, height, start in zip(files, kinds, heights, (0, 10), strict=True):
        ids = pl.int_range(start, start + height, eager=True).cast(pl.String)
        pl.DataFrame({"id": ids.cast(kind), "text": ids}).write_parquet(file)
    assert len(check(files, tmp_path, 600, against=files[1], within="id")) >= 1


@pytest.mark.parametrize(
    ("usual", "last", "expected"),
    [
        ("01/02/2024", "25/02/2024", datetime(2024, 2, 1, tzinfo=UTC)),
        ("01/02/2024", "02/25/2024", datetime(2024, 1, 2, tzinfo=UTC)),
        ("1,234", "1,5", 1.234),
        ("1,234", "1.5", 1234.0),
    ],
)
def test_the_last_row_settles_how_the_first_is_read(tmp_path, usual, last, expected):
    rows = [{"text": "fox", "v": value} for value in [usual] * 30 + [last]]
    pieces = check(write(tmp_path / "a.csv", rows), tmp_path, 500, keep="max:v")
    assert len(pieces) > 2
    assert pieces.read(0)["rank"][0] == expected


def test_a_repeated_id_is_reported_with_both_true_rows(tmp_path):
    files = [
        write(tmp_path / "a.jsonl", [{"id": n, "text": "fox"} for n in range(200)]),
        write(tmp_path / "b.csv", [{"id": f"n{n % 150}", "text": "owl"} for n in range(200)]),
    ]
    fault = check(files, tmp_path, 1500)
    assert 'b.csv row 150 (counting from 0), column "id": the id "n0" is also on' in fault


@pytest.mark.parametrize(
    ("data", "options"),
    [
        ([], {}),
        ([], {"against": ["fox"]}),
        (["fox", None, "owl"] * 9, {"against": []}),
        ([{"id": (n, "a"), "text": "fox"} for n in range(30)], {"against": ["owl"] * 9}),
        (["fox"] * 9, {"match": "semantic", "vectors": np.eye(9)}),
        ([{"text": "fox", "n": f"{n},5"} for n in range(20)], {"keep": "max:n", "within": "n"}),
    ],
)
def test_what_is_in_memory_is_cut_too(tmp_path, data, options):
    assert len(check(data, tmp_path, 300, **options)) >= 1


def test_tiny_files_share_pieces_and_big_ones_are_cut(tmp_path):
    rng = random.Random(0)
    files = [write(tmp_path / f"{n}.jsonl", [{"text": words(rng, 9)}]) for n in range(30)]
    assert len(check(files, tmp_path, 10**5)) == 1
    big = write(tmp_path / "big" / "a.parquet", [{"text": words(rng, 9)} for _ in range(900)])
    pieces = check(big, big.parent, 10**4)
    sizes = [weights(pieces.read(at), Settings()).sum() for at in range(len(pieces))]
    assert 8000 < np.median(sizes) <= max(sizes) < 13_000


VALUES = [
    ["01/02/2024", "03/04/2024", "03/04/2024 10:00", None],
    ["01.02.2024", "2024-05-06", "n/a"],
    [2020, 1999, None],
    [45000, 45001],
    [20240131, 20230101],
    [1_700_000_000, 2020],
    [datetime(2024, 1, 2, 3), datetime(2023, 4, 5)],
    ["1,234", "2,500", None],
    ["5", "700000", "-"],
    ["1.5", "7"],
    ["pear", "fig", "3"],
    [1.5, 2.0],
]
RARE = [
    "25/02/2024",
    "02/25/2024",
    "soon",
    "12",
    "1,234",
    "1.234",
    "1,5",
    "1.234,5",
    "45000",
    "1e3",
]


@pytest.mark.parametrize("seed", range(24))
def test_dates_ranks_and_labels_are_settled_by_the_whole_column(tmp_path, seed):
    rng = random.Random(seed)
    files, usual = [], rng.choice(VALUES)
    for at in range(rng.randint(1, 3)):
        values = rng.choices(usual if rng.random() < 0.8 else rng.choice(VALUES), k=14)
        if all(isinstance(value, str | None) for value in values):
            for _ in range(rng.randrange(3)):
                values[rng.randrange(14)] = rng.choice(RARE)
        has = rng.random() < 0.9
        rows = [{"text": "fox"} | ({"v": value} if has else {}) for value in values]
        files.append(write(tmp_path / f"{at}.{rng.choice(['jsonl', 'parquet', 'csv'])}", rows))
    options = [{"window": "1d", "time": "v"}, {"keep": "max:v"}, {"keep": "min:v", "within": "v"}]
    check(files, tmp_path, 400, **options[seed % 3])


@pytest.mark.parametrize("odd", [None, [1.0], [], "[1, 2]", "fox"])
def test_vectors_have_one_width(tmp_path, odd):
    rows = [{"v": None if n < 15 else [n, 1.5], "text": "fox"} for n in range(40)]
    rows[30]["v"] = odd
    data = write(tmp_path / "a.jsonl", rows)
    found = check(data, tmp_path, 9000, match="semantic", vectors="v", against=data)
    assert isinstance(found, str) == (odd in ([1.0], "fox"))


@pytest.mark.parametrize(
    ("early", "late", "options"),
    [
        ({"title": "a"}, {"text": "b"}, {}),
        ({"body": "a"}, {"text": "b"}, {}),
        ({"text": "a"}, {"other": "b"}, {}),
        ({"body": "a"}, {"other": "b"}, {}),
        ({"text": "a"}, {"url": "https://example.org/"}, {"match": ["near", "url"]}),
        ({"text": "a"}, {"text": "a", "lang": "en"}, {"within": "lang"}),
        ({"text": "a"}, {"text": "a", "lang": "en"}, {"within": "language"}),
        ({"text": "a"}, {"text": "a", "source": "b"}, {"source": "site"}),
        ({"text": "a"}, {"text": "a", "id": 1}, {}),
        ({"text": "a"}, {"image": "a.png"}, {"match": "image"}),
    ],
)
def test_a_key_may_be_on_only_some_lines(tmp_path, early, late, options):
    check(write(tmp_path / "a.jsonl", [early] * 60 + [late] * 60), tmp_path, 500, **options)


def publishers(rng, count):
    """Rows of a few sites, which repeat a notice. Some rows are little else, or are copies."""
    notices = {f"site{n}.org": words(rng, rng.choice([12, 30])) for n in range(rng.randint(1, 4))}
    rows = []
    for _ in range(count):
        site = rng.choice([*notices, *[min(notices)] * 3])
        own = rng.choice(["", "Reuters", "Agency", words(rng, 2), *[words(rng, 45)] * 9])
        row = {"source": rng.choice([site] * 9 + [None]), "text": f"{own}\n{notices[site]}"}
        rows += [row | {"title": rng.choice([None, None, words(rng, 1)])}] * rng.choice([1, 1, 2])
    return rows


@pytest.mark.parametrize("seed", range(2))
def test_boilerplate_is_learnt_from_all_pieces(tmp_path, seed):
    rng = random.Random(seed)
    rows = publishers(rng, 90)
    options = {"against": rows[:9]} if seed % 2 else {}
    pieces = check(sharded(rng, tmp_path, rows[9:]), tmp_path, rng.choice([6000, 20000]), **options)
    texts = pl.concat(pieces.read(at) for at in range(len(pieces)))["text"]
    assert texts.str.len_bytes().sum() < 0.9 * sum(len(row["text"]) for row in rows[9:])


def web_pages(rng, count):
    rows = []
    for at, row in enumerate(publishers(rng, count)):
        site, link = row["source"], rng.randrange(count)
        canonical = f'<link rel="canonical" href="/{link}">' * (rng.random() < 0.3)
        lines = "".join(f"<p>{line}</p>" for line in [*row["text"].split("\n"), "Share this"])
        head = f"<title>{words(rng, 1)} | {site}</title>{canonical}"
        page = f"<html><head>{head}</head><body><main>{lines}</main></body></html>"
        rows.append({"html": page, "url": site and f"https://{site}/{at}"})
    return rows


@pytest.mark.parametrize("seed", range(3))
def test_pages_lose_labels_and_site_names_and_know_their_standing(tmp_path, seed):
    rng = random.Random(seed)
    rows = web_pages(rng, 50)
    if seed % 3 == 1:
        rows = [row | {"source": rng.choice("ab")} for row in rows]
    options = {"against": publishers(rng, 9)} if seed % 3 == 2 else {}
    pieces = check(sharded(rng, tmp_path, rows), tmp_path, 9000, **options)
    found = pl.concat(pieces.read(at) for at in range(len(pieces)))
    assert found["standing"].n_unique() > 1
    assert found["page"].struct.field("headline").str.len_chars().median() == 5
    assert found["text"].str.contains("Share this").mean() < 0.5


@pytest.mark.parametrize("kind", ["csv", "parquet"])
@pytest.mark.parametrize(
    "early", [{"text": "fox", "html": "<p>a</p>"}, {"body": "a", "html": "no"}]
)
def test_one_late_row_makes_a_whole_file_pages(tmp_path, kind, early):
    first = write(tmp_path / "a.jsonl", [{"text": "owl"}])
    late = write(tmp_path / f"b.{kind}", [early] * 60 + [{"html": "<p>The last word</p>"}])
    pieces = check([first, late], tmp_path, 500)
    assert pieces.read(len(pieces) - 1)["text"][-1] == "The last word"


def test_repeats_among_the_ids_of_feeds_are_numbered_across_files(tmp_path):
    files = [tmp_path / f"{name}.rss" for name in "abc"]
    for file, ids in zip(files, (["a", "a", "b"], ["a#2", "b", "a"], ["b#2", "a"]), strict=True):
        entries = "".join(f"<item><guid>{n}</guid><title>fox</title></item>" for n in ids)
        file.write_text(f'<rss version="2.0"><channel>{entries}</channel></rss>')
    pieces = check(files, tmp_path, 200)
    assert pieces.read(len(pieces) - 1)["id"][-1] == "a#5"


def test_other_processes_give_the_same_pieces(tmp_path, cluster):
    rng = random.Random(0)
    rows = [row | {"id": f"p{n}", "v": f"{n},5"} for n, row in enumerate(web_pages(rng, 30))]
    options = {"keep": "max:v", "decisions": [("p0", "p9")], "against": publishers(rng, 9)}
    assert len(check(sharded(rng, tmp_path, rows), tmp_path, 9000, dask=cluster, **options)) > 2


def test_a_second_run_reads_no_shard_again(tmp_path):
    data = write(tmp_path / "a.jsonl", web_pages(random.Random(0), 30))
    settings = Settings().update({"decisions": [(0, 1)]})
    shards, stages = shards_of(data, settings), Stages(Threads(settings), Spill(tmp_path / "s"))
    pieces, gaps = cut_up(shards, None, settings, stages)
    before = pieces.read(0)
    data.unlink()
    again, said = cut_up(shards, None, settings, stages)
    assert said == gaps
    assert again.read(0).equals(before)
