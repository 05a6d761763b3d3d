"""Decide whether two similar texts state different facts.

The texts are aligned word by word, and each stretch where they differ (a *change*) is read. A fact
is a text's *own* when that text has it more often than the other, so words that were only added,
cut or moved never put one fact against another.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from twinsift.arrays import Ints, Ints32
from twinsift.kernels.characters import LOWER, UPPER
from twinsift.kernels.facts import (
    COMPASS,
    CORRECTION,
    DATE,
    DOCUMENT,
    FACT,
    FIGURE,
    LEAD,
    MINUS_SIGN,
    NAME,
    NEGATION,
    SHORT,
    STEPS,
    Facts,
    Slots,
    lead,
)
from twinsift.kernels.jit import ODD, kernel, signed, step
from twinsift.kernels.machine import eight_bytes
from twinsift.kernels.words import piece, short_hash

REASONS = ("", "figure", "date", "name", "negation", "opposite", "correction", "order")
_FIGURE, _DATE, _NAME, _NEGATION, _OPPOSITE, _CORRECTION, _ORDER = range(1, len(REASONS))

_ANCHOR = 3  # The texts are back in step after this many equal words.
_READ = 32  # Of a larger change, only so many words are read.
_MANY_FIGURES = 8  # So many changed figures make another report of a long text. A change counts 2.
_BY = piece("by")
_NEGATING = tuple(map(piece, ("un", "in", "im", "il", "ir", "dis", "non")))


class Side(NamedTuple):
    """A text's words, and the stretch of them that is being read."""

    first: int
    stop: int
    start: int
    end: int


@step
def times(facts: Facts, text: Side, word: int) -> int:
    """How often a text says what this word says."""
    value, count = facts.values[word], 0
    for at in range(text.first, text.stop):
        count += facts.values[np.uint64(at)] == value
    return count


@step
def _own(facts: Facts, mine: Side, theirs: Side, kinds: int) -> int:
    """The first word of these kinds in my stretch that I have more often than they do, or -1."""
    for at in range(mine.start, min(mine.end, mine.start + _READ)):
        if facts.kinds[at] & kinds and times(facts, mine, at) > times(facts, theirs, at):
            return at
    return -1


@step
def _figures(facts: Facts, mine: Side, theirs: Side) -> int:
    """How many figures and dates of my own my stretch has, up to the number that matters."""
    count, at = 0, _own(facts, mine, theirs, FIGURE | DATE)
    while at >= 0 and count < 2 * _MANY_FIGURES:
        rest = Side(mine.first, mine.stop, at + 1, mine.end)
        count, at = count + 1, _own(facts, rest, theirs, FIGURE | DATE)
    return count


@step
def _negation(facts: Facts, mine: Side, theirs: Side) -> int:
    """A word with which my stretch negates theirs, or -1. A whole added clause negates nothing."""
    extra = (mine.end - mine.start) - (theirs.end - theirs.start)
    room = 3 if theirs.start < theirs.end or mine.end < mine.stop else 1
    balance, found, signs = 0, -1, False
    for at in range(theirs.start, min(theirs.end, theirs.start + _READ)):
        balance -= facts.kinds[at] & NEGATION != 0
    for at in range(mine.start, min(mine.end, mine.start + _READ)):
        signs |= facts.poles[at] & 0xFF == MINUS_SIGN
        if facts.kinds[at] & NEGATION:
            balance += 1
            opens = (
                at == mine.start
                and not facts.marks[at] & UPPER
                and theirs.first < theirs.start < theirs.stop
            )
            found = at if extra <= room or opens else found
    if balance > 0 and found >= 0:
        return found
    return added_sign(facts, mine, theirs) if signs else -1


@step
def _opposed(mine: int, theirs: int) -> bool:
    """Whether two words' poles have different steps of one scale."""
    found = False
    for i in range(0, 32, 8):
        for j in range(0, 32, 8):
            x, y = mine >> i & 0xFF, theirs >> j & 0xFF
            found |= (x >= STEPS) & (x != y) & (x ^ y < STEPS)
    return found


