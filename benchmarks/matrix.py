"""Every rule, keep rule, format and command, through each interface, on Debian's documentation.

A cell gives seconds at 100, 10,000 and 1,000,000 items, or at fewer where its row says so.

Usage: python benchmarks/matrix.py DEBIAN.parquet [rules] [formats] [commands]
       (debian.py makes the file)
"""

import shlex
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cache, partial
from pathlib import Path

import numpy as np
import polars as pl
from command import TWINSIFT, run
from service import BATCH, http
from timing import header, row

import twinsift

SIZES = (100, 10_000, 1_000_000)
MOST_SERVED = 100_000  # The index's rate does not fall with its size: see live.py.
RULES = {
    **{f"--match {rule}": SIZES for rule in ("exact", "near", "contained", "title", "url")},
    "--match letters": (100, 10_000, 30_000),
    "--match tfidf": (100, 10_000, 100_000),
    "--match semantic": (100, 3_000),
    **{f"--keep {keep}": SIZES for keep in ("last", "longest", "max:votes", "fewest", "most")},
    "--groups connected": SIZES,
    "--window 6h": SIZES,
}
FORMATS = ("parquet", "csv", "tsv", "jsonl", "json", "txt", "csv.gz", "jsonl.zst", "xlsx")
SCRATCH = tempfile.TemporaryDirectory()
HERE = Path(SCRATCH.name)
# The least that any program must do: start, read the file, and write it again.
FLOOR = """
import sys, polars as pl
given, out, kind = sys.argv[1:]
kind, _, packed = kind.partition(".")
packing = {"compression": {"gz": "gzip", "zst": "zstd"}[packed]} if packed else {}
tabs = {"separator": "\\t"} if kind == "tsv" else {}
if kind in ("csv", "tsv"):
    pl.read_csv(given, infer_schema=False, **tabs).write_csv(out, **tabs, **packing)
elif kind == "txt":
    pl.read_lines(given).write_csv(out, include_header=False, quote_style="never")
else:
    kind = {"jsonl": "ndjson", "xlsx": "excel"}.get(kind, kind)
    frame = getattr(pl, f"read_{kind}")(given, **{"engine": "calamine"} if kind == "excel" else {})
    getattr(frame, f"write_{kind}")(out, **packing)
"""


@cache
def items(size: int) -> pl.DataFrame:
    """A stretch of the paragraphs, with ids, a month of dates and a number to rank by."""
    every = pl.read_parquet(sys.argv[1]).drop("package")
    start, month = datetime(2024, 1, 1), timedelta(days=30)
    return every.slice((len(every) - size) // 2, size).with_columns(
        id=pl.int_range(size),
        published=pl.lit(start) + pl.int_range(size) * (month / size),
        votes=np.random.default_rng(0).integers(1000, size=size),
    )


@cache
def saved(size: int, kind: str = "parquet") -> Path:
    path = HERE / f"{size}.{kind}"
    twinsift.dedupe(items(size), min_words=10**6).write(path)  # It compares and drops nothing.
    return path


def seconds(job: Callable[[], object]) -> float:
    """The best of up to three runs, while they take under a second each."""
    times: list[float] = []
    while len(times) < 3 and min(times, default=0) < 1:
        began = time.perf_counter()
        job()
        times.append(time.perf_counter() - began)
    return min(times)


def cell(job: Callable[[int], float], sizes: tuple[int, ...]) -> str:
    return " / ".join(f"{float(f'{job(size):.2g}'):g}" for size in sizes)


def named(name: str, sizes: tuple[int, ...]) -> str:
    return f"`{name}`" + ("" if sizes == SIZES else f", to {sizes[-1]:,}")


def in_python(flags: str, size: int) -> float:
    name, value = flags.removeprefix("--").split()
    twinsift.dedupe(items(SIZES[0]), progress=False, **{name: value})  # Loads kernels and models.
    return seconds(partial(twinsift.dedupe, items(size), progress=False, **{name: value}))


def by_command(line: str, size: int, kind: str = "parquet") -> float:
    words = shlex.split(line.format(given=saved(size, kind), out=HERE / f"out-{size}"))
    return seconds(partial(run, *TWINSIFT, *words))


