"""The default method: link each item to its nearest, and merge the clusters that fit."""

from __future__ import annotations

from functools import partial

import numpy as np

from twinsift.arrays import Bytes, Floats, Ints, Matrix, flattened
from twinsift.kernels.sparse import Rows, heaviest, nearest
from twinsift.story.evidence import Clusters, Weights, scores
from twinsift.story.tasks import Tasks, stretch
from twinsift.story.templates import part_strangers, take_apart
from twinsift.story.terms import Terms
from twinsift.text.counts import Sparse
from twinsift.work import Work

_NEIGHBOURS, _TERMS, _POSTINGS = 16, 32, 300
_ROWS_A_JOB, _LINKS_A_STEP = 4096, 1024
_COPIES = 16  # Where all rows reach each other, every task is sent them all.
_HOPELESS = 0.3  # A link under this share of the threshold is dropped.
_OUTWEIGHS = 4  # A cluster so many times another's size takes it in without waiting its turn.
_NESTED_TEMPLATES = 3
_SCATTER = 2654435761  # Odd, so multiplying by it shuffles the numbers below 2**32.


def cluster(
    terms: Terms,
    meanings: Matrix | None,
    days: Floats,
    order: Ints,
    spans: Ints,
    weights: Weights,
    work: Work,
    tasks: Tasks | None = None,
) -> Ints:
    """A label for each row. Row `order[k]` may link to `order[spans[k, 0] : spans[k, 1]]`."""
    tasks, alone = tasks or Tasks(work), Clusters.of(terms, meanings, days)
    rows, how = np.arange(len(order)), (terms.kinds, weights)

    def again(a: Ints, b: Ints) -> Ints:
        return _agglomerate(rows, alone, a, b, scores(alone, a, b, *how, work), *how, work)

    a, b = _links(terms.vectors[order], spans, tasks)
    islands = _islands(a, b, len(order))
    links = a, b = order[a], order[b]
    labels = _merged(alone, a, b, islands, *how, tasks)
    for _ in range(_NESTED_TEMPLATES):
        loose, a, b = take_apart(terms, labels, a, b, work)
        if not loose.any():
            break
        labels = np.where(loose, again(a, b), labels)
    loose, a, b = part_strangers(terms, labels, *links, work)
    return np.where(loose, again(a, b), labels)


def _links(vectors: Sparse, spans: Ints, tasks: Tasks) -> tuple[Ints, Ints]:
    """Each row with those that share most of its heaviest terms. It changes `vectors`."""
    size, jobs = len(spans), []
    vectors.data *= heaviest(Rows.of(vectors), _TERMS)
    vectors.eliminate_zeros()
    most = _COPIES * size // int(np.diff(spans).mean() + 1) + 1
    for own in tasks.cut(np.diff(vectors.indptr).astype(np.int64) + 1, most):
        start, stop = int(spans[own, 0].min()), int(spans[own, 1].max())
        reached = stretch(vectors, start, stop), spans[start:stop] - start
        jobs.append(partial(_neighbours, *reached, own, start, size))
    return _distinct_pairs(np.concatenate(tasks.run(jobs, "Finding neighbours")), size)


def _neighbours(
    vectors: Sparse, spans: Ints, own: slice, start: int, size: int, work: Work
) -> Ints:
    """The coded links of its `own` rows. The vectors and spans are those from row `start` on."""
    rows, lists = Rows.of(vectors), Rows.of(vectors.tocsc())

    def link(first: int) -> Ints:
        stop = min(first + _ROWS_A_JOB, own.stop)
        part = slice(first - start, stop - start)
        found = nearest(rows, lists, part, spans, _POSTINGS, _NEIGHBOURS)
        return _coded(np.arange(first, stop)[:, None], found + start, size)[found >= 0]

    firsts = range(own.start, own.stop, _ROWS_A_JOB)
    return np.concatenate(work.map(link, firsts, "Finding neighbours"))


