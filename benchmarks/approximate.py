"""`--search approximate` beside the exact search, on inputs that show where each wins.

Usage: python benchmarks/approximate.py FOLDER [VECTORS.npy]   (the file saves embedding again)

Seconds are those of one `dedupe` call, after a small one to warm up. Conflicts are not checked.
Recall is against the exact pairs: all of them, and those within 0.01 of the threshold.
"""

import sys
import time
from pathlib import Path

import corpora
import numpy as np
import polars as pl
from timing import header, row

import twinsift
from twinsift.encoders.text import read
from twinsift.settings import Settings
from twinsift.work import Work

EMBEDDED, WARM_UP = 100_000, 2000


def compare(name, rows, rule, threshold, **settings):
    settings |= {"match": {rule: threshold}, "conflicts": False, "progress": False}
    seconds, pairs = [], []
    for search in ("exact", "approximate"):
        twinsift.dedupe(rows[:WARM_UP], search=search, **settings)
        began = time.perf_counter()
        result = twinsift.dedupe(rows, search=search, **settings)
        seconds.append(f"{time.perf_counter() - began:.1f}")
        pairs.append(pl.concat(result.iter_pairs()))
    exact, found = pairs
    missed = exact.join(found, on=["id_a", "id_b"], how="anti")
    if len(found) + len(missed) != len(exact):
        sys.exit(f"{name}: the approximate search found a pair that the exact one did not.")

    def recall(below):
        lost, total = ((each["similarity"] < below).sum() for each in (missed, exact))
        return f"{1 - lost / total:.4f} of {total:,}" if total else "no pairs"

    row(
        name, f"{len(rows):,}", f"{rule} {threshold}", *seconds, recall(2), recall(threshold + 0.01)
    )


def embedded(headlines, saved):
    if saved and saved.exists():
        return np.load(saved)
    # The model's quick pass gives vectors as good for this purpose in under half the time.
    vectors = read(headlines[:EMBEDDED], Settings(), Work(), {}).screen(np.arange(EMBEDDED))
    if saved:
        np.save(saved, vectors)
    return vectors


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def planted(size, dimensions, cosine):
    """Vectors with no structure, the hardest kind. One in ten has a partner at this cosine."""
    vectors = unit(np.random.default_rng(0).standard_normal((size, dimensions), np.float32))
    first, other = vectors[::10], vectors[1::10]
    aside = unit(other - (first * other).sum(axis=1, keepdims=True) * first)
    vectors[1::10] = cosine * first + (1 - cosine**2) ** 0.5 * aside
    return vectors


def texts(strings):
    return pl.DataFrame({"text": strings})


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    headlines = list(dict.fromkeys(corpora.real(folder, "headlines")))
    articles = corpora.real(folder, "articles")
    stock = corpora.templates(articles[:2000], 60_000)["10 of 40 stock sentences"]
    header("Input", "Items", "Rule", "Exact, s", "Approximate, s", "Recall", "At the threshold")
    for name, rows in {
        "distinct headlines": texts(headlines),
        "articles, with edited copies": texts(corpora.with_copies(articles)),
    }.items():
        for threshold in (0.8, 0.5):
            compare(name, rows, "near", threshold)
    compare("distinct headlines", texts(headlines[:200_000]), "letters", 0.8)
    compare("10 of 40 stock sentences", texts(corpora.with_copies(stock)), "near", 0.8)
    rows = pl.DataFrame(
        {"vector": embedded(headlines, Path(sys.argv[2]) if sys.argv[2:] else None)}
    )
    for threshold in (0.8, 0.92):
        compare("MiniLM vectors of headlines", rows, "semantic", threshold, vectors="vector")
    rows = pl.DataFrame({"vector": planted(250_000, 128, 0.92001)})
    compare("random vectors of 128 dimensions", rows, "semantic", 0.92, vectors="vector")