@step
def opposites(facts: Facts, x: int, y: int) -> bool:
    """As `rises` and `falls`, or `unlikely` and `likely`."""
    if facts.poles[x] and facts.poles[y] and _opposed(facts.poles[x], facts.poles[y]):
        return True
    if facts.stops[x] - (facts.marks[x] >> 8) < facts.stops[y] - (facts.marks[y] >> 8):
        x, y = y, x
    start, size = facts.marks[x] >> 8, facts.stops[y] - (facts.marks[y] >> 8)
    prefix = facts.stops[x] - start - size
    if size < 4 or not 2 <= prefix <= 3:
        return False
    for k in range(1, size + 1):
        if facts.data[facts.stops[x] - k] | 32 != facts.data[facts.stops[y] - k] | 32:
            return False
    return (eight_bytes(facts.data, start) | np.uint64(0x202020)) & np.uint64(
        (1 << 8 * prefix) - 1
    ) in _NEGATING


@step
def added_sign(facts: Facts, mine: Side, theirs: Side) -> int:
    """A word of my stretch that makes their figure negative, as in `net loss 5 cts`, or -1."""
    values = facts.values
    for x in range(max(mine.start, mine.first + 1), min(mine.end, mine.stop - 1)):
        if facts.poles[x] & 0xFF == MINUS_SIGN and facts.kinds[x + 1] & FIGURE:
            for y in range(max(theirs.start, theirs.first + 1), min(theirs.end + 1, theirs.stop)):
                placed = values[y - 1] == values[x - 1] and values[y] == values[x + 1]
                if placed and times(facts, mine, x) > times(facts, theirs, x):
                    return x
    return -1


@step
def _is_subject(facts: Facts, mine: Side, theirs: Side, name: int, often: int) -> bool:
    """Whether a name that they never use recurs in my text, and is no byline."""
    for at in range(max(mine.first, name - 3), name):
        if facts.values[at] == short_hash(_BY) and often < 3:
            return False
    return times(facts, mine, name) >= often and not times(facts, theirs, name)


@step
def _renames(facts: Facts, mine: Side, theirs: Side) -> bool:
    """Whether my stretch's last word makes another place of their name, as in `West Virginia`."""
    word = mine.end - 1
    if word < mine.start or facts.poles[word] & 0xFF != COMPASS:
        return False
    if mine.end == mine.stop or theirs.end == theirs.stop:
        return False
    named = facts.kinds[word] & facts.kinds[mine.end] & NAME
    shared = facts.values[mine.end] == facts.values[theirs.end]
    also_theirs = theirs.end > theirs.first and facts.poles[theirs.end - 1] & 0xFF == COMPASS
    added = times(facts, mine, word) > times(facts, theirs, word)
    return bool(named and shared and added and not also_theirs)


@step
def _same_before(facts: Facts, a: Side, x: int, b: Side, y: int) -> bool:
    return bool(x > a.first and y > b.first and facts.values[x - 1] == facts.values[y - 1])


@step
def _reason(facts: Facts, word: int) -> int:
    return _FIGURE if facts.kinds[word] & FIGURE else _DATE if facts.kinds[word] & DATE else _NAME


@step
def _read_change(facts: Facts, a: Side, b: Side, short: bool, title: int) -> tuple[int, int, int]:
    """A reason and a word of each text (or -1). For a side detail, minus its weight."""
    leads = a.start - a.first < lead(a.stop - a.first) and b.start - b.first < lead(
        b.stop - b.first
    )
    if a.start < a.end and b.start < b.end:
        for kinds in (FIGURE | DATE, FACT):
            x = _own(facts, a, b, kinds)
            y = _own(facts, b, a, kinds) if x >= 0 else -1
            if y < 0:
                continue
            if kinds != FACT:
                if short or leads:
                    return _reason(facts, x), x, y
                return -max(2, min(_figures(facts, a, b), _figures(facts, b, a))), x, y
            # What ends a title is often its publisher.
            titled = max(a.end - a.first, b.end - b.first) < title
            often = 1 if titled else 2 if leads else 3
            if short or (_is_subject(facts, a, b, x, often) and _is_subject(facts, b, a, y, often)):
                return _reason(facts, x), x, y
    if short or leads:
        x, y = _negation(facts, a, b), _negation(facts, b, a)
        if x >= 0 or y >= 0:
            return _NEGATION, x, y
        in_step = a.end - a.start == b.end - b.start
        for x in range(a.start, min(a.end, a.start + 8)):
            for y in range(b.start, min(b.end, b.start + 8)):
                if not opposites(facts, x, y):
                    continue
                # "Sales rose and costs fell" and the reverse have the same words, in other places.
                traded = in_step and x - a.start == y - b.start and _same_before(facts, a, x, b, y)
                if traded or times(facts, a, x) > times(facts, b, x):
                    return _OPPOSITE, x, y
    return 0, -1, -1


