"""The stories of the rows that a change brings: their neighbourhood is clustered as in a batch.

A stored item never moves to another story. The fresh clusters only place the new rows, and say
which stories to merge.
"""

from __future__ import annotations

import numpy as np
import polars as pl

from twinsift.arrays import Flags, Ints, flattened
from twinsift.items import Items
from twinsift.kernels.graph import unite
from twinsift.live import story_store
from twinsift.live.clock import NEVER
from twinsift.live.rows import vectors_of
from twinsift.live.scene import Scene
from twinsift.live.store import Store
from twinsift.live.story_lookup import COLUMNS, StoryLookup, days_of
from twinsift.live.story_store import Placed
from twinsift.story import graph, reports
from twinsift.story.digest import firsts
from twinsift.story.evidence import Weights

_SAMPLE = 32  # So many of its latest reports stand for a story, beside those near a new one.
# The share of a story that a cluster must hold to join it, and to merge it with another. With less
# to join, one stray report after another would drag a story off its subject.
_TO_JOIN, _TO_MERGE = 1 / 3, 1 / 2
# Stories that were kept apart can merge later, but none can be split, so links need more here.
_WEIGHTS = Weights(threshold=1.1 * Weights.threshold)


def decide(store: Store, lookup: StoryLookup, scene: Scene) -> Placed:
    """Reads the store and the lookup, and changes neither."""
    bond, story = _bonds(scene), np.zeros(len(scene.seq), np.int64)
    old = np.flatnonzero(~scene.is_new)
    story[old] = story_store.stories_of(store, scene.seq[old])
    shared = np.zeros_like(story)
    shared[bond[old]] = story[old]
    joined = np.stack([story[old], shared[bond[old]]])
    if len(fresh := np.flatnonzero((shared == 0) & (bond == scene.places))):
        shared[fresh], more = _placed(store, lookup, scene.rows[fresh])
        joined = np.c_[joined, more]
    story[scene.is_new] = shared[bond[scene.is_new]]
    gained = (scene.ends == NEVER).astype(np.int64) - ~scene.is_new
    return Placed(scene.seq, story, gained, _merges(store, joined))


def write(store: Store, lookup: StoryLookup, scene: Scene, placed: Placed) -> None:
    stays = scene.ends == NEVER
    was = np.array([seq in lookup.slots for seq in scene.seq.tolist()], np.bool_)
    kept: Flags = stays & scene.kept
    rows = scene.rows.with_columns(story=placed.story, kept=kept.astype(np.int64))
    expired = ~stays & ~scene.removed & (scene.successor < 0)
    story_store.forget(store, rows["id"].filter(scene.is_new))
    story_store.place(store, rows.filter(stays & (scene.is_new | (kept != was))))
    story_store.retire(store, scene.seq[~stays], rows.filter(expired))
    story_store.merge(store, placed.merges)
    thinned = {placed.merges.get(story, story) for story in placed.story[~stays].tolist()}
    story_store.prune(store, thinned | {*placed.merges.values()})
    lookup.remove(rows.filter(was & ~kept))
    lookup.add(rows.filter(kept & ~was))


def _bonds(scene: Scene) -> Ints:
    """For each row, the first of those that it shares a group with, or did when it came."""
    parent = scene.places.copy()
    unite(scene.places, scene.owner, parent)
    for new, owner, *_ in scene.answers:
        unite(new, owner, parent)
    return flattened(parent)


def _placed(store: Store, lookup: StoryLookup, new: pl.DataFrame) -> tuple[Ints, Ints]:
    """The story of each of these reports, and the pairs of stored stories that are one."""
    near = story_store.around(store, lookup.near(new), _SAMPLE, [*COLUMNS, "vector"])
    rows = pl.concat([near.drop("story"), new.select(near.drop("story").columns)])
    labels = _clustered(lookup, rows, len(near))
    names, story = np.unique(near["story"].to_numpy(), return_inverse=True)
    shares, count = np.unique(story * len(rows) + labels[: len(near)], return_counts=True)
    story, label = np.divmod(shares, len(rows))
    # A cluster goes to the story that holds most of it, or else is named by its first new row.
    heir, main = np.zeros(len(rows), np.int64), firsts(label, -count)
    clusters, first = np.unique(labels[len(near) :], return_index=True)
    heir[clusters] = new["seq"].to_numpy()[first]
    share = count / np.bincount(story, count)[story]
    main = main[share[main] > _TO_JOIN]
    heir[label[main]] = names[story[main]]
    most = np.flatnonzero(share > _TO_MERGE)
    partner = np.zeros_like(heir)
    partner[label[most]] = names[story[most]]
    return heir[labels[len(near) :]], np.stack([names[story[most]], partner[label[most]]])


def _clustered(lookup: StoryLookup, rows: pl.DataFrame, known: int) -> Ints:
    """A label for each row. The first `known` are live reports."""
    settings, everyone = lookup.settings, np.arange(len(rows))
    if len(rows) < 2:
        return everyone
    terms, vectors = lookup.terms(rows, known), vectors_of(rows)
    within = rows["within"] if settings.within else None
    items = Items(rows["seq"], vectors=vectors, time=rows["published"], within=within)
    # An undated item is live by its arrival, so the window is no reason to leave it alone.
    order, _, spans = reports.arranged(items, everyone, terms, settings, link_undated=True)
    weights = reports.eased(_WEIGHTS, settings.breadth, len(lookup.slots) + len(rows) - known)
    meanings = None if vectors is None else reports.meanings_of(items, terms, settings, lookup.work)
    return graph.cluster(terms, meanings, days_of(rows), order, spans, weights, lookup.work)


def _merges(store: Store, pairs: Ints) -> dict[int, int]:
    """Of stories that these pairs join, the largest keeps its id, and of equals the oldest."""
    pairs = pairs[:, pairs[0] != pairs[1]]
    if not pairs.size:
        return {}
    names, sides = np.unique(pairs.ravel(), return_inverse=True)
    order = np.argsort(-story_store.sizes(store, names), kind="stable")
    (a, b), parent = np.argsort(order)[sides].reshape(2, -1), np.arange(len(names))
    unite(a, b, parent)
    merges = zip(names[order].tolist(), names[order][flattened(parent)].tolist(), strict=True)
    return {old: new for old, new in merges if old != new}
