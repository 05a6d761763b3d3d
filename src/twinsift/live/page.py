"""The HTML report of the live items, as the index has grouped them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import polars as pl

from twinsift.io import load
from twinsift.io.marks import marks_on, read_marks
from twinsift.live.engine import Engine
from twinsift.live.rows import items_of, picture_cells
from twinsift.live.story_views import Snapshot
from twinsift.live.tables import standing
from twinsift.report import Layout, Run
from twinsift.report.content import page_data
from twinsift.report.stories import listing
from twinsift.report.variables import variables
from twinsift.result.summary import excerpt, summarise
from twinsift.settings import Settings

_LEARNT = {"image", "tfidf"}  # The rules whose descriptors or weights are in the lookup alone.


@dataclass(frozen=True)
class Page:
    """All that the report needs of the store."""

    rows: pl.DataFrame
    table: pl.DataFrame
    marks: list[tuple[str, str]]
    memo: dict[Any, Any]
    settings: Settings

    @staticmethod
    def of(engine: Engine) -> Page:
        store, settings = engine.store, engine.settings
        with engine.writing(locked=False) as state:
            rows = store.rows("true ORDER BY seq", pictures="image" in settings.match)
            memo = engine.lookup().items(rows.clear()).memo if _LEARNT & {*settings.match} else {}
            marks = store.run("SELECT * FROM marks WHERE a < b").fetchall()
            return Page(rows, engine.shown(standing(store, "true"), state), marks, memo, settings)

    def html(self) -> str:
        rows, table = self.rows, self.table.drop("weight")
        snapshot = Snapshot(
            rows.with_columns(story=table.get_column("story", default=0)), self.settings
        )
        # The rows have the usual names by now, and all of them are inside the window.
        usual: dict[str, Any] = dict.fromkeys(("title", "text", "url", "source", "time", "window"))
        settings = replace(self.settings, **usual, progress=False)
        items = replace(items_of(rows, settings, self.memo), id=table["id"], page=None)
        if "picture" in rows:
            items = replace(items, image=picture_cells(rows["image"], rows["picture"]))
        if self.marks:
            decisions = read_marks(self.marks)
            items = replace(items, marks=marks_on(items, decisions)[0], decisions=decisions)
        time = pl.col("published").cast(pl.Datetime("us", "UTC"))
        source = load(rows.select("text", "url", "source", time, title="headline"), Settings())
        summary = summarise([table], partial(excerpt, items), [])
        run = Run(items, settings, table, snapshot.owner, source, None, summary)
        stories = None
        if settings.stories:
            run = replace(run, catalogue=snapshot.catalogue)
            stories = listing(snapshot.catalogue, table["keep"])
            named = map(snapshot.named, (stories.stories, stories.reports))
            stories = stories._replace(stories=next(named), reports=next(named))
        data = page_data(run, stories)
        return Layout(None).render(variables(run, data, stories), data)
