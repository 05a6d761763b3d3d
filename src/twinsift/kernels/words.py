"""Fold, split and hash the words of UTF-8 texts in one pass, making no Python string."""

from __future__ import annotations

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
    ROLE_SHIFT,
    TRAIT_SHIFT,
    UNSEEN,
    UNSTABLE,
)
from twinsift.kernels.jit import kernel, mix, step

RADIX = np.uint64(5)  # Multiplying by 5 takes one cycle, and each byte waits for the one before.


class Words(NamedTuple):
    """The words of some texts. Text `t` has words `offsets[t]` to `offsets[t + 1]`."""

    data: Bytes
    offsets: Ints
    hashes: Hashes
    marks: Ints  # The word's first byte in `data`, shifted left by 8, and its traits.
    stops: Ints32  # One past its last byte.

    def spelling(self, first: int, last: int) -> str:
        """The words from `first` to `last` inclusive, as they are written."""
        return self.data[self.marks[first] >> 8 : self.stops[last]].tobytes().decode()


@step
def extend(word: np.uint64, code: int) -> np.uint64:
    """The hash of a word with one more folded character."""
    return word * RADIX + mix(np.uint64(code))


def hash_of(folded: str) -> np.uint64:
    """The hash that `split` gives a word whose folded form is this."""
    word = np.uint64(0)
    with np.errstate(over="ignore"):
        for character in folded:
            word = extend(word, ord(character))
    return word


def _plain_bytes() -> tuple[Hashes, Ints]:
    """For each byte that needs no context, what it adds to a hash (0 for a gap), and its traits."""
    adds, traits = np.zeros(256, np.uint64), np.full(256, -1, np.int64)
    for byte, entry in enumerate(characters.table[:128].tolist()):
        role = entry >> ROLE_SHIFT & 7
        if role != ALONE and chr(byte) not in ".,-:#":
            traits[byte] = entry >> TRAIT_SHIFT
            adds[byte] = hash_of(chr(entry & FOLDED)) if role == LETTER else 0
    return adds, traits


_ADDS, _TRAITS = _plain_bytes()
_HTTP, _HTTPS, _FTP, _WWW = map(hash_of, ("http", "https", "ftp", "www"))
_ENDS_LINK = np.array([byte <= 32 or chr(byte) in '<>"' for byte in range(128)])
_TRAILS_LINK = np.array([chr(byte) in ".,;:!?)]}'*" for byte in range(256)])
POINT, COMMA, MINUS, _PLUS, _COLON, _SHARP, _SLASH = b".,-+:#/"


@step
def decode(data: Bytes, at: int) -> tuple[int, int]:
    """The code point that starts at a byte of valid UTF-8, and where the next one starts."""
    code = int(data[at])
    if code < 0x80:
        return code, at + 1
    stop = at + 2 + (code >= 0xE0) + (code >= 0xF0)
    code &= 0x7F >> (stop - at)
    at += 1
    while at < stop:
        code = code << 6 | data[at] & 0x3F
        at += 1
    return code, stop


@step
def entry_at(data: Bytes, at: int, end: int, table: Codes) -> tuple[int, int]:
    """Like `decode`, but giving the character's table entry, and 0 past the end of the text."""
    if at >= end:
        return 0, at
    code, stop = decode(data, at)
    return int(table[code]), stop


@step
def _link_end(data: Bytes, at: int, end: int, table: Codes) -> int:
    """Where a link stops, less the punctuation of the sentence around it."""
    stop = at
    while at < end:
        code, after = decode(data, at)
        if _ENDS_LINK[code] if code < 128 else table[code] >> ROLE_SHIFT & 7 != LETTER:
            break
        if not _TRAILS_LINK[data[at]]:
            stop = after
        at = after
    return stop


@step
def _punctuation_role(
    data: Bytes, at: int, after: int, begin: int, end: int, table: Codes, word: np.uint64
) -> int:
    """The role of a sign, point, comma or sharp, which depends on what stands around it."""
    code = entry_at(data, at, end, table)[0] & FOLDED
    coming, beyond = entry_at(data, after, end, table)
    if code == _SHARP:
        return ALONE if word and coming >> ROLE_SHIFT & 7 != LETTER else GAP  # C#
    otherwise = ALONE if code == _PLUS else GAP
    if code in (MINUS, _PLUS) and (coming & FOLDED == POINT or coming >> TRAIT_SHIFT & CURRENCY):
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
    return LETTER if opens and not word and code != COMMA else otherwise


