"""`semantic` beside sentence-transformers' paraphrase_mining, and what screening loses.

Usage: python benchmarks/embedding.py FOLDER   (with headlines.parquet and articles.parquet)
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import corpora
import numpy as np
from sentence_transformers import SentenceTransformer, util
from sklearn.feature_extraction.text import TfidfVectorizer
from timing import header, row

import twinsift

THRESHOLDS = (0.8, 0.92)
HEADLINES, ARTICLES = 6000, 500


def seconds(job: Callable[[list[str]], object], texts: list[str]) -> float:
    """One run, after a short one that loads the model and the compiled code."""
    job(texts[:16] + [f"{text} today" for text in texts[:16]])
    began = time.perf_counter()
    job(texts)
    return time.perf_counter() - began


def closest(texts: list[str], count: int) -> list[str]:
    """The texts whose openings are most like another's, since a slice of articles has few pairs."""
    words = TfidfVectorizer(max_df=0.02).fit_transform(text[:1200] for text in texts)
    alike = words @ words.T
    alike.setdiag(0)
    return [texts[at] for at in np.argsort(-alike.max(axis=1).toarray().ravel())[:count]]


def pairs(result: twinsift.Result) -> set[tuple[int, int]]:
    return set(result.pairs().select("id_a", "id_b").rows())


def compare_with_full_precision(name: str, texts: list[str]) -> None:
    # Conflicts are off because they would leave few pairs near the threshold to lose.
    run = partial(twinsift.dedupe, texts, match={"semantic": THRESHOLDS[0]}, conflicts=False)
    loosest = run(screen=False), run()
    for threshold in THRESHOLDS:
        full, screened = (each.regroup(match={"semantic": threshold}) for each in loosest)
        truth = pairs(full)
        found = f"{len(truth & pairs(screened)) / len(truth):.2%}" if truth else ""
        same = full.table["group"] == screened.table["group"]
        row(name, threshold, f"{len(truth):,}", found, f"{same.mean():.2%}")


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    articles = corpora.real(folder, "articles")
    slices = {
        "headlines": corpora.real(folder, "headlines")[:HEADLINES],
        "articles": articles[:ARTICLES],
    }
    model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    header("Texts", "twinsift, seconds", "paraphrase_mining, seconds", "Times faster")
    for name, texts in slices.items():
        ours = seconds(partial(twinsift.dedupe, match="semantic"), texts)
        theirs = seconds(partial(util.paraphrase_mining, model), texts)
        row(f"{len(texts):,} {name}", f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}")
    header("Texts", "Threshold", "Pairs at full precision", "Found", "Same decisions")
    compare_with_full_precision(f"{HEADLINES:,} headlines", slices["headlines"])
    compare_with_full_precision(f"{ARTICLES:,} closest articles", closest(articles, ARTICLES))
