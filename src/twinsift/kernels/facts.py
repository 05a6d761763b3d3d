"""Mark the words of a text that state facts: figures, dates, names, negations and the like."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from twinsift.arrays import Bytes, Codes, Hashes, Ints, Ints32
from twinsift.kernels.characters import CASELESS, CURRENCY, DIGIT, LINK, LOWER, NUMERAL, UPPER
from twinsift.kernels.jit import ODD, kernel, mix, signed, step
from twinsift.kernels.machine import eight_bytes
from twinsift.kernels.words import COMMA, LOWER_CASE, MINUS, POINT, Words, decode, piece, short_hash

FIGURE, DATE, NAME, NEGATION, CORRECTION, TAG, COMMON, BYLINE = 1, 2, 4, 8, 16, 32, 64, 128
FACT = FIGURE | DATE | NAME
CORRECTION_TAG = CORRECTION | TAG  # In the lexicon: a correction only where it is set apart.
STEPS = 4  # The most that a scale of opposites has.
MINUS_SIGN, COMPASS = 1, 2  # The lowest byte of the poles of `minus`, and of `south`.

SHORT = 160  # In a text of up to this many words every fact is a real part of what it says.
LEAD = 40  # In a longer one, the figures in this many opening words are.
DOCUMENT = 2000  # A longer one still has a heading, but no opening that sums it up.
# Scripts without capitals do not mark names. Any word of a text this brief may be one, and so may
# the opening words of a short text, where a notice says whom it is about.
BRIEF, OPENING = 60, 12

_YET, _TO, _AM, _PM = map(piece, ("yet", "to", "am", "pm"))
_SPACED_OUT = piece("C O R R "), piece("K I L L ")  # As press wires head a correction.
_BYLINE_WORDS = 14
_T, _N, _SPACE, _PLUS, _NEW_LINE = b"tn +\n"
_APOSTROPHES = tuple(map(ord, "'’ʼ`"))
_ENDS_TAG = tuple(b"-:/)\xe2")  # The last starts a dash.
_OPENS_TAG = tuple(b"-(/\x93\x94")  # The last two end a dash.
_ZERO, _NINE = b"09"
_OPEN, _CLOSE, _PERCENT = b"()%"
_ORDINALS = tuple(ord(a) << 8 | ord(b) for a, b in ("st", "nd", "rd", "th"))
_FIGURES_SLOT = np.uint64(1)


class Lexicon(NamedTuple):
    """An open-addressed table of known words. Its length is a power of two; key 0 is free."""

    keys: Hashes
    values: Hashes
    kinds: Bytes
    poles: Codes


class Facts(NamedTuple):
    """Words, with what each states."""

    data: Bytes
    offsets: Ints
    marks: Ints
    stops: Ints32
    values: Hashes
    """Equal for words that say the same, such as `12` and `twelve`."""
    kinds: Bytes
    poles: Codes
    """A byte for each scale of opposites that the word is on: `STEPS * scale + step`."""
    common: Bytes
    """Not 0 for articles, pronouns, prepositions and the like."""
    digests: Hashes
    """For each text, a hash of its words in order."""


class Slots(NamedTuple):
    """Places where texts put a fact. Two texts with other values in one slot conflict.

    Text `t` has slots `offsets[t]` to `offsets[t + 1]`, with distinct, ascending keys.
    """

    offsets: Ints
    keys: Hashes
    values: Hashes
    words: Ints


@step
def lead(size: int) -> int:
    """How many opening words of a long text are a real part of what it says."""
    return LEAD if size <= DOCUMENT else LEAD // 2


@step
def _is_bracketed_amount(words: Words, at: int, first: int) -> bool:
    """As accounts write a negative: `(5.2)`, `(1,200)`, `($5)`. `(5)` is an age or a note."""
    data, start, stop = words.data, words.marks[at] >> 8, words.stops[at]
    if data[stop + (data[stop] == _PERCENT)] != _CLOSE:
        return False
    amount = at > first and words.marks[at - 1] & CURRENCY != 0
    for k in range(start, stop):
        amount |= data[k] in (POINT, COMMA)
    if at > first and words.marks[at - 1] & CURRENCY and words.stops[at - 1] == start:
        start = words.marks[at - 1] >> 8
    return amount and start > 0 and data[start - 1] == _OPEN


@step
def _number_value(data: Bytes, at: int, end: int, minus: bool, otherwise: np.uint64) -> np.uint64:
    """One value for `1,000`, `1000.0` and `1000th`: the hash of the word `1000`."""
    if end - at > 2 and (data[end - 2] | 32) << 8 | (data[end - 1] | 32) in _ORDINALS:
        end -= 2
    for zeros in (1, 2):  # But 1.000 is a thousand in German, and 3.10 a later version than 3.1.
        if end - at > zeros + 1 and data[end - zeros - 1] == POINT:
            end -= (zeros + 1) * (data[end - 1] == _ZERO == data[end - zeros])
    minus &= data[at] != MINUS
    value, shift = np.uint64(MINUS * minus), np.uint64(8 * minus)
    for k in range(at, end):
        byte = data[k]
        if byte == COMMA and (k + 4 == end or (k + 4 < end and data[k + 4] in (COMMA, POINT))):
            continue
        if not (_ZERO <= byte <= _NINE or byte in (MINUS, POINT)):
            return otherwise
        if shift == 64:
            value, shift = mix(value), np.uint64(0)
        value, shift = value ^ np.uint64(byte) << shift, shift + np.uint64(8)
    return short_hash(value)


@step
def _is_contracted_not(words: Words, at: int) -> bool:
    """Whether a `t` is the end of a word such as `won't`."""
    gap, after = decode(words.data, words.stops[at - 1])
    joined = after == words.marks[at] >> 8 and gap in _APOSTROPHES
    return joined and words.data[words.stops[at - 1] - 1] | 32 == _N


@step
def _ends_tag(words: Words, at: int) -> bool:
    after = words.stops[at] + (words.data[words.stops[at]] == _SPACE)
    return words.data[after] in _ENDS_TAG


@step
def _is_set_apart(words: Words, at: int) -> bool:
    """As in `Revised - Acme`, `Acme - Revised`, `Acme (Revised)` and `REVISED Acme`."""
    data, start = words.data, words.marks[at] >> 8
    before = data[start - 1 - (data[start - 1] == _SPACE)] if start > 1 else _NEW_LINE
    opens = before in _OPENS_TAG or before in (0, _NEW_LINE)
    closes = _ends_tag(words, at) or data[words.stops[at]] == _NEW_LINE
    return words.marks[at] & UPPER != 0 and opens and (closes or not words.marks[at] & LOWER)


@kernel
def _classify(words: Words, lexicon: Lexicon, out: Facts) -> None:
    last = np.uint64(len(lexicon.keys) - 1)
    for text in range(len(words.offsets) - 1):
        first, stop = words.offsets[text], words.offsets[text + 1]
        size = stop - first
        any_name_end = stop if size <= BRIEF else first + OPENING * (size <= SHORT)
        tags_end = byline_end = first
        digest, previous = np.uint64(0), 0
        for at in range(first, stop):
            word, mark = words.hashes[np.uint64(at)], words.marks[np.uint64(at)]
            slot = word >> np.uint64(32) & last
            while lexicon.keys[slot] != word and lexicon.keys[slot]:
                slot = (slot + np.uint64(1)) & last
            known = lexicon.kinds[slot]
            if known == CORRECTION_TAG:
                known = np.uint8(CORRECTION * _is_set_apart(words, at))
            kind = known & (FIGURE | DATE | NEGATION | CORRECTION)
            named = UPPER | CASELESS * (at < any_name_end)
            kind |= NAME * ((mark & named != 0) & (kind & (FIGURE | DATE) == 0))
            kind &= ~(NAME * ((known & COMMON != 0) & (mark & (LOWER | CASELESS) != 0)))
            out.values[at] = lexicon.values[slot] if lexicon.values[slot] else out.values[at]
            if mark & LINK:
                kind = 0
            elif mark & (DIGIT | NUMERAL | CURRENCY):
                kind = FIGURE
                minus = _is_bracketed_amount(words, at, first)
                out.values[at] = _number_value(
                    words.data, mark >> 8, words.stops[at], minus, out.values[at]
                )
            elif (
                word == short_hash(np.uint64(_T)) and at > first and _is_contracted_not(words, at)
            ) or (
                word == short_hash(_TO) and at > first and words.hashes[at - 1] == short_hash(_YET)
            ):
                kind = NEGATION
            elif (
                word in (short_hash(_AM), short_hash(_PM))
                and at > first
                and words.marks[at - 1] & DIGIT
            ):
                kind = FIGURE
            elif at < first + 3 and eight_bytes(words.data, mark >> 8) in _SPACED_OUT:
                kind = CORRECTION
            elif words.data[mark >> 8] == MINUS:
                kind = NEGATION  # The sign of -$5 or BBB-.
            elif (words.stops[at] - (mark >> 8) == 1) & (previous != 0):
                if words.data[mark >> 8] == _PLUS:
                    out.values[at - 1] += word  # BBB+ is not BBB.
                elif previous == FIGURE and words.marks[at - 1] & DIGIT:
                    kind = FIGURE  # 9 a.m. is not 9 p.m.
            if at == tags_end:
                # "UPDATE 2-" numbers a version and states nothing. "Insight Ltd" is a name.
                version = previous == TAG and mark & DIGIT
                numbered = at + 1 < stop and words.marks[at + 1] & DIGIT
                ended = _ends_tag(words, at) or (numbered and _ends_tag(words, at + 1))
                if (known & TAG or version) and ended:
                    kind = TAG
                tags_end += kind & (TAG | CORRECTION) != 0
            if size > SHORT and at < first + LEAD:
                # The date in a long text's byline is when it was posted, not what it says.
                if at == first or words.data[(mark >> 8) - 1] == _NEW_LINE:
                    byline_end = at + _BYLINE_WORDS * (known & BYLINE != 0)
                if at < byline_end:
                    kind &= CORRECTION
            out.kinds[at], out.poles[at] = kind, lexicon.poles[slot]
            out.common[at], digest, previous = known & COMMON, digest * ODD + word, signed(kind)
        out.digests[text] = digest


def classify(words: Words, values: Hashes, lexicon: Lexicon) -> Facts:
    """`values` are the words' hashes, or those of their stems."""
    kinds, common = np.empty((2, len(values)), np.uint8)
    poles = np.empty(len(values), np.uint32)
    digests = np.empty(len(words.offsets) - 1, np.uint64)
    data, offsets, _, marks, stops = words
    out = Facts(data, offsets, marks, stops, values.copy(), kinds, poles, common, digests)
    _classify(words, lexicon, out)
    return out


