"""Decide whether two short texts that say much the same in other words state different facts.

Paraphrases cannot be aligned, so a fact counts wherever it stands, and word order only where it
says who did what to whom.
"""

from __future__ import annotations

import numpy as np

from twinsift.arrays import Ints, Ints32
from twinsift.kernels.characters import DIGIT, LOWER, UPPER
from twinsift.kernels.conflict import REASONS, Side, added_sign, opposites, times
from twinsift.kernels.facts import DATE, FACT, FIGURE, LEAD, NAME, NEGATION, SHORT, Facts
from twinsift.kernels.jit import kernel, step
from twinsift.kernels.machine import eight_bytes
from twinsift.kernels.words import LOWER_CASE, POINT, piece, short_hash

_FIGURE, _DATE, _NAME, _NEGATION, _OPPOSITE, _ORDER = (
    REASONS.index(name) for name in ("figure", "date", "name", "negation", "opposite", "order")
)
_BY = piece("by")
_ARTICLES, _JOINING = (tuple(map(piece, words.split())) for words in ("a an the", "and or with"))
_AUXILIARIES = tuple(map(piece, ("is", "are", "was", "were", "be", "been", "being", "gets", "got")))
_NATIONAL = tuple(map(piece, ("ish", "ese", "ian", "can", "ean", "ani", "eli", "aqi", "ans")))
_SCALES = tuple(map(piece, ("100", "1000", "million", "billion", "trillion", *"123456789")))
_FROM, _TO, _ISH = map(piece, ("from", "to", "ish"))
_PARTICIPLE = piece("ed"), piece("en")
_UNRELATED, _ACTIVE, _PASSIVE, _AGENT = range(4)  # The last is a passive with "by".
_REACH = 12  # Two words further apart than this are not in one clause.


@step
def _size(facts: Facts, word: int) -> int:
    return facts.stops[word] - (facts.marks[word] >> 8)


@step
def _letter(facts: Facts, word: int, k: int) -> int:
    """A word's byte, in lower case if it is ASCII."""
    return facts.data[(facts.marks[word] >> 8) + k] | 32


@step
def _ending(facts: Facts, word: int, letters: int) -> np.uint64:
    """A word's last few bytes, as a piece in lower case."""
    last = eight_bytes(facts.data, facts.stops[word] - min(_size(facts, word), letters))
    return (last | LOWER_CASE) & np.uint64((1 << 8 * letters) - 1)


@step
def _same_start(facts: Facts, x: int, y: int) -> int:
    k = 0
    while k < min(_size(facts, x), _size(facts, y)) and _letter(facts, x, k) == _letter(
        facts, y, k
    ):
        k += 1
    return k


@step
def _is(facts: Facts, word: int, pieces: tuple[np.uint64, ...]) -> bool:
    found = False
    for each in pieces:
        found |= facts.values[word] == short_hash(each)
    return found


@step
def _respells(facts: Facts, x: int, y: int, mine: Side, theirs: Side) -> bool:
    """Whether x is word y in another form: `5m` for `5 million`, `Spanish` for `Spain`, `UN`."""
    size, same = _size(facts, x), _same_start(facts, x, y)
    if facts.marks[x] & DIGIT:
        glued = same == _size(facts, y) < size and y + 1 < theirs.stop
        return glued and _letter(facts, x, same) == _letter(facts, y + 1, 0) >= ord("a")
    if size == same == 1 and facts.kinds[x] == facts.kinds[y] and _size(facts, y) > 2:
        return bool(facts.kinds[x] & FIGURE or facts.data[facts.stops[x]] == POINT)  # An initial.
    if not facts.kinds[y] & NAME:
        return False
    if not facts.marks[x] & LOWER and size > 1:
        k, also_mine = 0, True
        while k < size and y < theirs.stop and facts.marks[y] & UPPER:
            whole = not facts.marks[y] & LOWER and k + _size(facts, y) < size
            for part in range(_size(facts, y) if whole else 1):
                if _letter(facts, y, part) != _letter(facts, x, k):
                    return False
                k += 1
            also_mine, y = also_mine and times(facts, mine, y) > 0, y + 1
        return k == size or (k >= max(2, size - 1) and not also_mine)  # New York is NYC.
    plural = size == same + 1 and _letter(facts, x, same) == ord("s")
    ending = _ending(facts, x, 3)
    national = ending in _NATIONAL and size - same <= 3 + (ending == _ISH)
    return same >= max(3, _size(facts, y) - 2) and (plural or national)


