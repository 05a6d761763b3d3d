"""MinHash LSH: the keys that two sets very likely share if they reach a threshold."""

from __future__ import annotations

from math import ceil, log, log1p

from twinsift.kernels import minhash
from twinsift.kernels.elements import Elements

_MISSED = 0.0005  # Of pairs at the threshold. Those of one template are missed together.
_MAX_BANDS, _MAX_ROWS = 96, 32
_ROWS_A_KEY = 16  # Indexing a key takes about as long as hashing a set so many times.
_STRANGERS = 30_000  # Each set is taken to have so many others at a quarter of the threshold.


def shape(overlap: tuple[float, float]) -> tuple[int, int] | None:
    """The cheapest bands and rows for alpha and beta of `kernels.setjoin`, if LSH suits them."""
    alpha, beta = overlap
    jaccard = alpha / (1 - alpha)
    if beta or not 0.1 < jaccard < 1:
        return None
    options = []
    for rows in range(2, _MAX_ROWS + 1):
        bands = ceil(log(_MISSED) / log1p(-(jaccard**rows)))
        if bands <= _MAX_BANDS:
            cost = bands * (1 + rows / _ROWS_A_KEY + _STRANGERS * (jaccard / 4) ** rows)
            options.append((cost, bands, rows))
    return min(options)[1:] if options else None


def keys(sets: Elements, overlap: tuple[float, float]) -> Elements | None:
    """Each set's band keys, which depend on nothing else. None if the search must stay exact."""
    chosen = shape(overlap)
    return None if chosen is None else minhash.band_keys(sets, *chosen)