@kernel
def _split(begins: Ints, ends: Ints, table: Codes, out: Words) -> None:
    data, offsets, hashes, marks, stops = out
    n = np.uint64(0)
    for text in range(len(begins)):
        offsets[text] = n
        begin, end = begins[text], ends[text]
        at, word, mark, link_end = begin, np.uint64(0), begin << 8, 0
        while at < end:
            byte = data[np.uint64(at)]
            traits = _TRAITS[byte]
            if traits >= 0 and at >= link_end:
                # No branch on where a word ends: the processor could not foresee it. The word so
                # far is always written, and only a gap moves on to the next place.
                add = _ADDS[byte]
                hashes[n], marks[n], stops[n] = word, mark, at
                inside = -np.int64(add != 0)
                n += np.uint64((add == 0) & (word != 0))
                at += 1
                word = (word * RADIX + add) & np.uint64(inside)
                mark = (mark | traits) & inside | at << 8 & ~inside
                continue
            entry, after = entry_at(data, at, end, table)
            code, role, traits = entry & FOLDED, entry >> ROLE_SHIFT & 7, entry >> TRAIT_SHIFT
            if at < link_end:
                role = LETTER
            elif code < 128:
                if (code == POINT and word == _WWW) or (
                    code == _COLON
                    and word in (_HTTP, _HTTPS, _FTP)
                    and after < end
                    and data[after] == _SLASH
                ):
                    link_end = _link_end(data, at, end, table)
                if at < link_end:
                    role, traits = LETTER, LINK
                elif code in (POINT, COMMA, MINUS, _PLUS, _SHARP):
                    role = _punctuation_role(data, at, after, begin, end, table, word)
            if role == LETTER:
                word, mark = extend(word, code), mark | traits
            elif role != UNSEEN or not word:
                hashes[n], marks[n], stops[n] = word, mark, at
                n += np.uint64(word != 0)
                word, mark = np.uint64(0), after << 8
                if role == ALONE:
                    hashes[n], marks[n], stops[n] = extend(word, code), at << 8 | traits, after
                    n += np.uint64(1)
            at = after
        hashes[n], marks[n], stops[n] = word, mark, at
        n += np.uint64(word != 0)
    offsets[len(begins)] = n


@kernel
def _survey(data: Bytes, ends: Ints, table: Codes, at: int, unstable: Flags) -> int:
    """Flag the texts that need stabilising. Stop at the first character that the table lacks."""
    text = 0
    while at < len(data):
        stop, seen = min(at + 32, len(data)), np.uint8(0)
        if stop - at == 32:
            for k in range(32):
                seen |= data[np.uint64(at + k)]
            if seen < 0x80:
                at = stop
        while at < stop:
            if data[np.uint64(at)] < 0x80:
                at += 1
                continue
            code, after = decode(data, at)
            if not table[code]:
                return at
            if table[code] >> TRAIT_SHIFT & UNSTABLE:
                while ends[text] <= at:
                    text += 1
                unstable[text] = True
            at = after
    return at


def _unstable_texts(data: bytes, ends: Ints) -> Ints:
    """Also teaches the table every character in the data."""
    unstable, at = np.zeros(len(ends), np.bool_), 0
    buffer = np.frombuffer(data, np.uint8)
    while (at := _survey(buffer, ends, characters.table, at, unstable)) < len(data):
        characters.learn(ord(data[at : at + 4].decode(errors="ignore")[0]))
    return np.flatnonzero(unstable)


def split(data: bytes, sizes: Ints, columns: int = 1) -> Words:
    """Split texts of these sizes that lie end to end in valid UTF-8.

    If they are several columns, one after another, they come out row by row.
    """
    ends = np.cumsum(sizes)
    begins = ends - sizes
    if len(rare := _unstable_texts(data, ends)):
        spans = zip(begins[rare].tolist(), ends[rare].tolist(), strict=True)
        stable = [characters.stabilise(data[start:stop].decode()).encode() for start, stop in spans]
        sizes = np.array([len(text) for text in stable])
        _unstable_texts(b"".join(stable), np.cumsum(sizes))
        ends[rare] = len(data) + np.cumsum(sizes)
        begins[rare] = ends[rare] - sizes
        data = b"".join([data, *stable])
    room = len(data) + 1
    out = Words(
        np.frombuffer(data, np.uint8),
        np.empty(len(ends) + 1, np.int64),
        np.empty(room, np.uint64),
        np.empty(room, np.int64),
        np.empty(room, np.int32),
    )
    begins, ends = (bounds.reshape(columns, -1).T.flatten() for bounds in (begins, ends))
    _split(begins, ends, characters.table, out)
    n = out.offsets[-1]
    return out._replace(hashes=out.hashes[:n], marks=out.marks[:n], stops=out.stops[:n])