@step
def _is_own(facts: Facts, word: int, kinds: int, mine: Side, theirs: Side) -> bool:
    """Whether this is a fact of these kinds that they have in no form."""
    if not facts.kinds[word] & kinds:
        return False
    theirs_too = times(facts, theirs, word)
    if theirs_too:  # A figure counts each time: 2-2 is not 2-1.
        return facts.marks[word] & DIGIT != 0 and times(facts, mine, word) > theirs_too
    # "A" is an article at the start, and in "Meets A Minister". In "Series A notes" it is a name.
    capitals = word + 1 < mine.stop and facts.marks[word + 1] & (UPPER | LOWER) == UPPER | LOWER
    if _is(facts, word, _ARTICLES) and (word == mine.first or capitals):
        return False
    for y in range(theirs.first, min(theirs.stop, theirs.first + SHORT)):
        if _respells(facts, word, y, mine, theirs):
            return False
        if facts.kinds[y] & kinds:
            for x in range(max(mine.first, word - 3), word + 1):
                if (x == word or not facts.marks[y] & LOWER) and _respells(
                    facts, y, x, theirs, mine
                ):
                    return False
    return True


@step
def _is_titled(facts: Facts, text: Side) -> bool:
    """Whether capitals are the text's style, and so say nothing about names."""
    balance = 0
    for at in range(text.start, text.end):
        if facts.kinds[at] & NAME:
            balance += 1
        elif facts.marks[at] & LOWER and not facts.common[at] and not facts.kinds[at]:
            balance -= 4 * (_size(facts, at) > 2)
    return balance > 0


@step
def _own(facts: Facts, kinds: int, mine: Side, theirs: Side, start: int) -> int:
    for at in range(start, mine.end):
        if _is_own(facts, at, kinds, mine, theirs):
            return at
    return -1


@step
def _beside(facts: Facts, text: Side, word: int, by: int) -> np.uint64:
    """The next word in one direction that is no article, or 0 at the edge."""
    word += by
    while text.first <= word < text.stop and _is(facts, word, _ARTICLES):
        word += by
    return _word_at(facts, text, word)


@step
def _same_sides(facts: Facts, a: Side, x: int, b: Side, y: int) -> int:
    """On how many sides two words have the same neighbour."""
    same = 0
    for by in (-1, 1):
        same += _beside(facts, a, x, by) == _beside(facts, b, y, by)
    return same


@step
def _run_end(facts: Facts, word: int, mine: Side, theirs: Side) -> int:
    """Where the run of my own names that has this word ends."""
    while word < mine.end and _is_own(facts, word, NAME, mine, theirs):
        word += 1
    return word


@step
def _word_at(facts: Facts, text: Side, at: int) -> np.uint64:
    return facts.values[at] if text.first <= at < text.stop else np.uint64(0)


@step
def _names(facts: Facts, a: Side, b: Side) -> tuple[int, int]:
    """A name of each text's own. In Title Case that is any word, so the two must share a place."""
    titled = _is_titled(facts, a) + _is_titled(facts, b)
    x, first_y = _own(facts, NAME, a, b, a.start), _own(facts, NAME, b, a, b.start)
    while x >= 0 and first_y >= 0:
        x_end, y = _run_end(facts, x, a, b), first_y
        while y >= 0:
            y_end = _run_end(facts, y, b, a)
            before = _word_at(facts, a, x - 1) == _word_at(facts, b, y - 1)
            after = _word_at(facts, a, x_end) == _word_at(facts, b, y_end)
            # Two texts in Title Case often come from one template, and then one side is enough.
            placed = before and (after or x == a.first) if titled == 1 else before or after
            if not titled or placed:
                return x, y
            y = _own(facts, NAME, b, a, y_end)
        x = _own(facts, NAME, a, b, x_end)
    return -1, -1


