"""Texts as bags of terms."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from twinsift.arrays import Bytes, Codes, Hashes, Ints, Singles
from twinsift.kernels import characters
from twinsift.kernels.characters import (
    ALONE,
    CASELESS,
    FOLDED,
    LINK,
    LOWER,
    ROLE_SHIFT,
    UNSEEN,
)
from twinsift.kernels.facts import COMMON, CORRECTION, DATE, FIGURE, TAG, Facts
from twinsift.kernels.jit import ODD, kernel, mix, signed, step
from twinsift.kernels.words import entry_at

STEM = 6  # So many letters tell a word from others, and not from its own forms, in most languages.
SORTS = 7
"""A key's low bits hold its sort: 0 for a stop word, the stem's length, or this for a figure."""
_S = ord("s")


class Bags(NamedTuple):
    """Text `t` has `keys[offsets[t]:offsets[t + 1]]`, in order of first use."""

    offsets: Ints
    keys: Hashes
    weights: Singles
    traits: Bytes
    """Flags. A key has those of all its uses."""


@kernel
def _bags(given: Bags, table: Ints, out: Bags) -> None:
    offsets, keys, weights, traits = given
    n = 0
    for text in range(len(offsets) - 1):
        room = 2 * (offsets[text + 1] - offsets[text])
        for slot in range(room):
            table[slot] = -1
        for at in range(offsets[text], offsets[text + 1]):
            if not weights[at]:
                continue
            slot = signed((keys[at] * ODD >> np.uint64(32)) * np.uint64(room) >> np.uint64(32))
            while table[slot] >= 0 and out.keys[table[slot]] != keys[at]:
                slot = slot + 1 if slot + 1 < room else 0
            if table[slot] < 0:
                table[slot], out.keys[n], out.weights[n], out.traits[n] = n, keys[at], 0, 0
                n += 1
            out.weights[table[slot]] += weights[at]
            out.traits[table[slot]] |= traits[at]
        out.offsets[text + 1] = n


def bags(given: Bags) -> Bags:
    """Add up the weights of each text's equal keys. A key of weight 0 is passed over."""
    out = Bags._make(map(np.zeros_like, given))
    _bags(given, np.empty(2 * np.diff(given.offsets).max(initial=0), np.int64), out)
    return Bags._make([out.offsets, *(column[: out.offsets[-1]].copy() for column in out[1:])])


@step
def _stem(data: Bytes, at: int, end: int, table: Codes) -> tuple[np.uint64, int, bool]:
    """The key and length of a word's first letters, less a plural s, and whether it is a sign."""
    key = before = np.uint64(0)
    size = entry = 0
    while at < end and size < STEM:
        entry, at = entry_at(data, at, end, table)
        if entry >> ROLE_SHIFT & 7 != UNSEEN:
            key, before, size = key * ODD + np.uint64(entry & FOLDED), key, size + 1
    if at == end and size > 3 and entry & FOLDED == _S:
        return before, size - 1, False
    return key, size, entry >> ROLE_SHIFT & 7 == ALONE


@kernel
def _stems(facts: Facts, table: Codes, out: Hashes) -> None:
    for text in range(len(facts.offsets) - 1):
        previous = np.uint64(0)
        for at in range(facts.offsets[text], facts.offsets[text + 1]):
            mark, kind = facts.marks[at], facts.kinds[at]
            key, sort, alone = _stem(facts.data, mark >> 8, facts.stops[at], table)
            unspaced = alone and mark & CASELESS != 0
            if unspaced:  # Two characters stand for a word.
                joined = previous != 0 and facts.stops[at - 1] == mark >> 8
                key, previous, sort = (previous * ODD + key) * np.uint64(joined), key, STEM - 1
            elif alone or mark & LINK or kind & TAG or (kind & CORRECTION and mark & LOWER == 0):
                key = previous = np.uint64(0)
            else:
                previous = np.uint64(0)
                if facts.values[at]:
                    key, sort = facts.values[at], STEM
                sort = SORTS if kind & (FIGURE | DATE) else sort * (facts.common[at] & COMMON == 0)
            out[at] = (mix(key) << np.uint64(3) | np.uint64(sort)) * np.uint64(key != 0)


def stems(facts: Facts) -> Hashes:
    """A key that the forms of a word share, or 0 for a sign, link or wire tag.

    Of the words' values, only those of figures and of the lexicon may be other than 0.
    """
    out = np.empty_like(facts.values)
    _stems(facts, characters.table, out)
    return out
