"""The conflict check on items' texts."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from twinsift.arrays import Flags, Hashes, Ints, batches
from twinsift.kernels import conflict, facts, paraphrase
from twinsift.kernels.words import Words
from twinsift.text.lexicon import lexicon
from twinsift.text.texts import BATCH_BYTES, Texts
from twinsift.work import Work


@dataclass(frozen=True)
class Conflict:
    """What two similar texts disagree on."""

    kind: str
    """figure, date, name, negation, opposite, correction, order, or what a model did not read."""
    a: str | None
    """The word of the first text that shows it, if there is one."""
    b: str | None

    def __str__(self) -> str:
        words = " against ".join(f'"{word}"' for word in (self.a, self.b) if word is not None)
        return f"{self.kind} ({words})" if words else self.kind


class Conflicts:
    """Reads texts only when a pair of them has reached a threshold."""

    def __init__(self, texts: Texts, work: Work, *, paraphrases: bool = False) -> None:
        self._texts, self._work, self._lexicon = texts, work, lexicon()
        self._paraphrases = paraphrases

    def between(self, a: Ints, b: Ints) -> Flags:
        """Whether each pair of items conflicts."""
        order, costs = min((self._plan(a, b), self._plan(b, a)), key=lambda plan: plan[1].sum())
        a, b, parts = a[order], b[order], batches(costs, BATCH_BYTES)
        found = self._work.map(lambda part: self._check(a[part], b[part])[1][:, 0] > 0, parts)
        verdicts = np.empty(len(order), np.bool_)
        verdicts[order] = np.concatenate(found) if found else False
        return verdicts

    def _plan(self, a: Ints, b: Ints) -> tuple[Ints, Ints]:
        """The pairs in order of b, so that each b is read once, and the bytes that each costs."""
        order = np.argsort(b, kind="stable")
        costs = self._texts.sizes(b[order]) * (np.diff(b[order], prepend=-1) != 0) + 8
        # A few much-used a's are in every batch, at no cost to any one pair.
        items, which, uses = np.unique(a[order], return_inverse=True, return_counts=True)
        sizes, shared = self._texts.sizes(items), uses >= 8
        if sizes[shared].sum() <= 4 * BATCH_BYTES:
            sizes[shared] = 0
        costs += sizes[which]
        return order, costs

    def describe(self, a: int, b: int) -> Conflict | None:
        """What two items conflict on, if anything."""
        words, found = self._check(np.array([a]), np.array([b]))
        reason, *places = found[0].tolist()
        shown = [words.spelling(at) if at >= 0 else None for at in places]
        return Conflict(conflict.REASONS[reason], *shown) if reason else None

    def slots(self, items: Ints) -> tuple[Ints, Hashes, Hashes]:
        """An item, key and value for each slot of these items. See `facts.Slots`."""

        def read(part: slice) -> tuple[Ints, Hashes, Hashes]:
            found = facts.slots(self._read(items[part])[2], self._paraphrases)
            return (
                np.repeat(items[part], np.diff(found.offsets)),
                found.keys.copy(),
                found.values.copy(),
            )

        owners, keys, values = zip(*self._work.map(read, self._texts.batches(items)), strict=True)
        return np.concatenate(owners), np.concatenate(keys), np.concatenate(values)

    def _read(self, items: Ints) -> tuple[Words, Ints, facts.Facts]:
        words, titles = self._texts.words(items, marked=True)
        return words, titles, facts.classify(words, self._texts.stemmed(words), self._lexicon)

    def _check(self, a: Ints, b: Ints) -> tuple[Words, Ints]:
        items, pairs = np.unique(np.stack([a, b], axis=1), return_inverse=True)
        words, titles, stated = self._read(items)
        # Their words decide which text is read first, so the verdict is the same either way round.
        keys = stated.digests[pairs]
        turned = keys[:, 0] > keys[:, 1]
        pairs[turned] = pairs[turned, ::-1]
        slots = facts.slots(stated, self._paraphrases)
        found = conflict.conflicts(stated, slots, titles, pairs, self._paraphrases)
        if self._paraphrases:
            paraphrase.add_conflicts(stated, pairs, found)
        found[turned, 1:] = found[turned, :0:-1]
        return words, found
