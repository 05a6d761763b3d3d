"""Stories without a model beside gensim and SciPy's Ward, with a model, and at scale.

Each job has a process of its own, which reads the Parquet file and reports its peak memory.

Usage: python benchmarks/stories_speed.py FOLDER   (with articles.parquet and headlines.parquet)
"""

import subprocess
import sys
import time
from pathlib import Path

import polars as pl
from timing import header, row


def ward(articles: pl.DataFrame) -> None:
    import numpy as np
    from gensim import corpora, matutils, models, utils
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    texts = articles["title"].fill_null("") + " " + articles["text"]
    dictionary = corpora.Dictionary()
    bags = [dictionary.doc2bow(utils.simple_preprocess(text), allow_update=True) for text in texts]
    vectors = matutils.corpus2csc(models.TfidfModel(bags)[bags], dtype=np.float32)
    del bags
    rows, distances = vectors.T.tocsr(), np.empty((len(texts),) * 2, np.float32)
    for first in range(0, len(texts), 500):
        distances[first : first + 500] = 1 - (rows[first : first + 500] @ vectors).toarray()
    distances = squareform(distances.clip(0, out=distances), checks=False)
    fcluster(linkage(distances, "ward"), 0.9, "distance")


def ours(items: pl.DataFrame, **settings: object) -> str:
    import twinsift
    from twinsift.story import reports

    spent, embed = [0.0], reports.meanings_of

    def timed(*given: object) -> object:
        began = time.perf_counter()
        found = embed(*given)
        spent.append(time.perf_counter() - began)
        return found

    reports.meanings_of = timed
    twinsift.stories(items, progress=False, **settings)
    return f"{sum(spent):.1f}"


JOBS = {
    "articles, twinsift `--model none`": ("articles", 1, lambda d: ours(d, model="none")),
    "articles, gensim + SciPy Ward": ("articles", 1, ward),
    "articles, twinsift `--method ward`": ("articles", 1, lambda d: ours(d, method="ward")),
    "articles, twinsift with the model": ("articles", 1, ours),
    "a tenth of the headlines": ("headlines", 10, lambda d: ours(d, model="none", window="3d")),
    "headlines": ("headlines", 1, lambda d: ours(d, model="none", window="3d")),
    "headlines without dates": ("headlines", 1, lambda d: ours(d.drop("published"), model="none")),
}


def run(folder: str, name: str) -> None:
    corpus, share, job = JOBS[name]
    items = pl.read_parquet(Path(folder, f"{corpus}.parquet"))
    job(items.head(200))  # Imports and the loading of kernels are not timed.
    began = time.perf_counter()
    embedding = job(items.head(len(items) // share))
    seconds = time.perf_counter() - began
    peak = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) // 1024
    row(name, f"{seconds:.2f}", embedding if float(embedding or 0) else "", f"{peak:,}")


if __name__ == "__main__":
    if len(sys.argv) > 2:
        run(*sys.argv[1:])
    else:
        header("Job", "Seconds", "Of which embedding", "Peak MB")
        for name in JOBS:
            subprocess.run([sys.executable, __file__, sys.argv[1], name], check=True)