def _islands(a: Ints, b: Ints, size: int) -> Ints:
    """The edges of the runs of links that share no row with others, as `within` parts do.

    The links are sorted, and each goes from a lower row to a higher.
    """
    crossing = np.cumsum(np.bincount(a, minlength=size) - np.bincount(b, minlength=size))
    return np.unique(np.r_[0, np.searchsorted(a, np.flatnonzero(crossing == 0), "right")])


def _merged(
    alone: Clusters, a: Ints, b: Ints, islands: Ints, kinds: Bytes, weights: Weights, tasks: Tasks
) -> Ints:
    """`_agglomerate`, with the links scored a stretch at a time, and merged island by island."""
    labels, how = np.arange(len(alone.totals)), (kinds, weights)
    stretches = tasks.cut(np.diff(np.r_[0 : len(a) : _LINKS_A_STEP, len(a)]))
    if len(stretches) < 2:
        found = scores(alone, a, b, *how, tasks.work)
    else:
        parts = (slice(s.start * _LINKS_A_STEP, s.stop * _LINKS_A_STEP) for s in stretches)
        scorings = [partial(scores, *_among(alone, a[p], b[p])[1:], *how) for p in parts]
        found = np.concatenate(tasks.run(scorings, "Scoring"))
    shares = [slice(islands[s.start], islands[s.stop]) for s in tasks.cut(np.diff(islands))]
    if len(shares) < 2:
        return _agglomerate(labels, alone, a, b, found, *how, tasks.work)
    jobs = [partial(_agglomerate, *_among(alone, a[p], b[p]), found[p], *how) for p in shares]
    for job, own in zip(jobs, tasks.run(jobs, "Merging"), strict=True):
        labels[job.args[0]] = own
    return labels


def _among(clusters: Clusters, a: Ints, b: Ints) -> tuple[Ints, Clusters, Ints, Ints]:
    """The rows that these links touch, those alone as clusters, and the links between those."""
    touched = np.zeros(len(clusters.totals), np.bool_)
    touched[a] = touched[b] = True
    rows, number = np.flatnonzero(touched), np.cumsum(touched) - 1
    own = Clusters._make(None if each is None else each[rows] for each in clusters)
    return rows, own, number[a], number[b]


def _coded(a: Ints, b: Ints, size: int) -> Ints:
    """One number for each pair, whichever way round it is."""
    return np.minimum(a, b) * size + np.maximum(a, b)


def _distinct_pairs(codes: Ints, size: int) -> tuple[Ints, Ints]:
    """The pairs of `_coded`, each once. It sorts `codes` in place."""
    codes.sort()
    return np.divmod(codes[np.diff(codes, prepend=-1) != 0], size)


def _agglomerate(
    rows: Ints,
    clusters: Clusters,
    a: Ints,
    b: Ints,
    found: Floats,
    kinds: Bytes,
    weights: Weights,
    work: Work,
) -> Ints:
    """For each of the `rows`, one of its cluster, once no link's score reaches the threshold.

    Rows that no chain of links joins do not affect each other.
    """
    parent, leader, threshold = np.arange(len(rows)), np.arange(len(rows)), weights.threshold
    with work.bar("Merging", total := int((found >= threshold).sum())) as advance:
        while strong := int((found >= threshold).sum()):
            advance(max(total - strong, 0))
            total = min(total, strong)
            root = _merges(clusters.sizes, rows[leader], a, b, found, threshold)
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
            found = np.r_[found[~changed], scores(clusters, x, y, kinds, weights, work)]
    return rows[flattened(parent)]


def _merges(
    sizes: Floats, leaders: Ints, a: Ints, b: Ints, found: Floats, threshold: float
) -> Ints:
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
    turn, first = leaders * _SCATTER % 2**32, np.full(len(sizes), 2**32)
    np.minimum.at(first, a, turn[b])
    choice, wins = own.copy(), turn[b] == first[a]
    choice[a[wins]] = b[wins]
    mutual = (choice[choice] == own) & (choice != own)
    root = np.where(mutual, np.minimum(own, choice), own)
    joins = ~mutual & mutual[choice] & (sizes[choice] >= _OUTWEIGHS * sizes)
    return np.where(joins, root[choice], root)
