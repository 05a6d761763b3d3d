"""Representatives that give way: the components that changed are grouped as a batch run would."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from twinsift.arrays import Flags
from twinsift.group import group
from twinsift.live.clock import NEVER
from twinsift.live.scene import ABSORBED, KEPT, PROMOTED, Scene, matcher_of
from twinsift.settings import Settings


def regroup(scene: Scene, settings: Settings, fresh: Callable[[], int]) -> None:
    """The scene is whole components. `fresh` gives group ids that nothing has had."""
    stays, was_kept = scene.ends == NEVER, scene.kept & ~scene.is_new
    before = scene.grp.copy()
    if (passing := scene.is_new & ~stays).any():  # These are answered as if nothing had expired.
        _group(scene, ~scene.removed | passing, settings)
        scene.grp[:] = before[scene.owner]
        scene.answer(np.flatnonzero(passing))
        _tell_new(scene, passing)
    scene.tell_leaving(np.flatnonzero(~stays), scene.is_new[~stays] + 1)
    scene.grp[:] = before
    _group(scene, stays, settings)
    kept, old = scene.kept & stays, np.flatnonzero(stays & ~scene.is_new)
    held = set(before[kept & was_kept].tolist())
    nameless = scene.name_groups(old, kept & ~was_kept, held, np.full(len(old), 3))
    for row in np.flatnonzero(nameless & ~scene.is_new):
        scene.grp[row] = fresh()
    scene.grp[:] = scene.grp[scene.owner]
    changed = old[(kept[old] != was_kept[old]) | (scene.grp[old] != before[old])]
    scene.tell(np.where(kept[changed], PROMOTED, ABSORBED), changed, np.full(len(changed), 3))
    scene.answer(np.flatnonzero(scene.is_new & stays))
    _tell_new(scene, scene.is_new & stays)


def _tell_new(scene: Scene, new: Flags) -> None:
    kinds = np.where(scene.kept[new], KEPT, ABSORBED)
    scene.tell(kinds, np.flatnonzero(new), 1 + (scene.ends[new] == NEVER))


def _group(scene: Scene, among: Flags, settings: Settings) -> None:
    scene.owner[:], scene.rule[:] = scene.places, -1
    if not len(places := np.flatnonzero(among)):
        return
    matcher = matcher_of(scene.items.take(places), scene.rows[places], settings)
    everyone = np.arange(len(places))
    matcher.prepare(everyone)
    scene.owner[places] = places[group(matcher, everyone)]
    scene.judge(matcher, places, places)
    scene.take_notes(matcher, places, places)
