"""The default method: link each item to its nearest, and merge the clusters that fit."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from twinsift.arrays import Floats, Ints, Matrix, flattened
from twinsift.kernels.sparse import Rows, heaviest, nearest
from twinsift.story.evidence import Clusters, Weights, scores
from twinsift.story.templates import part_strangers, take_apart
from twinsift.story.terms import Terms
from twinsift.text.counts import Sparse
from twinsift.work import Work

_NEIGHBOURS, _TERMS, _POSTINGS = 16, 32, 300
_ROWS_A_JOB = 4096
_HOPELESS = 0.3  # A link under this share of the threshold is dropped.
_OUTWEIGHS = 4  # A cluster so many times another's size takes it in without waiting its turn.
_NESTED_TEMPLATES = 3
_SCATTER = 2654435761  # Odd, so multiplying by it shuffles the numbers below 2**32.

Score = Callable[[Clusters, Ints, Ints], Floats]


def cluster(
    terms: Terms,
    meanings: Matrix | None,
    days: Floats,
    order: Ints,
    spans: Ints,
    weights: Weights,
    work: Work,
) -> Ints:
    """A label for each row. Row `order[k]` may link to `order[spans[k, 0] : spans[k, 1]]`."""

    def score(clusters: Clusters, a: Ints, b: Ints) -> Floats:
        return scores(clusters, a, b, terms.kinds, weights, work)

    alone = Clusters.of(terms, meanings, days)
    links = a, b = [order[side] for side in _links(terms.vectors[order], spans, work)]
    labels = _agglomerate(alone, a, b, score, weights.threshold, work)
    for _ in range(_NESTED_TEMPLATES):
        loose, a, b = take_apart(terms, labels, a, b, work)
        if not loose.any():
            break
        again = _agglomerate(alone, a, b, score, weights.threshold, work)
        labels = np.where(loose, again, labels)
    loose, a, b = part_strangers(terms, labels, links[0], links[1], work)
    return np.where(loose, _agglomerate(alone, a, b, score, weights.threshold, work), labels)


def _links(vectors: Sparse, spans: Ints, work: Work) -> tuple[Ints, Ints]:
    """Each row with those that share most of its heaviest terms."""
    size, vectors = len(spans), vectors.copy()
    vectors.data *= heaviest(Rows.of(vectors), _TERMS)
    vectors.eliminate_zeros()
    rows, lists = Rows.of(vectors), Rows.of(vectors.tocsc())

    def link(first: int) -> Ints:
        part = slice(first, min(first + _ROWS_A_JOB, size))
        found = nearest(rows, lists, part, spans, _POSTINGS, _NEIGHBOURS)
        row = np.arange(part.start, part.stop)[:, None]
        return _coded(row, found, size)[found >= 0]

    codes = work.map(link, range(0, size, _ROWS_A_JOB), "Finding neighbours")
    return _distinct_pairs(np.concatenate(codes), size)


def _coded(a: Ints, b: Ints, size: int) -> Ints:
    """One number for each pair, whichever way round it is."""
    return np.minimum(a, b) * size + np.maximum(a, b)


def _distinct_pairs(codes: Ints, size: int) -> tuple[Ints, Ints]:
    """The pairs of `_coded`, each once. It sorts `codes` in place."""
    codes.sort()
    return np.divmod(codes[np.diff(codes, prepend=-1) != 0], size)


def _agglomerate(
    clusters: Clusters, a: Ints, b: Ints, score: Score, threshold: float, work: Work
) -> Ints:
    """For each row, one row of its cluster, once no link reaches the threshold."""
    parent = leader = np.arange(len(clusters.totals))
    parent, found = parent.copy(), score(clusters, a, b)
    with work.bar("Merging", total := int((found >= threshold).sum())) as advance:
        while strong := int((found >= threshold).sum()):
            advance(max(total - strong, 0))
            total = min(total, strong)
            root = _merges(clusters.sizes, a, b, found, threshold)
            parent[leader] = leader[root]
            grown = np.bincount(root, minlength=len(root)) > 1
            live = (root[a] != root[b]) & (found >= _HOPELESS * threshold)
            a, b, found = root[a[live]], root[b[live]], found[live]
            # Only the clusters that still have links go on, renumbered.
            linked = np.zeros(len(root), np.bool_)
            linked[a] = linked[b] = True
            number, old = np.cumsum(linked) - 1, np.flatnonzero(linked[root])
            clusters, leader = clusters.merged(old, number[root[old]]), leader[linked]
            changed = grown[a] | grown[b]
            codes = _coded(number[a[changed]], number[b[changed]], len(root))
            x, y = _distinct_pairs(codes, len(root))
            a, b = np.r_[number[a[~changed]], x], np.r_[number[b[~changed]], y]
            found = np.r_[found[~changed], score(clusters, x, y)]
    return flattened(parent)


def _merges(sizes: Floats, a: Ints, b: Ints, found: Floats, threshold: float) -> Ints:
    """For each cluster, the one that it goes into this round: two that are each other's best."""
    strong, own = found >= threshold, np.arange(len(sizes))
    a, b, found = (
        np.r_[a[strong], b[strong]],
        np.r_[b[strong], a[strong]],
        np.tile(found[strong], 2),
    )
    best = np.zeros(len(sizes))
    np.maximum.at(best, a, found)
    a, b = a[found == best[a]], b[found == best[a]]
    # If ties went to the lowest, a long run of equal scores would creep together from one end.
    turn, first = own * _SCATTER % 2**32, np.full(len(sizes), 2**32)
    np.minimum.at(first, a, turn[b])
    choice, wins = own.copy(), turn[b] == first[a]
    choice[a[wins]] = b[wins]
    mutual = (choice[choice] == own) & (choice != own)
    root = np.where(mutual, np.minimum(own, choice), own)
    joins = ~mutual & mutual[choice] & (sizes[choice] >= _OUTWEIGHS * sizes)
    return np.where(joins, root[choice], root)
