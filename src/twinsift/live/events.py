"""What changed in an index, as a numbered log that keeps only its recent end."""

from __future__ import annotations

import json
from typing import Any

import numpy as np
import polars as pl

from twinsift.errors import InputError
from twinsift.live.rows import only
from twinsift.live.scene import ABSORBED, MERGED, Scene
from twinsift.live.store import Store

_TYPES = pl.Series("type", ["kept", "absorbed", "promoted", "expired", "removed", "merged"])
_FEWEST_KEPT, _KEPT_FOR_AN_ITEM = 1000, 4
_EVENTS_A_ROW = 2000


class CursorError(InputError):
    """The events after a cursor are no longer kept."""

    def __init__(self, cursor: int, oldest: int) -> None:
        super().__init__(
            f"The events after {cursor} are no longer kept; the oldest is {oldest}. Read the "
            "table, and go on from the index's cursor."
        )
        self.oldest = oldest


def of(scene: Scene) -> pl.DataFrame:
    """In the order that they happened. Ids are strings, with `is_int` and `of_int` beside them."""
    told = np.concatenate([np.empty((5, 0), np.int64), *scene.events], axis=1)
    # A row that came too late was never in the index, and nobody should act on it.
    told = told[:, ~np.isin(told[2], scene.late) | (told[1] == MERGED)]
    _, kind, row, group, other = told[:, np.lexsort((told[2], told[1] == ABSORBED, told[0]))]
    merged, ids, flags = kind == MERGED, scene.rows["id"], scene.rows["is_int"]
    absorbed, owner = kind == ABSORBED, np.where(kind == ABSORBED, other, 0)
    columns = {"type": _TYPES[kind], "id": only(ids[row], ~merged), "is_int": flags[row]}
    columns["group"] = pl.Series(np.where(merged, other, group))
    columns |= {"duplicate_of": only(ids[owner], absorbed), "of_int": only(flags[owner], absorbed)}
    return pl.DataFrame(columns | {"into": only(pl.Series(scene.grp[row]), merged)})


def of_merged_stories(merges: dict[int, int]) -> pl.DataFrame:
    return pl.DataFrame({"type": _TYPES[MERGED], "story": [*merges], "into": [*merges.values()]})


def record(store: Store, events: pl.DataFrame, cursor: int, live: int) -> int:
    """Append these, and give the new cursor. The log keeps a few events for each live item."""
    if len(events):
        kept = max(_FEWEST_KEPT, _KEPT_FOR_AN_ITEM * live)
        store.run("DELETE FROM events WHERE last <= ?", cursor - kept)
    for part in events.iter_slices(_EVENTS_A_ROW):
        columns = {c.name: c.to_list() for c in part if c.null_count() < len(part)}
        cursor += len(part)
        store.run(
            "INSERT INTO events VALUES (?, ?)", cursor, json.dumps(columns, separators=(",", ":"))
        )
    return cursor


def read(store: Store, after: int | None, limit: int) -> list[dict[str, Any]]:
    """Up to so many events past a cursor, or from the oldest that is kept."""
    found: list[dict[str, Any]] = []
    (latest,) = store.run("SELECT ifnull(max(last), 0) FROM events").fetchone()
    if after is not None and after > latest:
        raise InputError(f"The latest event is {latest}, so {after} is not this index's cursor.")
    for last, stored in store.run("SELECT * FROM events WHERE last > ? ORDER BY last", after or 0):
        columns = json.loads(stored)
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        first = last - len(rows) + 1
        if not found and after is not None and first > after + 1:
            raise CursorError(after, first)
        found += [_event(at, row) for at, row in enumerate(rows, first) if at > (after or 0)]
        if len(found) >= limit:
            break
    return found[:limit]


def _event(cursor: int, row: dict[str, Any]) -> dict[str, Any]:
    for name, flag in (("id", "is_int"), ("duplicate_of", "of_int")):
        if row.pop(flag, None) and row.get(name):
            row[name] = int(row[name])
    return {"cursor": cursor} | {name: value for name, value in row.items() if value is not None}
