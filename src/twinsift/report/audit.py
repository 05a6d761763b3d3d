"""What the page says of a site."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from twinsift.arrays import Ints
from twinsift.io.cells import as_text
from twinsift.report.run import Run
from twinsift.site import handled, repeated

_MOST_REPEATS, _MOST_PAGES, _WIDTH = 200, 10, 300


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
    pages = run.items.page.struct.unnest()
    names = pages["url"].fill_null(as_text(run.items.id)).str.slice(0, _WIDTH)
    found: dict[str, Any] = {"status": pages["status"].gather(rows).to_list()}
    for field in ("title", "description"):
        repeats = repeated(run.items, field)
        listed = [
            {
                "value": value[:_WIDTH],
                "count": len(sharing),
                "pages": names.gather(sharing[:_MOST_PAGES]).to_list(),
            }
            for value, sharing in repeats.select("value", "rows").head(_MOST_REPEATS).iter_rows()
        ]
        found[field] = {"count": len(repeats), "listed": listed}
    return found