@step
def _inside_name(facts: Facts, mine: Side, theirs: Side) -> int:
    """A word of my own between two capitalised words that they have close together, or -1.

    It makes another name of them: the World Fund is not the World Energy Fund.
    """
    x = _own(facts, NAME | FIGURE, mine, theirs, mine.start + 1)
    while x >= 0:
        end = max(_run_end(facts, x, mine, theirs), x + 1)
        if end < mine.stop and facts.kinds[x - 1] & facts.kinds[end] & NAME:
            for y in range(theirs.start, theirs.end - 1):
                if facts.values[y] == facts.values[x - 1]:
                    for after in (y + 1, y + 2):
                        if _word_at(facts, theirs, after) == facts.values[end]:
                            return x
        x = _own(facts, NAME | FIGURE, mine, theirs, end)
    return -1


@step
def _negations(facts: Facts, text: Side) -> tuple[int, int]:
    """How many, and the last."""
    count, last = 0, -1
    for at in range(text.start, text.end):
        if facts.kinds[at] & NEGATION:
            count, last = count + 1, at
    return count, last


@step
def _voice(facts: Facts, start: int, stop: int) -> int:
    """How the words between two others relate them."""
    voice = _UNRELATED
    for at in range(start, stop):
        if _is(facts, at, (_BY,)):
            return _AGENT
        if at > start and _is(facts, at - 1, _AUXILIARIES) and _ending(facts, at, 2) in _PARTICIPLE:
            voice = _PASSIVE
        elif not (_is(facts, at, _ARTICLES) or _is(facts, at, _JOINING)):
            voice = max(voice, _ACTIVE)
    return voice


@step
def _roles(facts: Facts, a: Side, b: Side, places: Ints32) -> tuple[int, int]:
    """Two words that trade roles: by trading places in one voice, or by keeping them in another."""
    for x in range(a.start, a.end):
        places[x - a.start] = -1
        if not facts.common[x] and times(facts, a, x) == 1 == times(facts, b, x):
            for y in range(b.start, b.end):
                if facts.values[y] == facts.values[x]:
                    places[x - a.start] = y - b.start
    for x in range(a.start, a.end):
        for y in range(x + 2, min(a.end, x + _REACH)):
            p, q = b.start + places[x - a.start], b.start + places[y - a.start]
            alike = facts.kinds[x] & FACT == facts.kinds[y] & FACT
            if min(p, q) < b.start or not alike or not 2 <= abs(p - q) < _REACH:
                continue
            mine, theirs = _voice(facts, x + 1, y), _voice(facts, min(p, q) + 1, max(p, q))
            if p < q and min(mine, theirs) == _ACTIVE and max(mine, theirs) == _AGENT:
                passive, active = ((x, y), (p, q)) if mine == _AGENT else ((p, q), (x, y))
                # "X was beaten by Y" or "X beaten by Y" against "X beat Y", with no other party.
                verb = passive[0] + 1
                same = _is(facts, verb, _AUXILIARIES) or _same_start(facts, verb, active[0] + 1) > 2
                if same and passive[1] - passive[0] <= 6 and active[1] - active[0] <= 4:
                    return x, q
            elif q < p and mine == theirs != _UNRELATED:
                if _same_sides(facts, a, x, b, q) and _same_sides(facts, a, y, b, p):
                    return x, q
                for between in range(x + 1, y):
                    pivot = not (_is(facts, between, _ARTICLES) or _is(facts, between, _JOINING))
                    if pivot and times(facts, Side(q + 1, p, q + 1, p), between):
                        return x, q
    return -1, -1


