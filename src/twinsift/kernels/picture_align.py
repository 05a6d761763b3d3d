"""Lay one picture over another, and measure how alike their edges then are.

A picture is a square of grey cells, whatever its shape, at three sizes that lie end to end. Places
run from -1 to 1 across it. A *pose* is six numbers: the affine map from a place in one picture to
the same place in the other.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from twinsift.arrays import Bytes, Floats, Singles
from twinsift.kernels.jit import step

SIDE = 64
SIDES = (SIDE, SIDE // 2, SIDE // 4)
CELLS = sum(side * side for side in SIDES)
_FAINT = 0.35  # An edge this strong, against the picture's mean, counts for half a strong one.
_LEAST_OVERLAP = 0.6
_LEAST_START = 0.15
_LEAST_ROUGH = 0.45  # Under this, a pose is not worth refining at the next size.
DRAWN = 0.3
"""From this flatness on, a picture is taken for a chart, a screenshot or a cut-out."""
_TILE, _RIM = 8, 4  # In cells. The rim depends on how the borders were trimmed.
_BLANK = 1.0  # So that regions with next to no edges agree.
_TONES = 64  # Grey levels apart at which two regions of drawings score 0.


class Room(NamedTuple):
    """Scratch space for one thread."""

    grey: Singles
    inside: Singles
    own: Singles
    other: Singles
    system: Floats
    pose: Floats


def make_room() -> Room:
    def cells(*shape: int) -> Singles:
        return np.zeros((*shape, SIDE * SIDE), np.float32)

    return Room(cells(), cells(), cells(2), cells(2), np.zeros((6, 7)), np.zeros(6))


@step
def _start(side: int) -> int:
    return (SIDE * SIDE - side * side) * 4 // 3


@step
def _sample(picture: Bytes, side: int, room: Room) -> float:
    """Read the picture under the pose into `grey`. Returns the share of cells that lie inside."""
    pose = room.pose
    # A part of the picture is read from a finer size, so that it has as much detail as a whole.
    fine = min(2 * side, SIDE) if abs(pose[0] * pose[4]) < 0.6 else side
    start, last, found = _start(fine), fine - 1.001, 0.0
    for row in range(side):
        v = (2 * row + 1) / side - 1
        for column in range(side):
            u = (2 * column + 1) / side - 1
            x = (pose[0] * u + pose[1] * v + pose[2] + 1) * (fine / 2) - 0.5
            y = (pose[3] * u + pose[4] * v + pose[5] + 1) * (fine / 2) - 0.5
            inside = (-0.5 <= x <= fine - 0.5) and (-0.5 <= y <= fine - 0.5)
            x, y = (
                (min(max(x, 0.0), last), min(max(y, 0.0), last)) if x + y == x + y else (0.0, 0.0)
            )
            left, top = int(x), int(y)
            x, y, at = x - left, y - top, start + top * fine + left
            upper = picture[at] * (1 - x) + picture[at + 1] * x
            lower = picture[at + fine] * (1 - x) + picture[at + fine + 1] * x
            room.grey[row * side + column] = upper + (lower - upper) * y
            room.inside[row * side + column] = inside
            found += inside
    return found / (side * side)


@step
def _edges(grey: Singles, side: int, into: Singles) -> None:
    """Each cell's gradient, with strong ones cut to one length so that no single edge rules."""
    total = 0.0
    for at in range(side * side):
        into[0, at] = into[1, at] = 0
    for row in range(1, side - 1):
        for at in range(row * side + 1, (row + 1) * side - 1):
            into[0, at] = grey[at + 1] - grey[at - 1]
            into[1, at] = grey[at + side] - grey[at - side]
            total += abs(into[0, at]) + abs(into[1, at])
    faint = np.float32((_FAINT * total / (side * side) + 1) ** 2)
    across, down = into[0], into[1]
    for at in range(side * side):
        scale = np.float32(1) / np.sqrt(across[at] * across[at] + down[at] * down[at] + faint)
        across[at] *= scale
        down[at] *= scale


@step
def _own_edges(picture: Bytes, side: int, room: Room) -> None:
    start = _start(side)
    for at in range(side * side):
        room.grey[at] = picture[start + at]
    _edges(room.grey, side, room.own)


@step
def _cosine(picture: Bytes, side: int, room: Room) -> float:
    """The cosine of the two fields of edges, where the pictures overlap."""
    if _sample(picture, side, room) < _LEAST_OVERLAP:
        return 0.0
    _edges(room.grey, side, room.other)
    own, other, both, first, second = room.own, room.other, 0.0, 1e-9, 1e-9
    for at in range(side * side):
        if room.inside[at]:
            both += own[0, at] * other[0, at] + own[1, at] * other[1, at]
            first += own[0, at] * own[0, at] + own[1, at] * own[1, at]
            second += other[0, at] * other[0, at] + other[1, at] * other[1, at]
    return both / np.sqrt(first * second)


