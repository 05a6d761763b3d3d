"""The command as a whole process: start-up, first-run compiling, and peak memory from file to file.

Usage: python benchmarks/command.py FOLDER   (with headlines.parquet and articles.parquet; Linux)
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import corpora
import polars as pl
from timing import header, median_seconds, row

TWINSIFT = [sys.executable, "-m", "twinsift"]
# A child inherits its parent's peak, so a small process in between does the measuring.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run(*command: object, **variables: str) -> str:
    words, environment = list(map(str, command)), os.environ | variables
    return subprocess.run(words, env=environment, check=True, capture_output=True, text=True).stdout


def start_up(headlines: list[str], scratch: Path) -> None:
    given, kept = scratch / "small.csv", scratch / "kept.csv"
    pl.DataFrame({"text": headlines[:5000]}).write_csv(given)
    ours = [*TWINSIFT, "dedupe", given, "-o", kept]
    script = [sys.executable, Path(__file__).with_name("datasketch_script.py"), given, kept]
    header("Whole process", "Seconds")
    for name, command in {
        "`twinsift --help`": [*TWINSIFT, "--help"],
        "`twinsift dedupe`, 5,000 headlines in CSV": ours,
        "a datasketch script, the same file": script,
    }.items():
        row(name, f"{median_seconds(partial(run, *command)):.2f}")
    began = time.perf_counter()
    run(*ours, NUMBA_CACHE_DIR=str(scratch / "cache"))
    row("the first run after installing", f"{time.perf_counter() - began:.1f}")


def memory(inputs: dict[str, list[str]], scratch: Path) -> None:
    header("Parquet to Parquet", "Text, MB", "Peak, MB", "Times the text, less 400 MB", "Seconds")
    for name, texts in inputs.items():
        frame = pl.DataFrame({"text": texts})
        frame.write_parquet(scratch / "big.parquet")
        size = frame["text"].str.len_bytes().cast(pl.Int64).sum() / 1e6
        command = [*TWINSIFT, "dedupe", scratch / "big.parquet", "-o", scratch / "kept.parquet"]
        began = time.perf_counter()
        peak = int(run(sys.executable, "-c", PEAK, *command)) * 1024 / 1e6
        taken = time.perf_counter() - began
        row(name, f"{size:.0f}", f"{peak:.0f}", f"{max(0, peak - 400) / size:.1f}", f"{taken:.1f}")


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    headlines, articles = corpora.real(folder, "headlines"), corpora.real(folder, "articles")
    copies = corpora.with_copies(articles)
    with tempfile.TemporaryDirectory() as temporary:
        start_up(headlines, Path(temporary))
        inputs = {
            "headlines": headlines,
            "headlines, ten times": corpora.ten_times(headlines),
            "articles and copies": copies,
            "articles and copies, ten times": corpora.ten_times(copies),
        }
        memory(inputs | corpora.templates(articles), Path(temporary))
