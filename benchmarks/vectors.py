"""The vector join alone beside faiss and usearch, on embeddings of 100,000 distinct headlines.

Usage: python benchmarks/vectors.py FOLDER [VECTORS.npy]   (the file saves embedding them again)

Each tool builds its index and lists the pairs. The peers are timed once, as they take a while,
and the graph indexes are asked for ten neighbours.
"""

import sys
import time
from pathlib import Path

import corpora
import faiss
import numpy as np
import polars as pl
from timing import header, median_seconds, row
from usearch.index import Index

import twinsift
from twinsift.encoders.text import read
from twinsift.settings import Settings
from twinsift.work import Work

SIZE, NEIGHBOURS = 100_000, 10


def ours(vectors, threshold):
    rows = pl.DataFrame({"vector": vectors})
    return twinsift.dedupe(rows, match={"semantic": threshold}, vectors="vector")


def nearest(scores, neighbours):
    return np.repeat(np.arange(SIZE), NEIGHBOURS), neighbours.ravel(), scores.ravel()


def faiss_flat(vectors, threshold):
    index = faiss.IndexFlatIP(vectors.shape[1])
    index.add(vectors)
    limits, scores, neighbours = index.range_search(vectors, threshold - 1e-4)
    return np.repeat(np.arange(SIZE), np.diff(limits.astype(np.int64))), neighbours, scores


def faiss_hnsw(vectors, threshold):
    index = faiss.IndexHNSWFlat(vectors.shape[1], 32, faiss.METRIC_INNER_PRODUCT)
    index.add(vectors)
    return nearest(*index.search(vectors, NEIGHBOURS))


def usearch_hnsw(vectors, threshold):
    index = Index(ndim=vectors.shape[1], metric="cos")
    index.add(np.arange(SIZE), vectors)
    found = index.search(vectors, NEIGHBOURS)
    return nearest(1 - found.distances, found.keys.astype(np.int64))


def over(threshold, a, b, scores):
    keep = (a != b) & (scores >= threshold)
    return set(zip(np.minimum(a, b)[keep].tolist(), np.maximum(a, b)[keep].tolist(), strict=True))


if __name__ == "__main__":
    saved = Path(sys.argv[2]) if sys.argv[2:] else None
    if saved and saved.exists():
        vectors = np.load(saved)
    else:
        texts = list(dict.fromkeys(corpora.real(Path(sys.argv[1]), "headlines")))[:SIZE]
        vectors = read(texts, Settings(), Work(), {}).embed(np.arange(SIZE))
        if saved:
            np.save(saved, vectors)
    thresholds, peers = (0.92, 0.8), {}
    for name, peer in {
        "faiss flat": faiss_flat,
        "faiss HNSW": faiss_hnsw,
        "usearch": usearch_hnsw,
    }.items():
        began = time.perf_counter()
        peers[name] = peer(vectors, min(thresholds)), time.perf_counter() - began
    for threshold in thresholds:
        # Pairs within rounding of the threshold count for nobody.
        truth = over(threshold + 1e-5, *peers["faiss flat"][0])
        result = ours(vectors, threshold)
        groups = median_seconds(lambda: ours(vectors, threshold), 3)  # noqa: B023
        seconds = median_seconds(result.pairs, 3)
        found = set(result.pairs().select("id_a", "id_b").rows())
        header(f"Cosine {threshold}: {len(truth):,} pairs", "Seconds", "Times slower", "Recall")
        row("twinsift, groups", f"{groups:.2f}", "", "")
        row("twinsift, pairs", f"{seconds:.2f}", "1.0", f"{len(found & truth) / len(truth):.4f}")
        for name, (pairs, taken) in peers.items():
            recall = len(over(threshold, *pairs) & truth) / len(truth)
            row(name, f"{taken:.1f}", f"{taken / seconds:.1f}", f"{recall:.4f}")
