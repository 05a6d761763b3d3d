"""Print a seeded sample of the default's drops that are not exact copies, for someone to read.

Usage: python benchmarks/drops.py FILE.parquet [SEED]

Each line shows the kept text, with [its words|the dropped text's] where they differ.
"""

import difflib
import sys

import polars as pl

import twinsift

SAMPLE, CONTEXT = 100, 7


def difference(kept: str, dropped: str) -> str:
    a, b = kept.split(), dropped.split()
    matcher = difflib.SequenceMatcher(None, kept.lower().split(), dropped.lower().split(), False)
    parts = []
    for change, i, end_i, j, end_j in matcher.get_opcodes():
        if change != "equal":
            parts.append(f"[{' '.join(a[i:end_i])}|{' '.join(b[j:end_j])}]")
        elif end_i - i > 2 * CONTEXT:
            parts += [*a[i : i + CONTEXT], "…", *a[end_i - CONTEXT : end_i]]
        else:
            parts += a[i:end_i]
    return " ".join(parts)


if __name__ == "__main__":
    rows = pl.read_parquet(sys.argv[1]).drop("id", strict=False)
    texts = rows.select(pl.concat_str(pl.col("^(title|text)$"), separator=" ")).to_series()
    drops = twinsift.dedupe(rows).table.filter(~pl.col("keep"), pl.col("similarity") < 1)
    print(f"{len(drops):,} drops are not exact copies.")
    sample = drops.sample(min(SAMPLE, len(drops)), seed=int(sys.argv[2]) if sys.argv[2:] else 0)
    for dropped, kept in sample.select("id", "duplicate_of").rows():
        print(difference(texts[kept], texts[dropped]))
