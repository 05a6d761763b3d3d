"""The index: items a second beside datasketch and rensa, the time of one add, and reopening.

Usage: python benchmarks/live.py FOLDER   (with headlines.parquet and articles.parquet)
"""

import sys
import tempfile
import time
from pathlib import Path

import corpora
import numpy as np
import peers
import polars as pl
from timing import header, median_seconds, row

import twinsift

BATCH = 1000


def seconds(job, *given):
    began = time.perf_counter()
    job(*given)
    return time.perf_counter() - began


def feed(index, items):
    for part in items.iter_slices(BATCH):
        index.add(part)


def rates(name, scratch):
    items = pl.read_parquet(Path(sys.argv[1], f"{name}.parquet")).select("id", "text", "published")
    items, taken = items.sort("published"), {}
    for label, settings in {"twinsift": {}, "twinsift, `--window 6h`": {"window": "6h"}}.items():
        with twinsift.Index(scratch / f"{name}{len(taken)}.db", **settings) as index:
            index.query(items.head(BATCH))  # Loading the kernels is not timed.
            taken[label] = seconds(feed, index, items)
    texts = items["text"].to_list()
    taken["rensa, in memory"] = seconds(peers.rensa_keep, texts)
    taken["datasketch, in memory"] = base = seconds(peers.datasketch_keep, texts)
    header(f"{len(items):,} {name}", "Items a second", "Times datasketch")
    for label, each in taken.items():
        row(label, f"{len(items) / each:,.0f}", f"{base / each:.1f}")


def growth(scratch):
    """The second half million are the first with their words in reverse order."""
    texts = corpora.real(Path(sys.argv[1]), "headlines")
    texts += [" ".join(reversed(text.split())) for text in texts]
    probes = [f"{text} today" for text in np.random.default_rng(0).choice(texts[:10_000], 1000)]
    items, path, filled = pl.DataFrame({"text": texts}), scratch / "growth.db", 0
    header("Live headlines", "One add, median ms", "p99 ms", "Reopening, s", "A batch run, s")
    for size in (10_000, 1_000_000):
        with twinsift.Index(path) as index:
            feed(index, items[filled:size])
            filled, names = size, [f"probe {k}" for k in range(len(probes))]
            singles = ({"id": name, "text": text} for name, text in zip(names, probes, strict=True))
            times = np.quantile([seconds(index.add, [item]) for item in singles], [0.5, 0.99])
            index.remove(names)

        def reopen():
            with twinsift.Index(path) as index:
                index.query(probes[:1])

        batch = median_seconds(lambda size=size: twinsift.dedupe(items[:size], progress=False))
        shown = (f"{1000 * each:.1f}" for each in times)
        row(f"{size:,}", *shown, f"{median_seconds(reopen):.2f}", f"{batch:.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=".") as scratch:
        for name in ("headlines", "articles"):
            rates(name, Path(scratch))
        growth(Path(scratch))