@step
def _around(facts: Facts, first: int, stop: int, start: int, end: int) -> np.uint64:
    """A key for two words on each side of `start:end`. What a template fills in is blanked."""
    key = np.uint64(2 * (end - start) + (stop - first > SHORT))
    for at in (start - 2, start - 1, end, end + 1):
        key = mix(key + np.uint64(1))
        if first <= at < stop:
            # A figure's next word but one may start a name of any length.
            far = facts.kinds[start] == FIGURE and at in (start - 2, end + 1)
            blank = facts.kinds[at] & (FACT if far else FIGURE) or facts.marks[at] & LINK
            key += np.uint64(1) if blank else facts.values[at]
    return mix(key)


@step
def _put(out: Slots, first: int, n: int, key: np.uint64, value: np.uint64, word: int) -> int:
    """Insert a slot in order. One that a text has twice says nothing, so its value becomes 0."""
    to = n
    while to > first and out.keys[to - 1] > key:
        to -= 1
    if to > first and out.keys[to - 1] == key:
        out.values[to - 1] = 0
        return n
    for at in range(n, to, -1):
        out.keys[at], out.values[at] = out.keys[at - 1], out.values[at - 1]
        out.words[at] = out.words[at - 1]
    out.keys[to], out.values[to], out.words[to] = key, value, word
    return n + 1