@step
def _improve(side: int, room: Room) -> None:
    """One Gauss-Newton step on the pose, from the edges that `_cosine` left (Lucas and Kanade)."""
    own, other, system, pose = room.own, room.other, room.system, room.pose
    for i in range(6):
        for j in range(7):
            system[i, j] = 1.0 if i == j else 0.0
    for row in range(2, side - 2):
        v = (2 * row + 1) / side - 1
        xx = xxu = xxuu = xy = xyu = xyuu = yy = yyu = yyuu = ex = exu = ey = eyu = 0.0
        for column in range(2, side - 2):
            u, at = (2 * column + 1) / side - 1, row * side + column
            if not room.inside[at]:
                continue
            a = b = c = d = e = 0.0
            for k in range(2):
                x = own[k, at + 1] - own[k, at - 1] + other[k, at + 1] - other[k, at - 1]
                y = (
                    own[k, at + side]
                    - own[k, at - side]
                    + other[k, at + side]
                    - other[k, at - side]
                )
                gap = own[k, at] - other[k, at]
                a, b, c, d, e = a + x * x, b + x * y, c + y * y, d + x * gap, e + y * gap
            xx, xxu, xxuu = xx + a, xxu + a * u, xxuu + a * u * u
            xy, xyu, xyuu = xy + b, xyu + b * u, xyuu + b * u * u
            yy, yyu, yyuu = yy + c, yyu + c * u, yyuu + c * u * u
            ex, exu, ey, eyu = ex + d, exu + d * u, ey + e, eyu + e * u
        _add(system, 0, 0, xx, xxu, xxuu, v)
        _add(system, 0, 3, xy, xyu, xyuu, v)
        _add(system, 3, 0, xy, xyu, xyuu, v)
        _add(system, 3, 3, yy, yyu, yyuu, v)
        for i, term in enumerate((exu, ex * v, ex, eyu, ey * v, ey)):
            system[i, 6] += term
    for i in range(6):
        for k in range(6):
            share = system[k, i] / system[i, i] if k != i else 0.0
            for j in range(7):
                system[k, j] -= share * system[i, j]
    for i in range(6):
        system[i, 6] *= 8 / side / system[i, i]  # The slopes were sums of two, over two cells.
    for i in (0, 3):
        across, down = pose[i], pose[i + 1]
        for j in range(3):
            pose[i + j] += across * system[j, 6] + down * system[3 + j, 6]


@step
def _add(system: Floats, i: int, j: int, plain: float, u: float, uu: float, v: float) -> None:
    """Add one row of cells to a block of the normal equations."""
    terms = (uu, u * v, u, u * v, plain * v * v, plain * v, u, plain * v, plain)
    for k in range(9):
        system[i + k // 3, j + k % 3] += terms[k]


@step
def _region(room: Room, side: int, top: int, left: int, size: int) -> float:
    """The cosine in a square of the edges that `_cosine` left.

    It is the lower of those of standing and of lying edges: any two texts share the lying ones.
    """
    own, other, lower = room.own, room.other, 1.0
    for k in range(2):
        both = first = second = _BLANK
        for row in range(top, top + size):
            for at in range(row * side + left, row * side + left + size):
                # A photo may reach past the other, but a drawing that does has more to say.
                if room.inside[at] or side == SIDE:
                    both += own[k, at] * other[k, at]
                    first += own[k, at] * own[k, at]
                    second += other[k, at] * other[k, at]
        lower = min(lower, both / np.sqrt(first * second))
    return lower


@step
def _worst_tile(part: Bytes, room: Room) -> float:
    """The lowest cosine in any small region at full size. A change of tone counts against it."""
    worst = 1.0
    for top in range(_RIM, SIDE - _RIM - _TILE + 1, _TILE // 2):
        for left in range(_RIM, SIDE - _RIM - _TILE + 1, _TILE // 2):
            tone = 0.0
            for row in range(top, top + _TILE):
                for at in range(row * SIDE + left, row * SIDE + left + _TILE):
                    tone += room.grey[at] - part[at]
            same_tone = 1 - abs(tone) / _TILE**2 / _TONES
            worst = min(worst, same_tone, _region(room, SIDE, top, left, _TILE))
    return worst


@step
def likeness(part: Bytes, whole: Bytes, flat: float, room: Room) -> float:
    """Refine `room.pose`, which lays `part` roughly on `whole`, and give the cosine there.

    Charts and pages of text share their layout with many others, so pictures that are largely
    `flat` score what their least alike region does.
    """
    drawn, cosine = flat >= DRAWN, 0.0
    for side in (SIDES[2], SIDES[1], SIDES[0]):
        if side == SIDE and not drawn:
            break
        _own_edges(part, side, room)
        cosine = _cosine(whole, side, room)
        for steps in range(6):
            if cosine < min(_LEAST_START + 0.15 * steps, _LEAST_ROUGH) or cosine > 0.9999:
                break
            _improve(side, room)
            before, cosine = cosine, _cosine(whole, side, room)
            if cosine < before + 0.01:
                break
        if cosine < _LEAST_ROUGH:
            return 0.0
    return _worst_tile(part, room) if drawn else _region(room, SIDES[1], 0, 0, SIDES[1])
