"""Fold, split and hash the words of UTF-8 texts in one pass, making no Python string.

A word is cut into pieces: up to eight ASCII characters as one number, or any other character alone.
Its hash is the sum of `folded_product(piece, ODD ** position)`. Plain English is read 64 bytes at a
time, and whatever needs context character by character; both ways give a word the same hash.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from twinsift.arrays import Bytes, Codes, Flags, Hashes, Ints, Ints32
from twinsift.kernels import characters
from twinsift.kernels.characters import (
    ALONE,
    CURRENCY,
    DIGIT,
    FOLDED,
    GAP,
    LETTER,
    LINK,
    LOWER,
    ROLE_SHIFT,
    TRAIT_SHIFT,
    UNSEEN,
    UNSTABLE,
    UPPER,
)
from twinsift.kernels.jit import ODD, kernel, signed, step
from twinsift.kernels.machine import (
    bit_length,
    bytes_between,
    eight_bytes,
    folded_product,
    lowest_bit,
)

_PADDING = bytes(96)  # Blocks are read past the end of the last text.
_ZERO, _ONE, _ALL = np.uint64(0), np.uint64(1), np.uint64(2**64 - 1)
LOWER_CASE = np.uint64(0x2020202020202020)  # Digits have this bit already.
_FIRST_BYTES = np.array(
    [[2 ** (8 * min(max(n - k, 0), 8)) - 1 for k in (0, 8)] for n in range(17)], np.uint64
)


class Words(NamedTuple):
    """The words of some texts. Text `t` has words `offsets[t]` to `offsets[t + 1]`."""

    data: Bytes
    offsets: Ints
    hashes: Hashes
    marks: Ints  # The word's first byte in `data`, shifted left by 8, and its traits.
    stops: Ints32  # One past its last byte.

    def spelling(self, word: int) -> str:
        """A word as it is written."""
        return self.data[self.marks[word] >> 8 : self.stops[word]].tobytes().decode()


def piece(folded: str) -> np.uint64:
    """Up to eight ASCII characters as one number."""
    return np.uint64(int.from_bytes(folded.encode("ascii"), "little"))


_HTTP, _HTTPS, _FTP, _WWW = map(piece, ("http", "https", "ftp", "www"))
_GRADES = tuple(piece(letter * times) for letter in "abc" for times in (1, 2, 3))
_ENDS_LINK = np.array([byte <= 32 or chr(byte) in '<>"' for byte in range(128)])
_TRAILS_LINK = np.array([chr(byte) in ".,;:!?)]}'*" for byte in range(129)])
POINT, COMMA, MINUS, _PLUS, _COLON, _SHARP, _SLASH = b".,-+:#/"


@step
def short_hash(only_piece: np.uint64) -> np.uint64:
    """The hash of a word of one piece."""
    return folded_product(only_piece, ODD)


@step
def decode(data: Bytes, at: int) -> tuple[int, int]:
    """The code point that starts at a byte of valid UTF-8, and where the next one starts."""
    four = signed(eight_bytes(data, at))
    code = four & 0xFF
    if code < 0x80:
        return code, at + 1
    code = (code & 0x3F) << 6 | four >> 8 & 0x3F
    if code < 0x800:
        return code, at + 2
    code = (code & 0x7FF) << 6 | four >> 16 & 0x3F
    if code < 0x10000:
        return code, at + 3
    return (code & 0x7FFF) << 6 | four >> 24 & 0x3F, at + 4


@step
def entry_at(data: Bytes, at: int, end: int, table: Codes) -> tuple[int, int]:
    """Like `decode`, but giving the character's table entry, and 0 past the end of the text."""
    if at >= end:
        return 0, at
    code, stop = decode(data, at)
    return signed(table[np.uint64(code)]), stop


@step
def _link_end(data: Bytes, at: int, end: int, table: Codes) -> int:
    """Where a link stops, less the punctuation of the sentence around it."""
    stop = at
    while at < end:
        entry, after = entry_at(data, at, end, table)
        code = min(entry & FOLDED, 128)
        if _ENDS_LINK[code] if code < 128 else entry >> ROLE_SHIFT & 7 != LETTER:
            break
        if not _TRAILS_LINK[code]:
            stop = after
        at = after
    return stop


