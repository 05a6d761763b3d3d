"""A text file as chunks of whole lines, and lines as rows."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import numpy as np
import polars as pl

from twinsift.errors import InputError
from twinsift.io.formats import utf8_blocks
from twinsift.io.table import Table

MOST_RECORD = 2**28
_HEAD, _STEP = 2**20, 2**17
Part = TypeVar("Part")


@dataclass(frozen=True)
class Text:
    """A file that can be read in UTF-8 any number of times, about `size` bytes at a time."""

    path: Path
    size: int
    only_lf: bool = False
    """Whether a bare CR may be a part of a line, so that no chunk may end in one."""
    remarks: list[str] = field(default_factory=list)
    """What reading it has shown so far, for the summary."""

    @property
    def name(self) -> str:
        return str(self.path)

    @cached_property
    def head(self) -> bytes:
        """The start, with at least one whole line unless that is over the limit."""
        head, has_line = bytearray(), False
        for block in utf8_blocks(self.path):
            head += block
            if (has_line and len(head) > _HEAD) or len(head) > MOST_RECORD:
                break
            has_line = has_line or b"\n" in block or b"\r" in block
            if head[:1] == b"[" and len(head) > _HEAD:
                break
        return bytes(head)

    def chunks(self, start: int = 0) -> Iterator[tuple[bytes, int]]:
        """Whole lines from this byte on, with the number of the first."""
        return self.parts(lambda chunk, line, _: ((chunk, line), len(chunk)), start)

    def parts(
        self, read: Callable[[bytes, int, bool], tuple[Part, int]], start: int = 0
    ) -> Iterator[Part]:
        """What `read` makes of each chunk, given its first line's number and whether more follow.

        It also says how many bytes it used. The others are a record that goes on in the next chunk.
        """
        held, size = bytearray(), self.size
        line = 1 + breaks(self.head, start) if start else 1
        for block in utf8_blocks(self.path, self.remarks):
            held += block[start:]
            start = max(start - len(block), 0)
            while len(held) > size:
                end = held.rfind(b"\n", 0, size) + 1 if self.only_lf else _end_of_lines(held, size)
                with memoryview(held) as view:
                    chunk = bytes(view[:end])
                part, used = read(chunk, line, True) if chunk else (None, 0)
                if part is None or not used:
                    if size >= MOST_RECORD:
                        raise InputError(
                            f"{self.name} line {line} starts a record of over "
                            f"{MOST_RECORD / 2**20:g} MiB, which is the limit. Split it, or close "
                            "the quote or bracket that it leaves open."
                        )
                    size = min(2 * size, MOST_RECORD)
                    continue
                line, size = line + breaks(chunk, used), self.size
                del held[:used]
                yield part
        chunk = bytes(held)
        del held
        yield read(chunk, line, False)[0]


def _end_of_lines(held: bytearray, size: int) -> int:
    """A CR ends a line of its own only if no LF comes after it."""
    return held.rfind(b"\n", 0, size) + 1 or (
        held.rfind(b"\r", 0, len(held[: size + 1].rstrip(b"\r\n"))) + 1
    )


def occurrences(byte: bytes, data: bytes, end: int) -> int:
    """`bytes.count`, several times quicker: each step fits in the processor's cache."""
    codes = np.frombuffer(data, np.uint8, end)
    steps = (codes[at : at + _STEP] for at in range(0, end, _STEP))
    return sum(int(np.count_nonzero(step == byte[0])) for step in steps)


def breaks(data: bytes, end: int) -> int:
    """How many lines end before this byte."""
    count = occurrences(b"\n", data, end)
    if data.find(b"\r", 0, end) >= 0:
        before_lf = data.count(b"\r\n", 0, end) + data.count(b"\r\r\n", 0, end)
        count += data.count(b"\r", 0, end) - before_lf
    return count


def line_tables(name: str, chunks: Iterable[bytes]) -> Iterator[Table]:
    """One row a line, blank ones too, so that ids are line numbers. Blank last lines are none."""
    blank = 0
    for chunk in chunks:
        if b"\r" in chunk:
            chunk = re.sub(rb"\r*\n|\r", b"\n", chunk)
        # Below a line break, polars cannot take the first letters for a mark of compression.
        lines = pl.read_lines(b"\n" + chunk, name="text").slice(1)
        filled = (lines["text"] != "").arg_true()
        height = filled[-1] + 1 if len(filled) else 0
        above = pl.select(text=pl.repeat("", blank if height else 0))
        yield Table.of(name, pl.concat([above, lines.head(height)]), bare=True)
        blank += len(lines) - height - len(above)