@step
def _displaced(facts: Facts, own: int, mine: Side, theirs: Side) -> int:
    """Their figure that follows the same two words as my own, or that my own scales; or -1."""
    if own > mine.first and not facts.marks[own] & DIGIT and _is(facts, own, _SCALES):
        for at in range(theirs.start, theirs.end if facts.kinds[own - 1] & FIGURE else 0):
            if facts.values[at] == facts.values[own - 1]:
                return at
    for at in range(theirs.start + 2, theirs.end if own >= mine.first + 2 else 0):
        same = facts.values[at - 1] == facts.values[own - 1]
        same &= facts.values[at - 2] == facts.values[own - 2]
        if same and facts.marks[at] & facts.marks[own] & DIGIT:
            return at
    return -1


@step
def _way(facts: Facts, text: Side, word: int) -> int:
    """1 if `to` leads to this figure, -1 if `from` does, else 0."""
    while word > text.first and facts.kinds[word] & FIGURE:
        word -= 1
    return _is(facts, word, (_TO,)) - _is(facts, word, (_FROM,))


@step
def _turned(facts: Facts, a: Side, b: Side) -> tuple[int, int]:
    """A figure that one text moves to, and the other from."""
    for x in range(a.start, a.end):
        if facts.marks[x] & DIGIT and _way(facts, a, x) and times(facts, a, x) == 1:
            for y in range(b.start, b.end):
                if facts.values[x] == facts.values[y] and _way(facts, a, x) == -_way(facts, b, y):
                    return x, y
    return -1, -1


@step
def _read(facts: Facts, a: Side, b: Side, short: bool, places: Ints32) -> tuple[int, int, int]:
    for kinds, reason in ((FIGURE, _FIGURE), (DATE, _DATE)):
        x, y = _own(facts, kinds, a, b, a.start), _own(facts, kinds, b, a, b.start)
        if x >= 0 > y:
            y = _displaced(facts, x, a, b)
        elif y >= 0 > x:
            x = _displaced(facts, y, b, a)
        if x >= 0 and y >= 0:
            return reason, x, y
    if not short:
        return 0, -1, -1
    (mine, x), (theirs, y) = _negations(facts, a), _negations(facts, b)
    if mine != theirs:
        return _NEGATION, x if mine > theirs else -1, y if theirs > mine else -1
    x, y = added_sign(facts, a, b), added_sign(facts, b, a)
    if x >= 0 or y >= 0:
        return _NEGATION, x, y
    for x in range(a.start, a.end):
        if times(facts, a, x) > times(facts, b, x):
            for y in range(b.start, b.end):
                if opposites(facts, x, y) and times(facts, b, y) > times(facts, a, y):
                    return _OPPOSITE, x, y
    x, y = _names(facts, a, b)
    if x < 0 and _is_titled(facts, a) and _is_titled(facts, b):
        x, y = _inside_name(facts, a, b), _inside_name(facts, b, a)
    if x >= 0 or y >= 0:
        return _NAME, x, y
    x, y = _turned(facts, a, b)
    if x < 0:
        x, y = _roles(facts, a, b, places)
    return _ORDER if x >= 0 else 0, x, y


@kernel
def _conflicts(facts: Facts, pairs: Ints, places: Ints32, out: Ints) -> None:
    for k in range(len(pairs)):
        if out[k, 0]:
            continue
        i, i_stop = facts.offsets[pairs[k, 0]], facts.offsets[pairs[k, 0] + 1]
        j, j_stop = facts.offsets[pairs[k, 1]], facts.offsets[pairs[k, 1] + 1]
        short = min(i_stop - i, j_stop - j) <= SHORT
        most = SHORT if short else LEAD
        a, b = Side(i, i_stop, i, min(i_stop, i + most)), Side(j, j_stop, j, min(j_stop, j + most))
        out[k, 0], out[k, 1], out[k, 2] = _read(facts, a, b, short, places)


def add_conflicts(facts: Facts, pairs: Ints, found: Ints) -> None:
    """Fill in the rows of `conflict.conflicts` that have no reason yet.

    Of two long texts only the figures and dates of the openings are read.
    """
    _conflicts(facts, pairs, np.empty(SHORT, np.int32), found)