@step
def _punctuation_role(
    data: Bytes, at: int, after: int, begin: int, end: int, table: Codes, word: bool
) -> int:
    """The role of a sign, point, comma or sharp, which depends on what stands around it."""
    code = entry_at(data, at, end, table)[0] & FOLDED
    coming, beyond = entry_at(data, after, end, table)
    if code == _SHARP:
        return ALONE if word and coming >> ROLE_SHIFT & 7 != LETTER else GAP  # C#
    otherwise = ALONE if code == _PLUS else GAP
    money = coming >> TRAIT_SHIFT & CURRENCY
    if code in (MINUS, _PLUS) and (money or coming & FOLDED == POINT):
        coming = entry_at(data, beyond, end, table)[0]  # -.5 and -$5
    if not coming >> TRAIT_SHIFT & DIGIT:
        return otherwise
    before = 0
    if at > begin:
        at -= 1
        while data[at] & 0xC0 == 0x80:
            at -= 1
        before = entry_at(data, at, end, table)[0]
    if code in (POINT, COMMA) and before >> TRAIT_SHIFT & DIGIT:
        return LETTER  # 4.25 and 1,000
    if code == POINT and word and before & FOLDED in (MINUS, _PLUS):
        return LETTER
    # What follows a word, a bracket or a percent sign joins two things: 2014-15, 5%-6%, fig.3.
    opens = before & FOLDED not in (code, ord(")"), ord("%"), POINT)
    if opens and not word and code != COMMA:
        return ALONE if money else LETTER
    return otherwise


@step
def _add(out: Words, n: int, word: np.uint64, mark: int, stop: int) -> int:
    out.hashes[np.uint64(n)] = word
    if len(out.marks):
        out.marks[np.uint64(n)], out.stops[np.uint64(n)] = mark, stop
    return n + 1


@step
def _plain_words(out: Words, n: int, at: int, end: int) -> tuple[int, int]:
    """From a word's start, read on while there are only ASCII words and punctuation between them.

    Stops after a space, or at the end. Returns the new number of words, and where it stopped.
    """
    data = out.data
    while at < end:
        inside = _ALL >> np.uint64(max(0, 64 - (end - at)))
        upper, lower = bytes_between(data, at, 65, 90), bytes_between(data, at, 97, 122)
        digits = bytes_between(data, at, 48, 57)
        letters = upper | lower | digits
        w, long = bytes_between(data, at, 87, 87) | bytes_between(data, at, 119, 119), letters
        for shift in (1, 2, 4, 8, 1):
            long &= long << np.uint64(shift)
        signs = bytes_between(data, at, 44, 46)
        tricky = (
            bytes_between(data, at, 126, 255)
            | bytes_between(data, at, 35, 37)  # $ # %
            | bytes_between(data, at, 43, 43)  # +
            | bytes_between(data, at, 60, 62)  # < = >
            | bytes_between(data, at, 94, 94)  # ^
            | bytes_between(data, at, 124, 124)  # |
            | bytes_between(data, at, 47, 47) & bytes_between(data, at, 58, 58) << _ONE  # :/
            | signs & w << _ONE & w << np.uint64(2)  # www.
            | digits & signs << _ONE
            | bytes_between(data, at, 45, 45) & letters << _ONE & ~(letters >> _ONE)  # BBB-
            | long  # over 16 letters
        ) & inside
        stop = bit_length((bytes_between(data, at, 0, 32) | ~inside) & (tricky - _ONE) & ~tricky)
        if not stop:
            break
        stop = min(stop, end - at) if not tricky else stop
        letters &= inside & _ALL >> np.uint64(64 - stop)
        starts, ends = letters & ~(letters << _ONE), ~letters & letters << _ONE
        while starts:
            first, last = starts & -starts, ends & -ends
            begin, size, span = (
                lowest_bit(starts),
                lowest_bit(ends) - lowest_bit(starts),
                last - first,
            )
            starts, ends, begin = starts ^ first, ends ^ last, at + begin
            low = (eight_bytes(data, begin) | LOWER_CASE) & _FIRST_BYTES[np.uint64(size), 0]
            high = (eight_bytes(data, begin + 8) | LOWER_CASE) & _FIRST_BYTES[np.uint64(size), 1]
            traits = UPPER * (upper & span != 0) | LOWER * (lower & span != 0)
            word = folded_product(low, ODD) + folded_product(high, ODD * ODD)
            n = _add(out, n, word, begin << 8 | traits | DIGIT * (digits & span != 0), begin + size)
        at += stop
        if tricky:
            break
    return n, at


