"""Writes a scene that has been regrouped to the store."""

from __future__ import annotations

from dataclasses import asdict

import numpy as np
import polars as pl

from twinsift.arrays import Flags
from twinsift.live import events
from twinsift.live.clock import NEVER
from twinsift.live.rows import only
from twinsift.live.scene import Scene
from twinsift.live.state import State
from twinsift.live.store import LISTED, Store, listed

_VERDICT = ("owner", "grp", "rule", "similarity", "note")


def write(store: Store, scene: Scene, state: State, pictures: pl.Series) -> None:
    """`pictures` are those of the new rows, which a scene does not carry."""
    stays = scene.ends == NEVER
    gone, added = ~stays & ~scene.is_new, stays & scene.is_new
    rows = scene.rows.with_columns(
        owner=only(pl.Series(scene.seq[scene.owner]), ~scene.kept),
        grp=pl.Series(scene.grp),
        rule=only(pl.Series(scene.rule), scene.rule >= 0),
        similarity=pl.Series(scene.score, nan_to_null=True),
        note=scene.note,
    )
    if gone.any():
        store.run(f"DELETE FROM items WHERE seq IN {LISTED}", listed(scene.seq[gone]))
    _write_verdicts(store, scene, rows, stays & ~scene.is_new)
    new = rows.slice(len(rows) - len(pictures)).with_columns(pictures)
    for alike in (
        scene.kept,
        ~scene.kept,
    ):  # Apart, neither has many nulls, which are slow to bind.
        store.insert(new, (added & alike)[scene.is_new])
    _write_merges(store, scene, stays)
    state.live += int(added.sum()) - int(gone.sum())
    state.cursor = events.record(store, events.of(scene), state.cursor, state.live)
    store.put("state", asdict(state))


def _write_verdicts(store: Store, scene: Scene, rows: pl.DataFrame, stored: Flags) -> None:
    owner, grp, rule = scene.before
    moved = (scene.owner != owner) | (scene.grp != grp) | (scene.rule != rule)
    moved |= rows["note"].ne_missing(scene.rows["note"]).to_numpy()
    if (moved := moved & stored).any():
        query = f"UPDATE items SET ({', '.join(_VERDICT)}) = (?, ?, ?, ?, ?) WHERE seq = ?"
        store.run_each(query, rows.select(*_VERDICT, "seq").filter(moved).rows())


def _write_merges(store: Store, scene: Scene, stays: Flags) -> None:
    merges = [(old, int(scene.grp[heir])) for old, heir in scene.merged.items()]
    for old, new in merges:
        store.run("UPDATE merged_groups SET new = ? WHERE new = ?", new, old)
        store.run("INSERT OR REPLACE INTO merged_groups VALUES (?, ?)", old, new)
    if not stays.all():
        dead = np.setdiff1d(scene.grp[~stays], scene.grp[stays])
        store.run(f"DELETE FROM merged_groups WHERE new IN {LISTED}", listed(dead))
