"""A new vector's neighbours in a live window: a metric tree, HNSW and the exact join.

Usage: python benchmarks/live_vectors.py FOLDER VECTORS.npy [SIZE...]

The file holds, or is given, the embeddings of 100,000 distinct headlines. A larger window adds
blends of two of them. Half of the 1,000 probes are close to a member. Recall is of the members
within cosine 0.92 of any probe. BallTree cannot grow, so its build is a cost of every change.
"""

import sys
import time
from pathlib import Path

import corpora
import faiss
import numpy as np
from sklearn.neighbors import BallTree
from timing import header, row

from twinsift.encoders.model import unit
from twinsift.encoders.text import read
from twinsift.live.vectors import Vectors
from twinsift.settings import Settings
from twinsift.work import Work

THRESHOLD, PROBES, SINGLES = 0.92, 1000, 20


def exact(members):
    found = Vectors(THRESHOLD, Work())
    for first in range(0, len(members), 1000):
        part = members[first : first + 1000]
        found.add(part, np.ones(len(part), bool), first + np.arange(len(part)))
    return found.near


def hnsw(members):
    index = faiss.IndexHNSWFlat(members.shape[1], 16, faiss.METRIC_INNER_PRODUCT)
    index.add(members)
    index.hnsw.efSearch = 64

    def near(probes):
        scores, found = index.search(probes, 32)
        return found[scores >= THRESHOLD]

    return near


def ball_tree(members):
    tree = BallTree(members)
    return lambda probes: np.concatenate(tree.query_radius(probes, (2 - 2 * THRESHOLD) ** 0.5))


def timed(job, *given):
    began = time.perf_counter()
    return job(*given), time.perf_counter() - began


def window(real, size, rng):
    parts = [real[:size]]
    while (left := size - sum(map(len, parts))) > 0:
        a, b = rng.integers(len(real), size=(2, min(left, len(real))))
        parts.append(unit(real[a] + real[b]))
    return np.concatenate(parts)


if __name__ == "__main__":
    saved, rng = Path(sys.argv[2]), np.random.default_rng(0)
    if not saved.exists():
        texts = list(dict.fromkeys(corpora.real(Path(sys.argv[1]), "headlines")))[:100_000]
        np.save(saved, read(texts, Settings(), Work(), {}).embed(np.arange(len(texts))))
    real = np.load(saved)
    others, real = real[-PROBES // 2 :], real[: -PROBES // 2]
    exact(real[:3000])(others)  # The kernels are loaded before anything is timed.
    header("Window", "Search", "Adding 1,000, ms", "1,000 probes, ms", "One probe, ms", "Recall")
    for size in [*map(int, sys.argv[3:])] or (10_000, 100_000, 1_000_000):
        members = window(real, size, rng)
        close = members[rng.integers(size, size=PROBES // 2)]
        probes = rng.permutation(np.r_[others, unit(close + rng.normal(0, 0.015, close.shape))])
        for name, make in {
            "exact join": exact,
            "HNSW (faiss)": hnsw,
            "BallTree": ball_tree,
        }.items():
            near, building = timed(make, members)
            # The tree reads nearly everything for each probe, so it gets only a few.
            some = probes[:SINGLES] if make is ball_tree else probes
            found, searching = timed(near, some)
            single = np.median([timed(near, probes[k : k + 1])[1] for k in range(SINGLES)])
            parts = np.array_split(members, size // 10_000)
            best = np.concatenate([(part @ some.T).max(axis=1) for part in parts])
            recall = np.isin(np.flatnonzero(best >= THRESHOLD + 1e-5), found).mean()
            adding = building if make is ball_tree else building / size * 1000
            times = adding, searching / len(some) * PROBES, single
            row(f"{size:,}", name, *(f"{1000 * each:,.1f}" for each in times), f"{recall:.3f}")
            del near