@step
def _other_words(
    out: Words, n: int, at: int, begin: int, end: int, table: Codes
) -> tuple[int, int]:
    """Like `_plain_words` for any text, up to the next space that ASCII follows."""
    data = out.data
    word, power, chunk, shift = _ZERO, ODD, _ZERO, _ZERO
    mark, link_end = at << 8, 0
    while True:
        entry, after = entry_at(data, at, end, table)
        code, role, traits = entry & FOLDED, entry >> ROLE_SHIFT & 7, entry >> TRAIT_SHIFT
        begun = word | chunk != 0
        if code < 128 and role != LETTER and at >= link_end:
            scheme = code == _COLON and chunk in (_HTTP, _HTTPS, _FTP) and data[after] == _SLASH
            if not word and (scheme or (code == POINT and chunk == _WWW)):
                link_end, traits = _link_end(data, at, end, table), LINK
            if at >= link_end and code in (POINT, COMMA, MINUS, _PLUS, _SHARP):
                role, traits = _punctuation_role(data, at, after, begin, end, table, begun), 0
            if code == MINUS and role == GAP and not word and chunk in _GRADES:
                role = (
                    GAP
                    if entry_at(data, after, end, table)[0] >> ROLE_SHIFT & 7 == LETTER
                    else ALONE
                )
        if role == LETTER or at < link_end:
            if shift and (code >= 128 or shift == 64):
                word, power, chunk, shift = (
                    word + folded_product(chunk, power),
                    power * ODD,
                    _ZERO,
                    _ZERO,
                )
            if code < 128:
                chunk, shift = chunk | np.uint64(code) << shift, shift + np.uint64(8)
            else:
                word, power = word + folded_product(np.uint64(code) * ODD, power), power * ODD
            mark |= traits
        elif role != UNSEEN or not begun:
            if begun:
                n = _add(out, n, word + folded_product(chunk, power), mark, at)
            if role == ALONE:
                n = _add(out, n, short_hash(np.uint64(code) * ODD), at << 8 | traits, after)
            if at >= end or (data[at] <= 32 and data[after] < 128):
                return n, after
            word, power, chunk, shift, mark = _ZERO, ODD, _ZERO, _ZERO, after << 8
        at = after


@kernel
def _split(begins: Ints, ends: Ints, table: Codes, out: Words) -> None:
    n = signed(0)
    for text in range(len(begins)):
        at, end = begins[text], ends[text]
        while at < end:
            n, at = _plain_words(out, n, at, end)
            if at < end:
                n, at = _other_words(out, n, at, begins[text], end, table)
        out.offsets[text + 1] = n


@kernel
def _survey(data: Bytes, ends: Ints, table: Codes, start: int, unstable: Flags) -> int:
    """Flag the texts that need stabilising. Stop at the first character that the table lacks."""
    text = 0
    for block in range(start, ends[-1], 64):
        leads = bytes_between(data, block, 0xC0, 0xFF)
        while leads:
            at, leads = block + lowest_bit(leads), leads & (leads - _ONE)
            entry = table[decode(data, at)[0]]
            if not entry:
                return at
            if entry >> TRAIT_SHIFT & UNSTABLE:
                while ends[text] <= at:
                    text += 1
                unstable[text] = True
    return -1


def _unstable_texts(data: bytes, ends: Ints) -> Flags:
    """Also teaches the table every character in the data."""
    unstable, at = np.zeros(len(ends), np.bool_), 0
    buffer = np.frombuffer(data, np.uint8)
    while len(ends) and (at := _survey(buffer, ends, characters.table, at, unstable)) >= 0:
        characters.learn(ord(data[at : at + 4].decode(errors="ignore")[0]))
    return unstable


def split(
    parts: Sequence[bytes], sizes: Ints, wanted: Ints | None = None, marked: bool = True
) -> Words:
    """Split texts of these sizes that lie end to end in valid UTF-8: all, or the wanted ones.

    Each text ends in a line break, so what follows a word is never another text's.
    Unless they are `marked`, the words have no marks and stops, which is quicker.
    """
    data = b"".join([*parts, _PADDING])
    ends = np.cumsum(sizes)
    begins, unstable = ends - sizes, _unstable_texts(data, ends)
    if wanted is not None:
        begins, ends, unstable = begins[wanted], ends[wanted], unstable[wanted]
    if unstable.any():
        spans = zip(begins[unstable].tolist(), ends[unstable].tolist(), strict=True)
        stable = [characters.stabilise(data[start:stop].decode()).encode() for start, stop in spans]
        sizes = np.array([len(text) for text in stable])
        _unstable_texts(b"".join([*stable, _PADDING]), np.cumsum(sizes))
        ends[unstable] = len(data) + np.cumsum(sizes)
        begins[unstable] = ends[unstable] - sizes
        data = b"".join([data, *stable, _PADDING])
    room = len(data)
    out = Words(
        np.frombuffer(data, np.uint8),
        np.zeros(len(ends) + 1, np.int64),
        np.empty(room, np.uint64),
        np.empty(room * marked, np.int64),
        np.empty(room * marked, np.int32),
    )
    _split(begins, ends, characters.table, out)
    n = out.offsets[-1]
    return out._replace(hashes=out.hashes[:n], marks=out.marks[:n], stops=out.stops[:n])


def split_strings(texts: Sequence[str]) -> Words:
    """`split` for a few Python strings."""
    parts = [f"{text}\n".encode() for text in texts]
    return split(parts, np.array([len(part) for part in parts], np.int64))
