"""Products of sparse rows: of given pairs, and with each row's nearest neighbours."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from twinsift.arrays import Bytes, Flags, Floats, Ints, Ints32, Singles
from twinsift.kernels.jit import kernel, step


class Rows(NamedTuple):
    """Row `r` has the `columns` and `values` from `offsets[r]` to `offsets[r + 1]`."""

    offsets: Ints
    columns: Ints32
    values: Singles

    @staticmethod
    def of(matrix: Any) -> Rows:
        """From one of SciPy's compressed matrices."""
        types = zip((matrix.indptr, matrix.indices, matrix.data), "qif", strict=True)
        return Rows._make(array.astype(kind, copy=False) for array, kind in types)


@step
def spread_out(rows: Rows, row: int, times: int, spread: Singles) -> None:
    """Write a multiple of a row into a dense one."""
    for at in range(rows.offsets[row], rows.offsets[row + 1]):
        spread[np.uint64(rows.columns[at])] = rows.values[at] * times


@kernel
def _products(rows: Rows, a: Ints, b: Ints, kinds: Bytes, spread: Singles, out: Floats) -> None:
    for k in range(len(a)):
        if k == 0 or a[k] != a[k - 1]:
            spread_out(rows, a[k], 1, spread)
        for at in range(rows.offsets[b[k]], rows.offsets[b[k] + 1]):
            column = np.uint64(rows.columns[np.uint64(at)])
            if spread[column]:
                term = np.float64(spread[column]) * rows.values[at]
                out[kinds[column], k] += term
                out[-1, k] = max(out[-1, k], term)
        if k + 1 == len(a) or a[k] != a[k + 1]:
            spread_out(rows, a[k], 0, spread)


def products(rows: Rows, a: Ints, b: Ints, kinds: Bytes, count: int = 1) -> Floats:
    """Each pair's dot product, in a part for each of `count` kinds of column; then its top term.

    It is quickest where equal a's stand together and are the longer rows.
    """
    out = np.zeros((count + 1, len(a)))
    _products(rows, a, b, kinds, np.zeros(len(kinds), np.float32), out)
    return out


@step
def first_from(values: Ints | Ints32, at: int, stop: int, least: int) -> int:
    """Where these ascending values reach `least`."""
    while at < stop:
        middle = (at + stop) // 2
        at, stop = (middle + 1, stop) if values[middle] < least else (at, middle)
    return at


@kernel
def _heaviest(rows: Rows, top: Singles, out: Flags) -> None:
    for row in range(len(rows.offsets) - 1):
        found = 0
        for at in range(rows.offsets[row], rows.offsets[row + 1]):
            if found < len(top) or rows.values[at] > top[-1]:
                to = min(found, len(top) - 1)
                while to and top[to - 1] < rows.values[at]:
                    top[to] = top[to - 1]
                    to -= 1
                top[to], found = rows.values[at], found + 1
        for at in range(rows.offsets[row], rows.offsets[row + 1]):
            out[at] = found < len(top) or rows.values[at] >= top[-1]


def heaviest(rows: Rows, count: int) -> Flags:
    """Whether each entry is among the highest of its row."""
    out = np.empty(len(rows.values), np.bool_)
    _heaviest(rows, np.empty(count, np.float32), out)
    return out


@kernel
def _nearest(
    rows: Rows, lists: Rows, first: int, spans: Ints, most: int, sums: Singles, met: Ints, out: Ints
) -> None:
    wanted = out.shape[1]
    for k in range(len(out)):
        row, n = first + k, 0
        for at in range(rows.offsets[row], rows.offsets[row + 1]):
            start, stop = lists.offsets[rows.columns[at]], lists.offsets[rows.columns[at] + 1]
            start = first_from(lists.columns, start, stop, spans[row, 0])
            stop = first_from(lists.columns, start, stop, spans[row, 1])
            if stop - start > most:
                own = first_from(lists.columns, start, stop, row)
                start = min(max(start, own - most // 2), stop - most)
                stop = start + most
            for posting in range(start, stop):
                other = np.uint64(lists.columns[np.uint64(posting)])
                met[n] = other
                n += sums[other] == 0
                sums[other] += rows.values[at] * lists.values[np.uint64(posting)]
        sums[row], found = 0, 0
        for at in range(n):
            other = met[at]
            if other != row and (found < wanted or sums[other] > sums[out[k, wanted - 1]]):
                to = min(found, wanted - 1)
                while to and sums[out[k, to - 1]] < sums[other]:
                    out[k, to] = out[k, to - 1]
                    to -= 1
                out[k, to], found = other, found + 1
        for at in range(n):
            sums[met[at]] = 0


def nearest(rows: Rows, lists: Rows, part: slice, spans: Ints, most: int, wanted: int) -> Ints:
    """For some rows, those with the highest products, and then -1s. Values are positive.

    `lists` is the transpose. A row looks only from `spans[row, 0]` to `spans[row, 1]`, and in each
    column at the `most` rows next to it, so its cost does not grow with their number.
    """
    out, size = np.full((part.stop - part.start, wanted), -1), len(spans)
    sums, met = np.zeros(size, np.float32), np.empty(size + 1, np.int64)
    _nearest(rows, lists, part.start, spans, most, sums, met, out)
    return out
