"""Every matching pair, and the reference rows that have one."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import polars as pl

from twinsift.arrays import Flags
from twinsift.errors import InputError
from twinsift.match.matcher import Matcher, Pairs

_SAMPLE = 1000
_SAMPLED_PAIRS = 200  # Fewer say too little about the whole.


def pair_frames(matcher: Matcher, limit: int | None) -> Iterator[pl.DataFrame]:
    """The pairs in input order, as at least one frame. Past the limit, a refusal."""
    rows, total = np.arange(len(matcher.items)), 0
    if limit is not None and len(rows) > _SAMPLE:
        sample = matcher.among(np.sort(np.random.default_rng(0).choice(len(rows), _SAMPLE, False)))
        found = sum(map(len, pair_frames(sample, None)))
        estimate = found * (len(rows) / _SAMPLE) ** 2
        if found >= _SAMPLED_PAIRS and estimate > 2 * limit:
            raise too_many(f"about {float(f'{estimate:.2g}'):,.0f}", limit)
    matcher.prepare(rows)
    search = matcher.search(rows)
    yield _frame(matcher, matcher.judge(rows[:0], rows[:0]))
    for _, pairs in search.sweep(search.order, "Listing pairs"):
        total += len(pairs.a)
        if limit is not None and total > limit:
            raise too_many("too many", limit)
        yield _frame(matcher, pairs)


def _frame(matcher: Matcher, pairs: Pairs) -> pl.DataFrame:
    columns = {
        "id_a": matcher.items.id.gather(pairs.a),
        "id_b": matcher.items.id.gather(pairs.b),
        "match": matcher.names(pairs.rule),
        "similarity": pl.Series(pairs.score),
    }
    if matcher.settings.against is not None:
        columns["in_reference"] = pl.Series(pairs.a < matcher.items.references)
    return pl.DataFrame(columns)


def too_many(count: str, limit: int) -> InputError:
    return InputError(
        f"There are {count} matching pairs, and the limit is {limit:,}. Use the table, which names "
        "each duplicate once, or stream the pairs in Python with iter_pairs()."
    )


def leaked(matcher: Matcher) -> Flags:
    """Which reference rows match a row of the input."""
    items, original = matcher.items, matcher.originals()
    originals = np.unique(original)
    matcher.prepare(originals)
    search = matcher.search(originals[originals < items.references])
    inputs = originals[(originals >= items.references) & matcher.possible[originals]]
    hit = np.zeros(len(items), np.bool_)
    for _, pairs in search.sweep(inputs, "Finding leaks"):
        hit[pairs.b] = True
        search.retire(pairs.b)
    return hit[original[: items.references]]
