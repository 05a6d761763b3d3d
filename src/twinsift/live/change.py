"""One change to an index: gather the rows that it touches, regroup them, and write them."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl

from twinsift.arrays import Flags, Ints
from twinsift.live import events, replaced, sticky
from twinsift.live.clock import DAY, NEVER, Clock, expiry
from twinsift.live.lookup import Lookup
from twinsift.live.rows import NONE, SCHEMA, filled
from twinsift.live.scene import Scene, matcher_of
from twinsift.live.store import LISTED, Store, listed
from twinsift.settings import Settings

TOO_LATE = "older than the window"


@dataclass
class State:
    """The counters of an index. They are written with every change."""

    next_seq: int = 1
    next_id: int = 0
    live: int = 0
    cursor: int = 0
    clock: Clock = field(default_factory=Clock)

    @staticmethod
    def of(store: Store) -> State:
        stored = store.get("state") or {"clock": {}}
        return State(**stored | {"clock": Clock(**stored["clock"])})

    def spare_seq(self) -> int:
        self.next_seq += 1
        return self.next_seq - 1


class Change:
    """Reads the store and decides. Nothing changes until `write`."""

    def __init__(self, store: Store, lookup: Lookup, state: State, now: int) -> None:
        self._store, self._lookup, self._state, self._now = store, lookup, state, now
        self._settings: Settings = lookup.settings
        self._window = (self._settings.window or timedelta(0)) // timedelta(microseconds=1)
        self._stage, self._read = NONE, list[tuple[Ints, list[Any]]]()

    def decide(self, new: pl.DataFrame, leaving: pl.DataFrame, loosened: pl.DataFrame) -> Scene:
        """`leaving` are the stored rows that are removed, or that `new` ones update."""
        state, count = self._state, len(new)
        times = state.clock.advance(new["published"].to_list(), self._window or DAY, self._now)
        seq, state.next_seq = np.arange(count) + state.next_seq, state.next_seq + count
        self._pictures = new["picture"]
        self._lookup.describe(new)
        new = _arriving(new, seq, times, self._now)
        times = times if count else np.array([state.clock.time])
        self._bring(leaving, loosened, self._expiring(times))
        ending = pl.concat([self._stage, new])
        steps, successors = self._ends(ending, times, leaving["seq"].to_numpy(), seq)
        ends = dict(zip(ending["seq"].filter(steps < NEVER), steps[steps < NEVER], strict=True))
        is_sticky = self._settings.representatives == "sticky"
        compared = (self._cast_sticky if is_sticky else self._cast_components)(new, loosened, ends)

        ids = pl.concat([self._stage["id"], new["id"]])
        marks = (
            self._store.run(f"SELECT * FROM marks WHERE a IN {LISTED}", listed(ids)).fetchall()
            if self._any_marks()
            else []
        )
        if marks and is_sticky:
            self._bring(self._store.among("id", [partner for _, partner in marks]))
        self._bring(self._fetch(self._stage["owner"].drop_nulls().to_numpy()))
        stored = self._stage.sort("seq")
        members = f"SELECT owner, count(*), ifnull(min(rule), 0) FROM items WHERE owner IN {LISTED}"
        counts = self._store.run(f"{members} GROUP BY owner", listed(stored["seq"].to_numpy()))
        rows = pl.concat([stored, new], rechunk=True)
        scene = Scene(rows, self._lookup.items(rows), marks, counts.fetchall(), count)
        scene.ends[scene.place_of(np.array([*ends], np.int64))] = [*ends.values()]
        replaced_rows, later = (scene.place_of(side) for side in successors)
        scene.successor[replaced_rows] = later
        scene.removed[replaced_rows] = scene.ends[replaced_rows] == scene.step[later]
        scene.removed |= np.isin(scene.seq, leaving["seq"].to_numpy()) & (scene.successor < 0)
        if is_sticky:
            matcher = matcher_of(scene.items, rows, self._settings)
            moved = np.isin(scene.seq, loosened["seq"].to_numpy())
            sticky.regroup(scene, matcher, np.isin(scene.seq, compared), moved)
        else:
            replaced.regroup(scene, self._settings, state.spare_seq)
        if self._window:
            late = new["published"].fill_null(NEVER).to_numpy() < times[:count] - self._window
            scene.note.scatter(np.flatnonzero(late) + len(stored), TOO_LATE)
        return scene

    def _any_marks(self) -> bool:
        return self._store.run("SELECT 1 FROM marks").fetchone() is not None

    def _bring(self, *found: pl.DataFrame) -> None:
        if some := [rows for rows in found if len(rows)]:
            self._stage = pl.concat([self._stage, *some]).unique("seq", maintain_order=True)

    def _fetch(self, seq: Ints) -> pl.DataFrame:
        """Those of these rows that are stored and not yet at hand."""
        wanted = np.setdiff1d(seq, self._stage["seq"].to_numpy())
        return self._store.among("seq", wanted) if len(wanted) else NONE

    def _expiring(self, times: Ints) -> pl.DataFrame:
        """The rows that may be out of the window by the last step."""
        if not self._window:
            return NONE
        first, last, window = int(times[0]), int(times[-1]), self._window
        return self._store.rows(
            "seq IN (SELECT seq FROM items WHERE published < ?1"
            " UNION SELECT seq FROM items WHERE published > ?2 AND seen < ?1"
            " UNION SELECT seq FROM items WHERE published IS NULL AND arrived < ?3)",
            *(last - window, first + window, self._now - window),
        )

    def _ends(
        self, rows: pl.DataFrame, times: Ints, leaving: Ints, new: Ints
    ) -> tuple[Ints, tuple[Ints, Ints]]:
        """When each row leaves, and the `seq` of those that are updated and of their updates."""
        seq, ends = rows["seq"].to_numpy(), np.full(len(rows), NEVER)
        step = np.arange(len(rows)) - (len(rows) - len(new))
        if self._window:
            ends = np.maximum(expiry(rows, times, self._window, self._now), step + 1)
        if rows["id"].n_unique() == len(rows) and not len(leaving):
            return ends, (seq[:0], seq[:0])
        versions = pl.DataFrame({"id": rows["id"], "step": step})
        later = versions.select(pl.col("step").shift(-1, fill_value=-1).over("id"))[
            "step"
        ].to_numpy()
        updated = later >= 0
        ends[np.isin(seq, leaving) & ~updated] = 0
        ends[updated] = np.minimum(ends, later)[updated]
        return ends, (seq[updated], new[later[updated]])

    def _near(self, rows: pl.DataFrame) -> Ints:
        self._read.append((rows["seq"].to_numpy(), self._lookup.read(rows)))
        return self._lookup.near(self._read[-1][1])

    def _cast_sticky(self, new: pl.DataFrame, loosened: pl.DataFrame, ends: dict[int, int]) -> Ints:
        """Bring the members that may lose their owner, and the kept rows that may be joined."""
        movers = new
        if ends or len(loosened):
            members = self._store.among("owner", [*ends])
            self._bring(members)
            outlives = [
                ends.get(a, NEVER) > ends[b] for a, b in members.select("seq", "owner").rows()
            ]
            movers = pl.concat(
                [members.filter(pl.Series(outlives, dtype=pl.Boolean)), loosened, new]
            )
        near = self._near(movers.unique("seq", maintain_order=True) if len(loosened) else movers)
        if "image" in self._settings.match and len(members := self._store.among("owner", near)):
            # With the new rows, the picture that they share may turn out to be a logo.
            self._bring(members)
            near = np.r_[near, members["seq"].to_numpy(), self._near(members)]
        self._bring(self._fetch(near))
        return np.r_[near, movers["seq"].to_numpy()]

    def _cast_components(
        self, new: pl.DataFrame, loosened: pl.DataFrame, ends: dict[int, int]
    ) -> Ints:
        """Bring every row that a chain of possible matches joins to a changed one."""
        frontier = pl.concat([self._stage, new])
        while len(frontier):
            # Under weights that have since changed, a member may no longer be near its owner.
            members = self._store.run(
                f"SELECT seq FROM items WHERE owner IN {LISTED}", listed(frontier["seq"].to_numpy())
            )
            bound = [*(seq for (seq,) in members), *frontier["owner"].drop_nulls()]
            frontier = self._fetch(np.r_[self._near(frontier), np.array(bound, np.int64)])
            self._bring(frontier)
        return self._stage["seq"].to_numpy()

    def write(self, scene: Scene) -> None:
        """Store the outcome, and make the rows findable that later ones may join."""
        store, state = self._store, self._state
        stays, (owner, grp, rule) = scene.ends == NEVER, scene.before
        gone, added = ~stays & ~scene.is_new, stays & scene.is_new
        rows = scene.rows.with_columns(
            owner=pl.Series(scene.seq[scene.owner]).set(pl.Series(scene.kept), None),
            grp=pl.Series(scene.grp),
            rule=pl.Series(scene.rule).replace(-1, None),
            similarity=pl.Series(scene.score, nan_to_null=True),
            note=scene.note,
        )
        if gone.any():
            store.run(f"DELETE FROM items WHERE seq IN {LISTED}", listed(scene.seq[gone]))
        moved = (scene.owner != owner) | (scene.grp != grp) | (scene.rule != rule)
        moved |= rows["note"].ne_missing(scene.rows["note"]).to_numpy()
        if (moved := moved & stays & ~scene.is_new).any():
            verdicts = rows.select("owner", "grp", "rule", "similarity", "note", "seq").filter(
                moved
            )
            query = "UPDATE items SET (owner, grp, rule, similarity, note) = (?, ?, ?, ?, ?)"
            store.run_each(f"{query} WHERE seq = ?", verdicts.rows())
        new = rows.slice(len(rows) - len(self._pictures)).with_columns(self._pictures)
        store.insert(new.filter(added[scene.is_new]))
        self._write_merges(scene, stays)
        state.live += int(added.sum()) - int(gone.sum())
        state.cursor = events.record(store, events.of(scene), state.cursor, state.live)
        store.put("state", asdict(state))
        self._list(scene, added, stays & (owner != scene.places))

    def _write_merges(self, scene: Scene, stays: Flags) -> None:
        store = self._store
        merges = [(old, int(scene.grp[heir])) for old, heir in scene.merged.items()]
        for old, new in merges:
            store.run("UPDATE merged_groups SET new = ? WHERE new = ?", new, old)
            store.run("INSERT OR REPLACE INTO merged_groups VALUES (?, ?)", old, new)
        if not stays.all():
            dead = np.setdiff1d(scene.grp[~stays], scene.grp[stays])
            store.run(f"DELETE FROM merged_groups WHERE new IN {LISTED}", listed(dead))

    def _list(self, scene: Scene, added: Flags, were_members: Flags) -> None:
        is_sticky = self._settings.representatives == "sticky"
        wanted = (added | were_members) & scene.kept if is_sticky else added
        for seq, read in self._read:
            self._lookup.add(read, wanted[scene.place_of(seq)], seq)


def _arriving(new: pl.DataFrame, seq: Ints, times: Ints, now: int) -> pl.DataFrame:
    given = {"seq": seq, "grp": seq, "seen": times, "arrived": np.full(len(seq), now)}
    columns = {name: pl.Series(values) for name, values in given.items()}
    columns["seen"] = columns["seen"].clone().scatter(np.flatnonzero(times == -NEVER), None)
    return filled(new.to_dict() | columns, len(new), SCHEMA)