@step
def _correction(facts: Facts, mine: Side, theirs: Side) -> int:
    """A word near my start that marks me as correcting them, or -1."""
    for at in range(mine.first, min(mine.stop, mine.first + LEAD)):
        if facts.kinds[at] & CORRECTION:
            # Of two texts that are headed CORRECTED and differ in a word, one corrects the other.
            headed = at < mine.first + 3 and not facts.marks[at] & LOWER
            replaced = mine.start < mine.end and theirs.start < theirs.end
            if (headed and replaced) or times(facts, mine, at) > times(facts, theirs, at):
                return at
    return -1


@step
def _swapped(facts: Facts, a: Side, b: Side, places: Ints32) -> tuple[int, int]:
    """Two facts of one kind that trade places around another word, as in `A beat B`."""
    n = a.end - a.start
    for k in range(n):
        places[k] = -1
        for at in range(b.start, b.end):
            if facts.values[at] == facts.values[a.start + k]:
                places[k] = at - b.start if places[k] == -1 else -2
        if places[k] >= 0 and times(facts, Side(a.start, a.end, a.start, a.end), a.start + k) > 1:
            places[k] = -2
    for x in range(n):
        kind, between = facts.kinds[a.start + x] & FACT, -1
        for y in range(x + 1, n):
            if kind and 0 <= places[y] < places[x]:
                if places[y] < between and facts.kinds[a.start + y] & FACT == kind:
                    return a.start + x, b.start + places[y]
                between = max(between, places[y])
    return -1, -1


@step
def _run(facts: Facts, at: int, size: int) -> int:
    """Which of `size` chains holds the run of words that starts here."""
    run = (facts.values[at] * ODD + facts.values[at + 1]) * ODD + facts.values[at + 2]
    return signed((run >> np.uint64(32)) * np.uint64(size) >> np.uint64(32))


@step
def _align(
    facts: Facts, a: Side, b: Side, title: int, heads: Ints32, links: Ints32
) -> tuple[int, int, int]:
    """Walk through the changes between two stretches, until one is a conflict."""
    values, words = facts.values, min(a.stop - a.first, b.stop - b.first)
    short, many = words <= SHORT, _MANY_FIGURES * (1 + (words > DOCUMENT))
    size = b.end - b.start + 1
    for chain in range(size):
        heads[chain] = size
    for at in range(b.end - _ANCHOR, b.start - 1, -1):
        chain = _run(facts, at, size)
        links[at - b.start], heads[chain] = heads[chain], at - b.start
    i, j, figures = a.start, b.start, 0
    while i < a.end or j < b.end:
        next_i, next_j = a.end, b.end
        for x in range(i, a.end - _ANCHOR + 1):
            if x + j >= next_i + next_j:
                break
            chain = _run(facts, x, size)
            while b.start + heads[chain] < j:
                heads[chain] = links[heads[chain]]
            y = b.start + heads[chain]
            while y < b.end and x + y < next_i + next_j:
                same = values[x] == values[y] and values[x + 1] == values[y + 1]
                if same and values[x + 2] == values[y + 2]:
                    next_i, next_j = x, y
                y = b.start + links[y - b.start]
        # At either end of an excerpt, only the words next to it stand where it has its own. Four
        # words before it are too many to negate it; three after it can, if they replace any.
        most = min(next_i - i, next_j - j) + 4
        mine, theirs = Side(a.first, a.stop, i, next_i), Side(b.first, b.stop, j, next_j)
        if i == a.first and j == b.first:
            mine = Side(a.first, a.stop, max(i, next_i - most), next_i)
            theirs = Side(b.first, b.stop, max(j, next_j - most), next_j)
        elif next_i == a.stop and next_j == b.stop and most > 4:
            mine = Side(a.first, a.stop, i, min(next_i, i + most - 1))
            theirs = Side(b.first, b.stop, j, min(next_j, j + most - 1))
        reason, x, y = _read_change(facts, mine, theirs, short, title)
        if short and not reason:
            x = mine.end - 1 if _renames(facts, mine, theirs) else -1
            y = theirs.end - 1 if _renames(facts, theirs, mine) else -1
            reason = _NAME if x >= 0 or y >= 0 else 0
        figures -= min(reason, 0)
        if reason > 0 or figures >= many:
            return reason if reason > 0 else _FIGURE, x, y
        i, j = next_i, next_j
        while i < a.end and j < b.end and values[i] == values[j]:
            i, j = i + 1, j + 1
    return 0, -1, -1


