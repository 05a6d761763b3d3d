"""What the page says of a site."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from twinsift.arrays import Ints
from twinsift.items import NO_CONTENT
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


def _is_version(pages: pl.DataFrame) -> pl.Series:
    """Whether each page is for a language or region, and no mere copy of one with its links."""
    links = pl.col("hreflang")
    named = pl.col("url").is_in(links.explode().drop_nulls().implode()).fill_null(False)
    own = pl.col("named") | ~pl.col("named").any().over(links.list.join(" "))
    return pages.with_columns(named=named).select((links.list.len() > 0) & own).to_series()


def audit(run: Run, rows: Ints) -> dict[str, Any]:
    """The status of these pages, and the titles and descriptions that the whole site repeats."""
    assert run.items.page is not None
    pages = run.items.page.struct.unnest()
    # Any other note says that no page came: it was blocked, broken, or a file of another kind.
    notes = pages["note"].slice(run.items.references)
    # The `url` rule can group even those.
    unfetched = ~notes.is_in([NO_CONTENT, "redirects"]) & run.table["group"].is_null()
    found: dict[str, Any] = {
        "status": pages["status"].gather(rows).to_list(),
        "version": _is_version(pages).gather(rows).to_list(),
        "unfetched": int(unfetched.sum()),
    }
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
