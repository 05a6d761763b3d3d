"""The groups at each stop of the slider, as the keep rules make them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from twinsift.arrays import Ints
from twinsift.group.table import settle
from twinsift.report.links import Scored
from twinsift.report.run import Run
from twinsift.report.scale import Thresholds
from twinsift.report.scope import Scope


def groupings(
    run: Run, scope: Scope, pairs: Scored, stops: Sequence[Thresholds]
) -> list[pl.DataFrame]:
    """For each stop, the dropped items: `item`, `owner` (places in the scope), `match`, `score`.

    The run's own stop is read from its table. From there outwards, a family is grouped again only
    where one of its pairs crosses a threshold.
    """
    own, references = stops.index(run.settings.match), run.items.references
    owner = np.searchsorted(scope.rows, run.owner[scope.rows])
    found = {own: _dropped(np.arange(len(owner)), owner, run.table, scope.rows - references)}
    for at in (*range(own - 1, -1, -1), *range(own + 1, len(stops))):
        before = at + 1 if at < own else at - 1
        old, new = (list(stops[stop].values()) <= pairs.scores.T for stop in (before, at))
        crossing = scope.family[pairs.a[(old != new).any(axis=1)]]
        changed = np.isin(scope.family, crossing) | scope.crowded
        found[at] = found[before].filter(~changed[found[before]["item"].to_numpy()])
        if changed.any():
            again = _regrouped(run, scope, np.flatnonzero(changed), stops[at])
            found[at] = pl.concat([found[at], again]).sort("item")
    return [found[at] for at in range(len(stops))]


def _regrouped(run: Run, scope: Scope, places: Ints, match: Thresholds) -> pl.DataFrame:
    # Any page of a site may say which is the original, so all come along, though uncompared.
    rows = scope.rows[places] if run.items.page is None else np.arange(len(run.items))
    at = np.searchsorted(rows, scope.rows[places])
    # Families are no wider than the run's own `within`, and spare the search all other pairs.
    within = pl.Series(dtype=pl.Int64).clear(len(rows)).scatter(at, scope.family[places])
    items = replace(run.items.take(rows), id=pl.Series("id", rows), within=within)
    table, owner, _, _ = settle(items, replace(run.settings, match=match))
    owner = np.searchsorted(scope.rows, rows[owner[at]])
    return _dropped(places, owner, table, at - items.references)


def _dropped(places: Ints, owner: Ints, table: pl.DataFrame, rows: Ints) -> pl.DataFrame:
    """`rows` are those of the items at these places, in the table."""
    dropped = places != owner
    verdicts = table.select("match", score="similarity")[rows[dropped]]
    return pl.DataFrame({"item": places[dropped], "owner": owner[dropped]}).hstack(verdicts)
