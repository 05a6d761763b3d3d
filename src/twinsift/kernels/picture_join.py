"""The join of pictures: which pairs can be laid over each other, and their scores.

A *code* is two words of 64 bits: mirroring keeps the even one and inverts the odd one. A picture
has a code for each of many windows, and two *views*, its centre and its whole, each a code with a
mask of its surest bits. A pair scores above 0 only if the centre of one agrees with a window of the
other, or if their wholes agree. `search` and `scores` apply that one test, so the search misses no
pair that has a score.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from twinsift.arrays import Bytes, Flags, Floats, Hashes, Ints
from twinsift.kernels.jit import kernel, step
from twinsift.kernels.machine import popcount
from twinsift.kernels.picture_align import Room, likeness
from twinsift.kernels.setjoin import Ranges

WINDOWS = 192
SURE_BITS = 40
_MOST_WRONG_EVEN, _MOST_WRONG = 7, 16
_MOST_WRONG_TWIN = 4
_CENTRE, _WHOLE = 0, 4  # Where a view starts: its even and odd words, and then their masks.
_CACHED = 128


class Pictures(NamedTuple):
    """One row a picture."""

    even: Hashes
    odd: Hashes
    views: Hashes
    grey: Bytes
    shape: Floats
    """The short side as a share of the width, and of the height."""
    flat: Floats
    """The share of it that has the commonest tone."""


@step
def _wrong(views: Hashes, part: int, view: int, even: np.uint64, odd: np.uint64) -> tuple[int, int]:
    """The bits by which a view differs from a code, plain and mirrored."""
    first = popcount((even ^ views[part, view]) & views[part, view + 2])
    second = popcount((odd ^ views[part, view + 1]) & views[part, view + 3])
    first = first if first <= _MOST_WRONG_EVEN else 2 * SURE_BITS
    return first + second, first + SURE_BITS - second


@step
def _as_wholes(views: Hashes, part: int, whole: int) -> tuple[int, int]:
    return _wrong(views, part, _WHOLE, views[whole, _WHOLE], views[whole, _WHOLE + 1])


@step
def _agrees(even: Hashes, odd: Hashes, views: Hashes, part: int, whole: int) -> bool:
    code, mask, least = views[part, _CENTRE], views[part, _CENTRE + 2], 64
    for k in range(WINDOWS):  # Nearly all the time goes here, and the even word mostly settles it.
        least = min(least, popcount((even[whole, k] ^ code) & mask))
    fewest = min(_as_wholes(views, part, whole))
    if least <= _MOST_WRONG_EVEN:
        for k in range(WINDOWS):
            fewest = min(fewest, min(_wrong(views, part, _CENTRE, even[whole, k], odd[whole, k])))
    return fewest <= _MOST_WRONG


@kernel
def search(
    pictures: Pictures,
    members: Ints,
    turns: Ints,
    probes: Ints,
    probe_turns: Ints,
    ranges: Ranges,
    found: Flags,
) -> None:
    """Set `found[probe, place]` for each later member that may score against the probe.

    Members are taken a few at a time for all probes, so that their codes come from the cache.
    """
    even, odd, views = pictures.even, pictures.odd, pictures.views
    for first in range(0, len(members), _CACHED):
        for at in range(len(probes)):
            a = probes[at]
            for span in range(ranges.offsets[at], ranges.offsets[at + 1] if a >= 0 else 0):
                low, high = max(ranges.low[span], first), min(ranges.high[span], first + _CACHED)
                for place in range(low, high):
                    if turns[place] > probe_turns[at]:
                        b = members[place]
                        if _agrees(even, odd, views, a, b) or _agrees(even, odd, views, b, a):
                            found[at, place] = True


@step
def _laid_on(pictures: Pictures, crops: Floats, part: int, whole: int, room: Room) -> float:
    """The best cosine of one picture as a crop or a stretch of another, plain or mirrored."""
    views, pose, best = pictures.views, room.pose, 0.0
    flat = (pictures.flat[part] + pictures.flat[whole]) / 2
    wide, high = pictures.shape[whole, 0], pictures.shape[whole, 1]
    for attempt in range(4):
        mirrored, stretched = attempt % 2, attempt // 2
        if stretched:
            least = _as_wholes(views, part, whole)[mirrored]
            pose[0], pose[2], pose[4], pose[5] = 1, 0, 1, 0
        else:
            least, window = 2 * SURE_BITS, 0
            for k in range(WINDOWS):
                even, odd = pictures.even[whole, k], pictures.odd[whole, k]
                wrong = _wrong(views, part, _CENTRE, even, odd)[mirrored]
                if wrong < least:
                    least, window = wrong, k
            scale, along, across = crops[window, 0], crops[window, 1], crops[window, 2]
            x, y = (along, across) if wide <= high else (across, along)
            pose[0], pose[2] = scale * wide / pictures.shape[part, 0], x * (1 - scale * wide)
            pose[4], pose[5] = scale * high / pictures.shape[part, 1], y * (1 - scale * high)
        if least <= _MOST_WRONG:
            pose[0], pose[1], pose[3] = pose[0] * (1 - 2 * mirrored), 0, 0
            best = max(best, likeness(pictures.grey[part], pictures.grey[whole], flat, room))
    return best


@kernel
def scores(pictures: Pictures, crops: Floats, a: Ints, b: Ints, room: Room, out: Floats) -> None:
    """Each pair's cosine, the better of its two ways round."""
    for at in range(len(a)):
        for way in range(2):
            part, whole = (a[at], b[at]) if way else (b[at], a[at])
            out[at] = max(out[at], _laid_on(pictures, crops, part, whole, room))


@kernel
def first_twins(views: Hashes, first: Ints) -> None:
    """For each picture, the first that is the same but for its size and compression."""
    for a in range(len(views)):
        b = 0
        while b < a and _as_wholes(views, b, a)[0] > _MOST_WRONG_TWIN:
            b += 1
        first[a] = first[b] if b < a else a