@kernel
def _conflicts(
    facts: Facts,
    slots: Slots,
    titles: Ints,
    pairs: Ints,
    reworded: bool,
    heads: Ints32,
    links: Ints32,
    out: Ints,
) -> None:
    values = facts.values
    for k in range(len(pairs)):
        s, t = pairs[k, 0], pairs[k, 1]
        i, a_end = facts.offsets[s], facts.offsets[s + 1]
        j, b_end = facts.offsets[t], facts.offsets[t + 1]
        while i < a_end and j < b_end and values[np.uint64(i)] == values[np.uint64(j)]:
            i, j = i + 1, j + 1
        while i < a_end and j < b_end and values[a_end - 1] == values[b_end - 1]:
            a_end, b_end = a_end - 1, b_end - 1
        a = Side(facts.offsets[s], facts.offsets[s + 1], i, a_end)
        b = Side(facts.offsets[t], facts.offsets[t + 1], j, b_end)
        x, y = _correction(facts, a, b), _correction(facts, b, a)
        reason = _CORRECTION if x >= 0 or y >= 0 else 0
        short = min(a.stop - a.first, b.stop - b.first) <= SHORT
        aligned = not (reworded and short)
        # One word names nobody.
        if not reason and aligned and max(a.stop - a.first, b.stop - b.first) > 1:
            reason, x, y = _align(facts, a, b, min(titles[s], titles[t]), heads, links)
        if not reason and aligned and short and max(a_end - i, b_end - j) <= LEAD:
            x, y = _swapped(facts, a, b, links)
            reason = _ORDER if x >= 0 else 0
        p, q = slots.offsets[s], slots.offsets[t]
        while not reason and p < slots.offsets[s + 1] and q < slots.offsets[t + 1]:
            if slots.keys[p] == slots.keys[q] and slots.values[p] != slots.values[q]:
                x, y = slots.words[p], slots.words[q]
                reason = _reason(facts, x)
            p, q = p + (slots.keys[p] <= slots.keys[q]), q + (slots.keys[q] <= slots.keys[p])
        out[k, 0], out[k, 1], out[k, 2] = reason, x, y


def conflicts(facts: Facts, slots: Slots, titles: Ints, pairs: Ints, reworded: bool) -> Ints:
    """For each pair of texts: an index into `REASONS`, and the word of each that shows it (or -1).

    `titles` says how many of each text's words are its title. If the texts may be `reworded`, short
    ones are not aligned: that is left to `paraphrase.add_conflicts`.
    """
    heads, links = np.empty((2, np.diff(facts.offsets).max(initial=0) + 1), np.int32)
    out = np.empty((len(pairs), 3), np.int64)
    _conflicts(facts, slots, titles, pairs, reworded, heads, links, out)
    return out
