"""Items a second into a new index, in durable batches of 1,000: the library against HTTP.

    python benchmarks/service.py CORPORA

Both get the same lists of dicts. The time over HTTP includes the client's JSON, both ways.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx2
from corpora import real
from timing import header, row

import twinsift

BATCH = 1000
Add = Callable[[list[dict]], int]
"""Stores items, and says how many are kept."""


@contextmanager
def library(db: Path) -> Iterator[Add]:
    with twinsift.Index(db, progress=False) as index:
        yield lambda items: index.add(items)["keep"].sum()


@contextmanager
def http(db: Path, *flags: str) -> Iterator[Add]:
    command = [sys.executable, "-m", "twinsift", "serve", db, "--port", "0", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(line for line in server.stderr if "Serving at" in line).split()[-1]
            with httpx2.Client(base_url=url, timeout=600, trust_env=False) as client:

                def add(items: list[dict]) -> int:
                    rows = client.post("/items", json=items).raise_for_status().json()
                    return sum(each["keep"] for each in rows)

                yield add
        finally:
            server.terminate()


def run(way: Callable, batches: list[list[dict]]) -> tuple[float, int]:
    """Items a second, and how many are kept. The first batch only warms up."""
    with tempfile.TemporaryDirectory() as folder, way(Path(folder, "index.db")) as add:
        add(batches[0])
        began = time.perf_counter()
        kept = sum(map(add, batches[1:]))
        return sum(map(len, batches[1:])) / (time.perf_counter() - began), kept


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="a folder with headlines and articles.parquet")
    parser.add_argument("--items", type=int, default=100_000, help="the most of each corpus")
    parser.add_argument("--runs", type=int, default=3)
    flags = parser.parse_args()
    header("Corpus", "Items", "Library, items/s", "HTTP, items/s", "Share")
    for name in ("headlines", "articles"):
        texts = real(flags.corpora, name)[: flags.items]
        items = [{"id": at, "text": text} for at, text in enumerate(texts)]
        batches = [items[at : at + BATCH] for at in range(0, len(items), BATCH)]
        runs = [run(way, batches) for _ in range(flags.runs) for way in (library, http)]
        rates, kept = zip(*runs, strict=True)
        assert len(set(kept)) == 1, "the two disagree"
        own, served = statistics.median(rates[::2]), statistics.median(rates[1::2])
        row(name, f"{len(items):,}", f"{own:,.0f}", f"{served:,.0f}", f"{served / own:.0%}")


if __name__ == "__main__":
    main()
