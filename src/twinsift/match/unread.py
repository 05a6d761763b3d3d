"""Conflicts in what a model did not read: its unknown words, and a long text's later parts."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise

import numpy as np

from twinsift.arrays import Flags, Floats, Ints, offsets_of
from twinsift.encoders.text import Reading, read
from twinsift.items import Items
from twinsift.kernels.facts import SHORT
from twinsift.match.words import Exact, Near
from twinsift.settings import Settings
from twinsift.text.conflicts import Conflict, Conflicts
from twinsift.work import Work

_SAME_WORDING = 0.8  # Texts this near agree to their ends, and need no model to show it.
_PARTS_A_WINDOW = 1.5
_EACH_PART, _MEAN_PART = 0.65, 0.8  # The cosines of each part with its best match in the other.
_TEXTS_A_BATCH = 256


class Unread(Conflicts):
    """The check for paraphrases, and then for what a high cosine is no evidence of."""

    def __init__(
        self,
        items: Items,
        settings: Settings,
        work: Work,
        read: Ints,
        reading: Reading,
        used: Ints,
        equal: Exact,
    ) -> None:
        """`reading` is of the items `read`, of which those at the places `used` may pair."""
        self._settings, self._memo, self._equal = settings, items.memo, equal
        plain = replace(settings, conflicts=False, shingle_size=5, search="exact")
        self._near = Near(items, plain, work)
        super().__init__(self._near.texts, work, paraphrases=True)
        chosen = read[used]
        lengths = np.array([len(text) for text in self._texts.strings(chosen)], np.int64)
        self._windows = np.ones(len(items))
        self._windows[chosen] = lengths / np.maximum(reading.stops[used], 1)
        self._unknown = np.zeros(len(items), np.uint64)
        self._unknown[chosen] = reading.unknown[used]
        self._parts: dict[int, Floats | None] = {}
        some_unread = (self._windows > 1).any() or self._unknown.any()
        self._near.prepare(chosen if some_unread else chosen[:0], _SAME_WORDING)

    def between(self, a: Ints, b: Ints) -> Flags:
        clash = super().between(a, b)
        for differs in (self._other_unknown_words, self._other_endings):
            clash[~clash] = differs(a[~clash], b[~clash])
        return clash

    def describe(self, a: int, b: int) -> Conflict | None:
        pair = np.array([a]), np.array([b])
        if found := super().describe(a, b):
            return found
        if self._other_unknown_words(*pair)[0]:
            return Conflict("words that the model cannot read", None, None)
        if self._other_endings(*pair)[0]:
            return Conflict("text past what the model reads", None, None)
        return None

    def _other_unknown_words(self, a: Ints, b: Ints) -> Flags:
        """All unknown words look alike to a model. In two long texts they are a side detail."""
        mine, theirs, counts = self._unknown[a], self._unknown[b], self._near.word_counts
        differ = (mine != theirs) & (mine != 0) & (theirs != 0)
        return differ & (np.minimum(counts[a], counts[b]) <= SHORT) & (self._equal.score(a, b) < 1)

    def _other_endings(self, a: Ints, b: Ints) -> Flags:
        windows = np.maximum(self._windows[a], self._windows[b])
        clash = (
            (windows > 1) & (self._near.score(a, b) < _SAME_WORDING) & (self._equal.score(a, b) < 1)
        )
        self._embed_parts(np.unique(np.concatenate([a[clash], b[clash]])))
        pairs = zip(a[clash].tolist(), b[clash].tolist(), strict=True)
        clash[clash] = [not _agree(self._parts[x], self._parts[y]) for x, y in pairs]
        return clash

    def _embed_parts(self, items: Ints) -> None:
        """Cut each text into parts that the model can read whole. None marks an illegible part."""
        new = np.array([item for item in items.tolist() if item not in self._parts], np.int64)
        for start in range(0, len(new), _TEXTS_A_BATCH):
            batch = new[start : start + _TEXTS_A_BATCH]
            counts = np.ceil(_PARTS_A_WINDOW * self._windows[batch]).astype(np.int64)
            texts = zip(self._texts.strings(batch), counts.tolist(), strict=True)
            parts = [part for text, count in texts for part in _cut(text, count)]
            reading = read(parts, self._settings, self._work, self._memo)
            vectors = reading.embed(np.arange(len(parts))).astype(np.float64)
            for item, span in zip(batch.tolist(), pairwise(offsets_of(counts)), strict=True):
                legible = reading.readable[slice(*span)].all()
                self._parts[item] = vectors[slice(*span)] if legible else None


def _agree(mine: Floats | None, theirs: Floats | None) -> bool:
    if mine is None or theirs is None:
        return False
    cosines = (mine @ theirs.T).round(6)
    best = np.concatenate([cosines.max(axis=0), cosines.max(axis=1)])
    return bool(best.min() >= _EACH_PART and best.mean() >= _MEAN_PART)


def _cut(text: str, count: int) -> list[str]:
    """Parts of about equal length, cut at a space where one is near."""
    targets = (len(text) * k // count for k in range(1, count))
    cuts = [max(target, text.find(" ", target, target + 30)) for target in targets]
    return [text[start:stop] for start, stop in pairwise([0, *cuts, len(text)])]
