"""What the page says of a site."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from twinsift.arrays import Ints
from twinsift.report.run import Run
from twinsift.site import handled, repeated

_MOST_REPEATS, _WIDTH = 1_000, 200


def with_handling(run: Run, rows: Ints, groupings: Sequence[pl.DataFrame]) -> list[pl.DataFrame]:
    """Each grouping with a column that says what, if anything, takes care of each duplicate."""
    found = []
    for dropped in groupings:
        owner, members = np.arange(len(run.items)), rows[dropped["item"].to_numpy()]
        owner[members] = rows[dropped["owner"].to_numpy()]
        found.append(dropped.with_columns(handled=handled(run.items, owner).gather(members)))
    return found


def audit(run: Run, rows: Ints) -> dict[str, Any]:
    """The status of these pages, and the titles and descriptions that the whole site repeats."""
    assert run.items.page is not None
    status = run.items.page.struct.field("status").gather(rows)
    found: dict[str, Any] = {"status": status.to_list()}
    places = {row: place for place, row in enumerate(rows.tolist())}
    for field in ("title", "description"):
        repeats = repeated(run.items, field)
        listed = [
            {
                "value": value[:_WIDTH],
                "count": len(sharing),
                "pages": [places[row] for row in sharing if row in places],
            }
            for value, sharing in repeats.select("value", "rows").head(_MOST_REPEATS).iter_rows()
        ]
        found[field] = {"count": len(repeats), "listed": listed}
    return found
