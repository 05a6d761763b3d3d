"""What a report costs, beside the run that it shows.

Usage: python benchmarks/report.py FOLDER   (with headlines, articles and wires as Parquet)
"""

import sys
from pathlib import Path

import polars as pl
from timing import header, median_seconds, row

import twinsift


def measure(name: str, rows: pl.DataFrame) -> None:
    result = twinsift.dedupe(rows)
    run, report = median_seconds(lambda: twinsift.dedupe(rows)), median_seconds(result.html)
    size = len(result.html().encode()) / 1e6
    row(name, f"{len(rows):,}", f"{run:.2f} s", f"{report:.2f} s", f"{size:.1f} MB")


def main(folder: Path) -> None:
    headlines, articles, wires = (
        pl.read_parquet(folder / f"{name}.parquet", columns=["text"])
        for name in ("headlines", "articles", "wires")
    )
    spelt = pl.int_range(100_000).cast(pl.String).str.replace_many([*"0123456789"], [*"bcdfghjklm"])
    header("Input", "Rows", "Run", "Report", "Size")
    measure("articles", articles)
    measure("wires", wires)
    measure("headlines", headlines.head(50_000))
    measure("near copies of one wire", pl.select(text=pl.lit(f"{wires['text'][1]} ") + spelt))
    measure("headlines, most of them twice", pl.concat([headlines, headlines]).head(1_000_000))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
