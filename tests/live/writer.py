"""Adds batches to an index until it is stopped, and prints the number of each once it is stored.

Usage: python writer.py DB FIRST_BATCH [LAST_BATCH]
"""

import itertools
import sys

import twinsift

SIZE = 20


def batch(number):
    """Every other item is a copy of one in the batch before."""
    return [
        {"id": f"{number}-{k}", "text": f"report {number - k % 2} part {k // 2} " + "words " * 50}
        for k in range(SIZE)
    ]


if __name__ == "__main__":
    first, *last = map(int, sys.argv[2:])
    with twinsift.Index(sys.argv[1], match="exact") as index:
        for number in range(first, last[0]) if last else itertools.count(first):
            index.add(batch(number))
            print(number, flush=True)
