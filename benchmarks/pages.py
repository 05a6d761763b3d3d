"""Web pages: extraction against the true bodies, the whole job beside a peer, and one site's pairs.

Usage: python benchmarks/pages.py FOLDER   (with articles.parquet and postgresql_docs.parquet)
"""

import re
import statistics
import sys
from collections import Counter
from functools import partial
from pathlib import Path

import peers
import polars as pl
import trafilatura
from timing import header, median_seconds, row

import twinsift


def shingles(text: str | None) -> Counter:
    words = re.findall(r"\w+", text or "")
    return Counter(tuple(words[at : at + 4]) for at in range(max(1, len(words) - 3)))


def f1(found: str | None, truth: str) -> float:
    a, b = shingles(found), shingles(truth)
    return 2 * (a & b).total() / (a.total() + b.total())


def ours(pages: list[str]) -> list[str]:
    return twinsift.dedupe(pl.DataFrame({"html": pages}), progress=False).pages["text"].to_list()


def theirs(pages: list[str], *, fast: bool) -> list[str]:
    texts = [trafilatura.extract(page, fast=fast, include_comments=False) or "" for page in pages]
    peers.datasketch_keep(texts)
    return texts


def articles(path: Path) -> None:
    pages, bodies = (column.to_list() for column in pl.read_parquet(path).select("html", "body"))
    tools = {
        "twinsift": ours,
        "trafilatura (fast) + datasketch": partial(theirs, fast=True),
        "trafilatura + datasketch": partial(theirs, fast=False),
    }
    seconds = {name: median_seconds(partial(job, pages), 9) for name, job in tools.items()}
    header(f"{len(pages)} news pages", "Seconds", "Times slower", "Extraction F1")
    for name, job in tools.items():
        quality = statistics.mean(map(f1, job(pages), bodies))
        slower = seconds[name] / seconds["twinsift"]
        row(name, f"{seconds[name]:.3f}", f"{slower:.1f}", f"{quality:.3f}")


def site(path: Path) -> None:
    pages = pl.read_parquet(path)
    label = dict(pages.select("id", "label").iter_rows())
    pairs = twinsift.dedupe(pages.drop("label")).pairs().select("id_a", "id_b").rows()
    same = sum(label[a] == label[b] for a, b in pairs)
    header("One site in two releases", "Same path", "Of", "Other pairs")
    row("twinsift", same, len(pages) - pages["label"].n_unique(), len(pairs) - same)


if __name__ == "__main__":
    articles(Path(sys.argv[1], "articles.parquet"))
    site(Path(sys.argv[1], "postgresql_docs.parquet"))
