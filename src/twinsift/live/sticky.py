"""Representatives that stay: new rows, and the members of those that leave, join or found groups.

The outcome is that of taking one step at a time. Only rows that a chain of matches joins, a
*family*, can affect each other, so each family goes at its own pace and all go in the same round.
"""

from __future__ import annotations

import numpy as np

from twinsift.arrays import Flags, Ints, flattened
from twinsift.group import extend
from twinsift.group.connected import components
from twinsift.group.order import preference
from twinsift.kernels.graph import unite
from twinsift.live.clock import NEVER
from twinsift.live.scene import ABSORBED, KEPT, PROMOTED, Scene
from twinsift.match.matcher import Matcher

# What happens at one step, in order.
_MOMENTS = 4
_LEAVING, _UPDATE, _ORPHANS, _ARRIVAL = range(_MOMENTS)
_MANY = 200  # Fewer orphans are sooner compared than searched for copies.


def regroup(scene: Scene, matcher: Matcher, compared: Flags, loosened: Flags) -> None:
    """`compared` are the rows that may move or be joined. The `loosened` leave their groups."""
    matcher.prepare(np.flatnonzero(compared))
    scene.take_notes(matcher, np.flatnonzero(compared))
    order, owner = preference(matcher, scene.places), scene.owner
    if "image" in matcher.rules:
        members = np.flatnonzero(compared & compared[owner] & ~scene.kept)
        loosened[members] |= matcher.judge(owner[members], members).rule < 0
    leaves = np.where(scene.ends == NEVER, NEVER, scene.ends % NEVER * _MOMENTS)
    is_update = np.isin(scene.places, scene.successor)
    due = np.where(
        scene.is_new, scene.step * _MOMENTS + np.where(is_update, _UPDATE, _ARRIVAL), NEVER
    )
    due[loosened], former = _ORPHANS, owner.copy()
    owner[loosened] = scene.places[loosened]
    family = _families(scene, matcher, former, bool(((leaves < NEVER) | loosened).any()))
    marked, unanswered = np.isin(scene.places, matcher.marks.item), scene.is_new.copy()
    gone = np.zeros(len(owner), np.bool_)

    def first(moments: Ints, among: Flags) -> Ints:
        """For each row, the earliest of these moments in its family."""
        found = np.full(len(owner), NEVER)
        np.minimum.at(found, family[among], moments[among])
        return found[family]

    while True:
        # Another member's leaving changes nothing, unless a mark names it.
        cut = first(leaves, ~gone & (scene.kept | marked))
        orphaned = first(due, due % _MOMENTS == _ORPHANS)
        ready = (due < cut) & (due <= orphaned)
        ready &= (due == first(due, due < NEVER)) | (orphaned == NEVER)
        if ready.any():
            kept = np.flatnonzero(scene.kept & (due == NEVER) & ~gone & compared)
            _settle(
                scene,
                matcher,
                kept[np.isin(family[kept], family[ready])],
                order[ready[order]],
                due,
                former,
            )
            due[ready] = NEVER
        settled = unanswered & (due == NEVER) & (first(due, due % _MOMENTS == _ORPHANS) == NEVER)
        if settled.any():
            scene.answer(np.flatnonzero(settled))
            unanswered &= ~settled
        leaving = ~gone & (leaves <= cut) & (leaves < first(due, due < NEVER)) & (leaves < NEVER)
        if not (ready.any() or leaving.any()):
            return
        scene.tell_leaving(np.flatnonzero(leaving), leaves[leaving])
        gone |= leaving
        orphans = ~gone & leaving[owner]
        due[orphans], former[orphans] = leaves[owner[orphans]] + _ORPHANS, owner[orphans]
        owner[orphans | leaving] = scene.places[orphans | leaving]
        scene.rule[orphans | leaving] = -1


def _families(scene: Scene, matcher: Matcher, owner: Ints, any_leave: bool) -> Ints:
    if not any_leave:
        return np.zeros_like(owner)
    parent = components(matcher.search(scene.places))
    unite(scene.places, owner, parent)
    updated = np.flatnonzero(scene.successor >= 0)
    unite(updated, scene.successor[updated], parent)
    return flattened(parent)


def _models(scene: Scene, matcher: Matcher, kept: Ints, order: Ints) -> Ints:
    """For each row in `order`, the one whose verdict it gets: of a run of copies, the second.

    A text that is repeated all through a window loses its kept item at every step.
    """
    dates = scene.rows["published"].gather(np.r_[kept, order]).drop_nulls().to_numpy()
    apart = matcher.settings.window and len(dates) and np.ptp(dates) > matcher.window
    if apart or matcher.settings.keep_rule in ("most", "fewest"):
        return order
    original, at = matcher.originals()[order], np.arange(len(order))
    first, second = np.full((2, len(scene.places)), len(order))
    np.minimum.at(first, original, at)
    later = at > first[original]
    np.minimum.at(second, original[later], at[later])
    runs = np.flatnonzero(second < len(order))
    verdict = matcher.judge(order[first[runs]], order[second[runs]])
    second[runs[verdict.rule < 0]] = len(order)  # Even copies may not match, if they are blank.
    return order[np.minimum(at, second[original])]


def _settle(
    scene: Scene, matcher: Matcher, kept: Ints, order: Ints, due: Ints, former: Ints
) -> None:
    owner = scene.owner
    many = len(order) > _MANY and due[order[0]] % _MOMENTS == _ORPHANS
    models = _models(scene, matcher, kept, order) if many else order
    placed, rows = order[models == order], np.sort(order)
    extend(matcher, kept, placed, np.ones_like(owner), owner)
    scene.judge(matcher, np.sort(placed))
    for verdict in (owner, scene.rule, scene.score):
        verdict[order] = verdict[models]
    is_orphan, before = due[rows] % _MOMENTS == _ORPHANS, scene.grp[rows]
    if len(orphans := rows[is_orphan]):
        # A group's id passes to the next to be kept of it, or to the update of the one that was.
        nameless = np.zeros(len(owner), np.bool_)
        nameless[orphans] = scene.kept[orphans]
        heirs = scene.successor[former[orphans]]
        heirs = np.intersect1d(heirs, kept)
        nameless[heirs] = True
        held = set(scene.grp[kept].tolist())
        nameless = scene.name_groups(orphans, nameless, held, due[orphans])
        scene.grp[nameless] = scene.seq[nameless]
        scene.grp[:] = scene.grp[owner]
        for heir in heirs:
            scene.retell(int(scene.seq[heir]), int(scene.grp[heir]))
    scene.grp[rows] = scene.grp[owner[rows]]
    kind = np.where(owner[rows] != rows, ABSORBED, np.where(is_orphan, PROMOTED, KEPT))
    told = ~is_orphan | (kind == PROMOTED) | (scene.grp[rows] != before)
    scene.tell(kind[told], rows[told], due[rows[told]])