def over_http(flags: str, size: int) -> float:
    """Into a new index, in durable batches."""
    rows = items(size).with_columns(pl.col("published").cast(pl.String)).to_dicts()
    more = ["--representatives", "replace"] if "connected" in flags else []
    with (
        tempfile.TemporaryDirectory() as folder,
        http(Path(folder, "index.db"), *flags.split(), *more) as add,
    ):
        add([each | {"id": -1 - each["id"]} for each in rows[:2]])
        began = time.perf_counter()
        for at in range(0, size, BATCH):
            add(rows[at : at + BATCH])
        return time.perf_counter() - began


def rules() -> None:
    header("Seconds", "Python, from a frame", "Command, Parquet to Parquet", "HTTP, to 100,000")
    for flags, sizes in RULES.items():
        command = partial(by_command, f"dedupe {{given}} {flags} -o {{out}}.parquet")
        served = tuple(min(size, MOST_SERVED) for size in sizes)
        cells = cell(partial(in_python, flags), sizes), cell(command, sizes)
        row(named(flags, sizes), *cells, cell(partial(over_http, flags), served))


def formats() -> None:
    header("File to file", "twinsift", "polars, reading and writing", "Times that, at the largest")
    for kind in FORMATS:
        sizes = (100, 10_000, 30_000) if kind == "xlsx" else SIZES

        def floor(size: int, kind: str = kind) -> float:
            given = saved(size, kind), HERE / f"floor.{kind}", kind
            return seconds(partial(run, sys.executable, "-c", FLOOR, *given))

        ours = cache(partial(by_command, f"dedupe {{given}} -o {{out}}.{kind}", kind=kind))
        theirs = cache(floor)
        cells = cell(ours, sizes), cell(theirs, sizes)
        row(named(kind, sizes), *cells, f"{ours(sizes[-1]) / theirs(sizes[-1]):.1f}")


def afresh(line: str, made: str, size: int) -> float:
    """For a command that adds to what an earlier run made."""
    for path in HERE.glob(f"out-{size}{made}*"):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    words = shlex.split(line.format(given=saved(size), out=HERE / f"out-{size}"))
    began = time.perf_counter()
    run(*TWINSIFT, *words)
    return time.perf_counter() - began


def labelled(size: int) -> float:
    texts, path = items(size)["text"], HERE / "pairs.parquet"
    same = np.arange(size) % 2 == 0
    other = (texts + " and so on").zip_with(pl.Series(same), texts.reverse())
    pl.DataFrame({"text_a": texts, "text_b": other, "label": same}).write_parquet(path)
    return by_command(f"calibrate {path} --match near", size)


def commands() -> None:
    header("Command", "Seconds")
    days = "--from 2024-01-01 --to 2024-01-31"
    for name, line, made in (
        ("dedupe --pairs", "dedupe {given} --pairs {out}.parquet", None),
        ("dedupe --report", "dedupe {given} --report {out}.html", None),
        ("dedupe --memory 1GB", "dedupe {given} --memory 1GB -o {out}.parquet", None),
        ("stories --model none", "stories {given} --model none --table {out}.parquet", None),
        ("evaluate", "evaluate {out}.parquet --truth {given} --label url", None),
        ("index add", "index add {out}.db {given} --table {out}.parquet", ".db"),
        ("index query", "index query {out}.db {given} --table {out}.parquet", None),
        ("index export", "index export {out}.db --table {out}.parquet", None),
        ("corpus add", "corpus add {out}.store {given}", ".store"),
        ("corpus export", f"corpus export {{out}}.store {days} -o {{out}}.mm", None),
    ):
        job = partial(afresh, line, made) if made else partial(by_command, line)
        row(f"`{name}`", cell(job, SIZES))
    row("`calibrate --match near`", cell(labelled, SIZES))


if __name__ == "__main__":
    for part in sys.argv[2:] or ("rules", "formats", "commands"):
        {"rules": rules, "formats": formats, "commands": commands}[part]()
