"""The stories of an index, fed in time order, against those of one batch run.

Usage: python benchmarks/live_stories.py FOLDER CACHE [MODEL ...]
FOLDER has Parquet files with a label column, and embeddings are kept in CACHE.
"""

import statistics
import sys
import tempfile
from pathlib import Path

import polars as pl
from timing import header, row

import twinsift
from twinsift.settings import Settings

SETS = {path.stem: pl.read_parquet(path) for path in sorted(Path(sys.argv[1]).glob("*.parquet"))}
FEW = 500  # So many of each set's first items are also added one at a time.


def bcubed(given: pl.DataFrame, size: int | None, **settings: object) -> float:
    """In adds of this size, or else in a batch run."""
    items = given.drop("label")
    if size is None:
        table = twinsift.stories(items, **settings).table
    else:
        with (
            tempfile.TemporaryDirectory() as folder,
            twinsift.Index(f"{folder}/index.db", stories=True, **settings) as index,
        ):
            for part in items.iter_slices(size):
                index.add(part)
            table = index.table()
    return 100 * twinsift.evaluate(table.select("story"), given["label"]).bcubed_f1


def compare(model: str) -> None:
    streams = [
        given.sort("published", nulls_last=True, maintain_order=True)
        if "published" in given
        else given
        for given in SETS.values()
    ]
    header(f"B-cubed F1, `--model {model}`", *SETS, "Mean")
    for label, first, size in (
        ("batch run", None, None),
        ("adds of 1,000", None, 1000),
        ("adds of 100", None, 100),
        (f"first {FEW}, batch run", FEW, None),
        (f"first {FEW}, adds of 1", FEW, 1),
    ):
        settings = {"model": model, "cache": sys.argv[2], "progress": False}
        scores = [bcubed(stream[:first], size, **settings) for stream in streams]
        row(label, *(f"{score:.1f}" for score in (*scores, statistics.mean(scores))))


if __name__ == "__main__":
    for name in sys.argv[3:] or (Settings().model, "none"):
        compare(name)
