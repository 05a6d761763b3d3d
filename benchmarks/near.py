"""`near` at its defaults beside the MinHash libraries: time, and pairs against exact Jaccard.

Usage: python benchmarks/near.py FOLDER DEBIAN.parquet   (the folder has headlines and articles)
"""

import sys
from functools import partial
from pathlib import Path

import corpora
import numpy as np
import peers
from scipy import sparse
from timing import header, median_seconds, row

sys.path.append(str(Path(__file__).parent.parent / "tests"))
import oracle


def distinct_and_plain(texts: list[str]) -> list[str]:
    """The distinct texts, respelt so that every tool finds the same words in them."""
    spelling: dict[str, str] = {}
    found = dict.fromkeys(tuple(oracle.words(text)) for text in texts)
    return [
        " ".join(spelling.setdefault(word, f"w{len(spelling)}") for word in words)
        for words in found
        if words
    ]


def exact_pairs(texts: list[str]) -> set[tuple[int, int]]:
    """Every pair at Jaccard 4/5 or more, from the product of a text-by-shingle matrix."""
    sets = [np.unique([hash(shingle) for shingle in peers.shingles(text)]) for text in texts]
    sizes = np.array([len(each) for each in sets])
    columns = np.unique(np.concatenate(sets), return_inverse=True)[1]
    matrix = sparse.csr_array((np.ones(len(columns), np.int32), columns, np.r_[0, sizes.cumsum()]))
    transposed, pairs = matrix.T.tocsr(), set()
    for start in range(0, len(texts), 5000):
        shared = (matrix[start : start + 5000] @ transposed).tocoo()
        a, b = shared.row + start, shared.col
        match = (a < b) & (5 * shared.data >= 4 * (sizes[a] + sizes[b] - shared.data))
        pairs.update(zip(a[match].tolist(), b[match].tolist(), strict=True))
    return pairs


def compare(name: str, texts: list[str]) -> None:
    seconds = {
        tool: median_seconds(partial(job, texts), runs=1 if tool == "datasketch" else 5)
        for tool, job in peers.KEEP.items()
    }
    plain = distinct_and_plain(texts)
    truth = exact_pairs(plain)
    title = f"{name}: {len(texts):,} texts, {len(truth):,} pairs"
    header(title, "Seconds", "Times slower", "Recall", "Precision")
    for tool, taken in seconds.items():
        quality = ["", ""]
        if tool in peers.PAIRS:
            found = peers.PAIRS[tool](plain)
            quality = [f"{len(found & truth) / max(1, len(of)):.3f}" for of in (truth, found)]
        row(tool, f"{taken:.2f}", f"{taken / seconds['twinsift']:.1f}", *quality)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    articles = corpora.real(folder, "articles")
    compare("articles", articles)
    compare("articles and copies", corpora.with_copies(articles))
    compare("headlines", corpora.real(folder, "headlines"))
    debian = Path(sys.argv[2])
    compare("Debian's manuals", corpora.real(debian.parent, debian.stem)[::4])
