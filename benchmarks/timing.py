"""Timing and Markdown tables."""

import statistics
import time
from collections.abc import Callable


def median_seconds(job: Callable[[], object], runs: int = 5) -> float:
    """The median of some runs, after one to warm up."""
    job()
    times = []
    for _ in range(runs):
        began = time.perf_counter()
        job()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def header(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
