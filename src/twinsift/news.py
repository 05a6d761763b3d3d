"""The stories pipeline: read, group duplicates, group the groups."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from twinsift.batch import gather
from twinsift.errors import SettingError
from twinsift.group.table import settle
from twinsift.io import Source, load
from twinsift.io.cells import as_label, as_text
from twinsift.io.dates import as_times
from twinsift.items import Items
from twinsift.result import Result
from twinsift.result.summary import counted, one_line, rule_gaps
from twinsift.scale.engine.workers import workers_for
from twinsift.settings import Settings, values
from twinsift.story import reports
from twinsift.story.atom import atom
from twinsift.story.catalogue import Catalogue
from twinsift.story.need import check_memory
from twinsift.story.tasks import Tasks
from twinsift.work import Work

if TYPE_CHECKING:
    from twinsift.report import Run

COPIES_WITHIN = timedelta(days=3)
_UNDATED = -(2**60)  # So far from any date that undated items are compared only with each other.
_LARGEST = 3


@dataclass(frozen=True, repr=False, eq=False)
class Stories(Result):
    """What `stories` found. Its table also has `story` and `story_size`."""

    _catalogue: Catalogue

    def __repr__(self) -> str:
        return f"<twinsift.Stories: {self._headline()}>"

    @cached_property
    def stories(self) -> pl.DataFrame:
        """A row for each story, the best first: its headline, time span, sources and key words."""
        return self._catalogue.described(self._catalogue.ranked)

    def feed(self, per_story: int = 5) -> pl.DataFrame:
        """Story by story, the earliest report and then the most distinct others."""
        return self._catalogue.feed(checked_count("per_story", per_story))

    def atom(self, per_story: int = 5) -> bytes:
        """The feed as an Atom document, with an entry for each story."""
        return atom(
            self._catalogue.entries(checked_count("per_story", per_story)), self.source.name
        )

    def summary(self) -> str:
        """How many stories there are and the largest, and then what `dedupe` would say."""
        sizes = self._catalogue.ranked.filter(pl.col("story_size") > 1)
        largest = sizes.sort("story_size", descending=True, maintain_order=True).head(_LARGEST)
        lines = [self._headline(), *["Largest stories:"] * bool(len(largest))]
        for size, headline in largest.select("story_size", "headline").iter_rows():
            lines.append(f"  {size:>7,}  {one_line(headline or '')}")
        copies = super().summary().splitlines()
        return "\n".join(lines + [line for line in copies if not line.startswith((" ", "Largest"))])

    def _for_report(self) -> Run:
        return replace(super()._for_report(), catalogue=self._catalogue)

    def _headline(self) -> str:
        count = len(self._catalogue.earliest)
        found = "1 story" if count == 1 else f"{count:,} stories"
        return f"Found {found} in {counted(len(self.table), 'item')}."


def checked_count(name: str, value: Any) -> int:
    """How many stories, or reports of each, a feed shows."""
    try:
        return values.as_count(10**9)(value)
    except ValueError as fault:
        raise SettingError(f"{name} {fault}.") from None


def stories(data: Any = None, **settings: Any) -> Stories:
    """Group the duplicates in some news, and then the groups that report one event.

    >>> news = stories(
    ...     ["Quake hits Port Alma, 12 dead", "Cup final sold out", "12 killed in Port Alma quake"],
    ...     model="none",
    ... )
    >>> news.table["story"].to_list()
    [1, 2, 1]

    It takes the input and the settings of `dedupe`, but no reference set, and also:

    breadth: from 0 for the narrowest stories to 1 for the broadest. The default is 0.5.
    model: "none" uses words alone, and fetches no model.
    within, window: keep stories inside a column's values; compare only items this close in time.
    method, height: "ward" is the classic recipe, cut at this height.
    corpus: a corpus store, to tell which words are common.
    dask: a Dask client or a scheduler's address, on whose workers the costly steps run.
    memory: refuse an input that plainly needs more than this. Nothing is spilled.
    """
    return read_and_run(data, Settings().update(settings))


def read_and_run(data: Any, settings: Settings) -> Stories:
    """`stories`, for settings that are checked already."""
    if settings.against is not None:
        raise SettingError("stories takes no reference set. Run dedupe --against first.")
    if type(data).__module__.startswith("dask.dataframe"):
        data = data.compute(scheduler=None if isinstance(settings.dask, str) else settings.dask)
    return _run(load(data, settings), {}, settings)


@contextmanager
def _tasks(settings: Settings) -> Iterator[Tasks]:
    work = Work(settings.threads, settings.progress)
    if settings.dask is None:
        yield Tasks(work)
        return
    with workers_for(settings) as workers:
        yield Tasks(work, workers.map, workers.slots)


def _times_for_copies(items: Items, time: pl.Series) -> pl.Series:
    """An undated item borrows the date of its first exact copy, so that the two are compared."""
    time = time.to_physical()
    texts = [pl.lit(each) for each in (items.title, items.text) if each is not None]
    if texts and 0 < time.null_count() < len(time):
        same = pl.struct(each.alias(str(at)) for at, each in enumerate(texts))
        time = time.fill_null(time.to_frame().select(pl.first().min().over(same)).to_series())
    return time.fill_null(_UNDATED)


def _run(source: Source, memo: dict[Any, Any], settings: Settings) -> Stories:
    if settings.height is not None and settings.method != "ward":
        raise SettingError("height cuts the tree of --method ward. Pass that, or --breadth.")
    view, dates = source.view(settings), settings.column("time")
    # Whatever the rules read, stories read the texts, and the user's vectors.
    wanted = {**settings.match, "near" if settings.vectors is None else "semantic": 1.0}
    items, _, gaps = gather(source, None, memo, replace(settings, match=wanted))
    check_memory(items, 0, settings)  # How many are no duplicates is not known yet.
    if items.time is None and view.column(dates) is not None:
        items = replace(items, time=view.read(dates, "--time {}", as_times))
    urls, sources = (view.column(settings.column(name)) for name in ("url", "source"))
    items = replace(items, source=None if sources is None else as_label(sources))

    window = None if items.time is None else min(settings.window or COPIES_WITHIN, COPIES_WITHIN)
    for_copies = replace(settings, window=window, ignore=settings.ignore | {"tags"})
    compared = items
    if items.time is not None and settings.window is None:
        compared = replace(items, time=_times_for_copies(items, items.time))
    with _tasks(settings) as tasks:
        outcome = settle(compared, for_copies)
        kept = np.flatnonzero(outcome.table["keep"].to_numpy())
        check_memory(items, len(kept), settings)
        found = reports.find(items, kept, replace(settings, ignore=for_copies.ignore), tasks=tasks)
    catalogue = Catalogue.of(items, None if urls is None else as_text(urls), outcome, found)
    table = outcome.table.hstack(catalogue.columns())
    gaps += rule_gaps(outcome.matcher, outcome.original)
    again = partial(_run, source, memo)
    given = table, outcome.owner, gaps, compared, for_copies, settings, source, None, again
    return Stories(*given, catalogue)