@step
def _core(facts: Facts, word: int, reworded: bool) -> np.uint64:
    """A fact's value in a slot, or 0 for none. Rewording keeps digits, and how a name starts."""
    start = facts.marks[word] >> 8
    if not reworded or facts.kinds[word] & DATE:
        return facts.values[word]
    if facts.kinds[word] & FIGURE:
        plain = _ZERO <= facts.data[facts.stops[word] - 1] <= _NINE
        return facts.values[word] if plain else np.uint64(0)
    brief = facts.stops[word] - start < 3
    return np.uint64(0) if brief else eight_bytes(facts.data, start) << np.uint64(40) | LOWER_CASE


@kernel
def _slots(facts: Facts, reworded: bool, out: Slots) -> None:
    n = 0
    for text in range(len(facts.offsets) - 1):
        first, stop = facts.offsets[text], facts.offsets[text + 1]
        short = stop - first <= SHORT
        wanted, last = (FACT, stop) if short else (FIGURE | DATE, first + lead(stop - first))
        if stop - first < 2:
            wanted = FIGURE | DATE
        start, at = n, first
        layout, figures, figure = _FIGURES_SLOT + np.uint64(stop - first), np.uint64(0), first
        while at < last:
            kind, end, value = facts.kinds[at] & wanted, at + 1, np.uint64(0)
            if kind:
                value = mix(_core(facts, at, reworded))
            if value:
                # Names in a longer run are a headline's capitals, and stand one by one.
                while (
                    not reworded and end < min(last, at + 4) and facts.kinds[end] & wanted == kind
                ):
                    end += 1
                if kind == NAME and (end - at > 3 or (at > first and facts.kinds[at - 1] & NAME)):
                    end = at + 1
                for more in range(at + 1, end):
                    value += mix(facts.values[more]) if kind == NAME else value + facts.values[more]
                n = _put(out, start, n, _around(facts, first, stop, at, end), value, at)
                if kind == FIGURE:
                    layout = mix(mix(layout) + np.uint64(4 * (at - first) + end - at))
                    figures, figure = mix(figures + value), at
            at = end
        if figures:
            # One slot for all the figures, so that a template with several is told apart at once.
            n = _put(out, start, n, layout, figures, figure)
        kept = start
        for at in range(start, n):
            out.keys[kept], out.values[kept] = out.keys[at], out.values[at]
            out.words[kept] = out.words[at]
            kept += out.values[at] != 0
        out.offsets[text + 1] = n = kept


def slots(facts: Facts, reworded: bool) -> Slots:
    """The slots of the facts that are a real part of each text."""
    room = len(facts.values) + len(facts.offsets)
    keys, values = np.empty((2, room), np.uint64)
    out = Slots(np.zeros_like(facts.offsets), keys, values, np.empty(room, np.int64))
    _slots(facts, reworded, out)
    n = out.offsets[-1]
    return Slots(out.offsets, keys[:n], values[:n], out.words[:n])
