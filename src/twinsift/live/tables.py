"""The rows of an index as the table that users see."""

from __future__ import annotations

import json
from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl

from twinsift.arrays import Floats
from twinsift.io.cells import column_of, typed
from twinsift.live.clock import NEVER
from twinsift.live.rows import filled, numbers, only
from twinsift.live.scene import Scene
from twinsift.live.store import LISTED, Store, listed
from twinsift.settings import Settings

_OWN: dict[str, Any] = {"id": pl.String, "note": pl.String}
_OWN |= dict.fromkeys(("seq", "is_int", "published", "arrived"), pl.Int64)
STANDING = _OWN | {"duplicate_of": pl.String, "of_int": pl.Int64, "grp": pl.Int64}
STANDING |= {"size": pl.Int64, "rule": pl.Int64, "similarity": pl.Float64}
"""How a row stands in its group. The `rule` of a kept row is the first that any member has."""


def standing(store: Store, where: str, *values: Any) -> pl.DataFrame:
    """Of stored rows, in the order of the stream. `where` calls them `own`."""
    columns = ", ".join(f"own.{name}" for name in _OWN)
    found = store.frame(
        STANDING,
        f"SELECT {columns}, kept.id, kept.is_int, own.grp, ifnull(own.owner, own.seq), own.rule,"
        " own.similarity FROM items own LEFT JOIN items kept ON kept.seq = own.owner"
        f" WHERE {where} ORDER BY own.seq",
        *values,
    )
    members = store.frame(
        dict.fromkeys(("size", "members", "first"), pl.Int64),
        f"SELECT owner, count(*), min(rule) FROM items WHERE owner IN {LISTED} GROUP BY owner",
        listed(found["size"].unique().to_numpy()),  # That column holds the kept row's `seq` so far.
    )
    rule = pl.when(pl.col("duplicate_of").is_null()).then("first").otherwise("rule")
    joined = found.join(members, "size", "left", maintain_order="left")
    return joined.with_columns(size=pl.col("members").fill_null(0) + 1, rule=rule).select(*STANDING)


def answers(scene: Scene) -> pl.DataFrame:
    """Of a change's new rows, each as it stood when it had arrived."""
    if not scene.is_new.any():
        return pl.DataFrame(schema=STANDING)
    columns = [np.concatenate(column) for column in zip(*scene.answers, strict=True)]
    new, owner, grp, size, rule, score = (column[np.argsort(columns[0])] for column in columns)
    own = filled(scene.rows.to_dict() | {"note": scene.note}, len(scene.rows), _OWN)[int(new[0]) :]
    return own.hstack(
        [
            only(scene.rows["id"][owner], owner != new).alias("duplicate_of"),
            only(scene.rows["is_int"][owner], owner != new).alias("of_int"),
            pl.Series("grp", grp),
            pl.Series("size", size),
            only(pl.Series("rule", rule), (rule >= 0) & (rule != NEVER)),
            pl.Series("similarity", score, nan_to_null=True),
        ]
    )


def table(rows: pl.DataFrame, settings: Settings, clock: int, now: int) -> pl.DataFrame:
    """From the columns of `STANDING`. Ages are by the stream's clock, or else by arrival."""
    keep, alone = rows["duplicate_of"].is_null(), rows["size"].to_numpy() == 1
    date, kept = numbers(rows["published"], NEVER), keep.to_numpy()
    age = np.where(date == NEVER, now - rows["arrived"].to_numpy(), clock - date.clip(max=clock))
    single, names = np.flatnonzero(alone), pl.Series("match", [*settings.match, None], pl.String)
    ids = given_ids(rows["id"], rows["is_int"])
    return pl.DataFrame(
        [
            ids,
            only(rows["grp"], ~alone).alias("group"),
            rows["size"].alias("group_size"),
            keep.alias("keep"),
            given_ids(rows["duplicate_of"], rows["of_int"], ids.dtype),
            rows["similarity"].clone().scatter(np.flatnonzero(kept), 1.0).scatter(single, None),
            names.gather(np.where(alone, -1, numbers(rows["rule"], -1))),
            only(rows["note"], alone),
            pl.Series("weight", weights(age, kept, settings)),
        ]
    )


def weights(age: Any, kept: Any, settings: Settings) -> Floats:
    """The exposure of items so many microseconds old."""
    fresh = 0.5 ** (np.maximum(age, 0) / (settings.half_life // timedelta(microseconds=1)))
    return ((1 + settings.freshness * fresh) * np.where(kept, 1, 1 - settings.penalty)).round(4)


def given_ids(names: pl.Series, is_int: pl.Series, usual: Any = pl.String) -> pl.Series:
    """Whole numbers if all were given so, as objects if only some were, and else strings."""
    count, whole_ones = len(names) - names.null_count(), int(is_int.sum())
    if not whole_ones:
        return names if count else names.cast(usual if usual != pl.Object else pl.String)
    whole = names.cast(pl.Int64, strict=False)
    if whole_ones == count and whole.null_count() == names.null_count():
        return whole
    values = [int(name) if flag else name for name, flag in zip(names, is_int, strict=True)]
    return column_of(values).alias(names.name)


def contents(rows: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """Stored rows as the items that were given, under the index's names for their columns."""
    columns = {
        "title": rows["title"].fill_null(rows["headline"]),
        **{name: rows[name] for name in ("text", "url", "source")},
        "image": rows["image"].set(rows["image"].str.starts_with("sha256:"), None),
        "time": rows["published"].cast(pl.Datetime("us", "UTC")),
    }
    found = {settings.column("id"): given_ids(rows["id"], rows["is_int"])}
    for role, column in columns.items():
        if column.null_count() < len(column):
            found[settings.column(role)] = column
    extras = [json.loads(line or "{}") for line in rows["extra"]]
    for name in dict.fromkeys(name for extra in extras for name in extra):
        found.setdefault(name, typed(column_of([extra.get(name) for extra in extras])))
    return pl.DataFrame(found)
