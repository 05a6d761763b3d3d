"""The ways to turn a text's words into the hashed elements that set rules compare."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from twinsift.arrays import Codes, Flags, Hashes, Ints, offsets_of
from twinsift.kernels import characters
from twinsift.kernels.characters import ALONE, CASELESS, FOLDED, NUMERAL, ROLE_SHIFT, UNSEEN
from twinsift.kernels.jit import ODD, kernel, mix, signed, step
from twinsift.kernels.words import Words, entry_at

WHOLE = 1 << 62  # As `at_least`, makes every text one element.


class Elements(NamedTuple):
    """Item `i` has `keys[offsets[i]:offsets[i + 1]]`, in any order and perhaps with repeats."""

    offsets: Ints
    keys: Hashes

    def only(self, wanted: Flags) -> Elements:
        """The same, with no elements for the items that are not wanted."""
        sizes = np.diff(self.offsets)
        keys = self.keys[: self.offsets[-1]][np.repeat(wanted, sizes)]
        return Elements(offsets_of(sizes * wanted), keys)


@step
def _whole(hashes: Hashes, first: int, stop: int) -> np.uint64:
    key = ODD
    for at in range(first, stop):
        key = mix(key + hashes[at])
    return key


@kernel
def _shingles(offsets: Ints, hashes: Hashes, size: int, at_least: int, out: Elements) -> None:
    leaving = np.uint64(1)
    for _ in range(size):
        leaving *= ODD
    n = 0
    for text in range(len(offsets) - 1):
        first, stop = offsets[text], offsets[text + 1]
        if stop - first >= at_least:
            rolling = np.uint64(0)
            for at in range(first, stop):
                rolling = rolling * ODD + hashes[np.uint64(at)]
                if at - first >= size:
                    rolling -= hashes[np.uint64(at - size)] * leaving
                out.keys[np.uint64(n)] = mix(rolling)
                n += at - first >= size - 1
        elif stop > first:
            out.keys[n] = _whole(hashes, first, stop)
            n += 1
        out.offsets[text + 1] = n


def shingles(offsets: Ints, hashes: Hashes, size: int, at_least: int = 0) -> Elements:
    """Each run of `size` words. A text under `size` or `at_least` words is one element."""
    out = Elements(np.zeros_like(offsets), np.empty(len(hashes), np.uint64))
    _shingles(offsets, hashes, size, max(size, at_least), out)
    return out


@kernel
def _letter_pairs(words: Words, table: Codes, seen: Hashes, times: Hashes, out: Elements) -> None:
    n = 0
    for text in range(len(words.offsets) - 1):
        first, stop = words.offsets[text], words.offsets[text + 1]
        start, before, was_unspaced = n, 0, False
        for word in range(first, stop):
            at, end = words.marks[word] >> 8, words.stops[word]
            while at < end:
                entry, after = entry_at(words.data, at, end, table)
                role = entry >> ROLE_SHIFT & 7
                unspaced = role == ALONE and words.marks[word] & (CASELESS | NUMERAL) != 0
                if role != UNSEEN:
                    if at > words.marks[word] >> 8 or (unspaced and was_unspaced):
                        out.keys[n] = mix(np.uint64(before << 21 | entry & FOLDED))
                        n += 1
                    before, was_unspaced = entry & FOLDED, unspaced
                at = after
        room = 2 * (n - start)
        for slot in range(room):
            times[slot] = 0
        for k in range(start, n):
            slot = signed((out.keys[k] >> np.uint64(32)) * np.uint64(room) >> np.uint64(32))
            while times[slot] and seen[slot] != out.keys[k]:
                slot = (slot + 1) % room
            seen[slot] = out.keys[k]
            times[slot] += np.uint64(1)
            out.keys[k] = mix(out.keys[k] + times[slot])
        if n == start and stop > first:
            out.keys[n] = _whole(words.hashes, first, stop)
            n += 1
        out.offsets[text + 1] = n


def letter_pairs(words: Words) -> Elements:
    """Adjacent letters inside words, and adjacent characters in scripts without spaces.

    The second `ab` of a text is another element than the first, so the overlap of two sets is that
    of the multisets. A text without a pair is one element.
    """
    room = len(words.data)
    out = Elements(np.zeros_like(words.offsets), np.empty(room, np.uint64))
    seen, times = np.empty((2, 2 * room), np.uint64)
    _letter_pairs(words, characters.table, seen, times, out)
    return out
