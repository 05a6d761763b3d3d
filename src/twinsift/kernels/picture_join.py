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
_MOST_WRONG_EVEN, _MOST_WRONG = 7, 15
_MOST_WRONG_TWIN = 4
_CENTRE, _WHOLE = 0, 4  # Where a view starts: its even and odd words, and then their masks.
_SAME_HUE = 0.8
_CACHED = 16


class Pictures(NamedTuple):
    """One row a picture."""

    even: Hashes
    odd: Hashes
    views: Hashes
    grey: Bytes
    shape: Floats
    """The short side as a share of the width, and of the height."""
    flat: Floats
    """How much of it is of one tone, from 0 to 1."""
    hue: Floats
    """A drawing's main colour, as a unit vector of chroma. Zeros for a photo or no clear colour."""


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
def _nearest(pictures: Pictures, part: int, whole: int, mirrored: int) -> tuple[int, int]:
    """How many bits are wrong in the window that is most like a centre, and which it is."""
    best = 1 << 20
    for k in range(WINDOWS):
        even, odd = pictures.even[whole, k], pictures.odd[whole, k]
        plain, flipped = _wrong(pictures.views, part, _CENTRE, even, odd)
        best = min(best, (flipped if mirrored else plain) << 8 | k)
    return best >> 8, best & 255


@step
def _agrees(pictures: Pictures, part: int, whole: int) -> bool:
    least = min(_nearest(pictures, part, whole, 0)[0], _nearest(pictures, part, whole, 1)[0])
    return least <= _MOST_WRONG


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
    even, views = pictures.even, pictures.views
    for first in range(0, len(members), _CACHED):
        for at in range(len(probes)):
            a = probes[at]
            for span in range(ranges.offsets[at], ranges.offsets[at + 1] if a >= 0 else 0):
                low, high = max(ranges.low[span], first), min(ranges.high[span], first + _CACHED)
                for place in range(low, high):
                    if turns[place] <= probe_turns[at]:
                        continue
                    # Nearly all the time goes here, and the even words mostly settle it.
                    b, a_in_b, b_in_a = members[place], 64, 64
                    for k in range(WINDOWS):
                        wrong = (even[b, k] ^ views[a, _CENTRE]) & views[a, _CENTRE + 2]
                        a_in_b = min(a_in_b, popcount(wrong))
                        wrong = (even[a, k] ^ views[b, _CENTRE]) & views[b, _CENTRE + 2]
                        b_in_a = min(b_in_a, popcount(wrong))
                    found[at, place] = (
                        min(min(_as_wholes(views, a, b)), min(_as_wholes(views, b, a)))
                        <= _MOST_WRONG
                        or (a_in_b <= _MOST_WRONG_EVEN and _agrees(pictures, a, b))
                        or (b_in_a <= _MOST_WRONG_EVEN and _agrees(pictures, b, a))
                    )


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
            least, window = _nearest(pictures, part, whole, mirrored)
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
    hue = pictures.hue
    for at in range(len(a)):
        likeness_of_hue = hue[a[at], 0] * hue[b[at], 0] + hue[a[at], 1] * hue[b[at], 1]
        if likeness_of_hue != 0 and likeness_of_hue < _SAME_HUE:
            continue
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
