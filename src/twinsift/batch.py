"""The batch pipeline: read, match, group, result."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from twinsift.errors import SettingError
from twinsift.group.table import settle
from twinsift.io import Source
from twinsift.io.marks import marks_on, read_marks
from twinsift.items import Items
from twinsift.result import Result
from twinsift.result.summary import input_gaps, rule_gaps
from twinsift.scale.engine.workers import current_client
from twinsift.scale.inputs import Inputs
from twinsift.settings import Settings
from twinsift.text.boilerplate import without_boilerplate
from twinsift.work import Work


def dedupe(data: Any = None, **settings: Any) -> Result:
    """Find the duplicates in a list, a frame, files or a URL, and choose which of each group stays.

    >>> dedupe(["Red fox", "blue owl", "red fox!"]).kept
    ['Red fox', 'blue owl']

    The settings are the command's flags, with `_` for `-`:

    match: a rule, a list of rules, or rules with thresholds, as in `{"near": 0.7, "url": None}`.
        The rules are exact, near (the default), contained, title, url, letters,
        tfidf, semantic and image.
    require: whether "any" or "all" of the rules must match.
    conflicts: False also matches similar texts that state another figure, date or name.
    keep: "first", "last", "longest", "max:COLUMN", "min:COLUMN", "fewest" or "most".
    groups: "direct", or "connected" for whole chains of matches.
    against, cross_only: a reference set whose items count as kept.
    within, window: compare only rows with the same value in a column, or close in time ("6h").
    ignore, ignore_pattern, stem, min_words, shingle_size: how texts become words.
    corpus: a corpus store, for the weights of tfidf.
    model, vectors, cache, screen, image_model: where embeddings come from.
    decisions: pairs marked "not duplicates", as a report's file or as (a, b) ids.
    crawl, content, boilerplate: a site to read, its content area, and whether to disregard what
        a site or source repeats on many of its items.
    max_pages, max_megabytes, max_time, timeout, connections, allow_private: limits on fetching.
    id, text, title, url, image, time, source, html: column names.
    search: "approximate" finds candidates by MinHash or vector cells, and scores them exactly.
    memory, dask, scratch: a limit such as "2GB"; a Dask client or address; where to spill.
    threads, progress, config: the cores to use, bars on a terminal, a TOML file of settings.

    Every fault of the input or the settings raises `twinsift.Error`.
    """
    return read_and_run(data, Settings().update(settings))


def read_and_run(data: Any, settings: Settings, *, whole: bool = False) -> Result:
    """`dedupe`, for settings that are checked already. A report will need the `whole` in memory."""
    if settings.vectors is not None and "semantic" not in settings.match:
        raise SettingError("vectors are for the semantic rule. Pass --match semantic.")
    inputs = Inputs.of([data] if settings.against is None else [data, settings.against], settings)
    if settings.dask is None and inputs.is_partitioned:
        settings = replace(settings, dask=current_client())
    return _place(inputs, whole, settings)


def _place(inputs: Inputs, whole: bool, settings: Settings) -> Result:
    """Run in memory if that will do, and else in pieces."""
    # The estimate errs high, so without a limit it is worth trying what only works in memory.
    must_try = settings.memory is None and (whole or "tfidf" in settings.match)
    is_local = settings.dask is None and not inputs.is_partitioned
    if is_local and (must_try or inputs.fit(settings)):
        return _run(*inputs.loaded(settings), {}, settings)
    if whole:
        inputs.check_fit(settings)
    from twinsift.scale import pipeline
    from twinsift.scale.result import SpilledResult

    def again(changed: Settings) -> Result:
        inputs.check_unchanged(settings)
        return _place(inputs, False, changed)

    def in_memory() -> Result:
        inputs.check_unchanged(settings)
        inputs.check_fit(settings)
        return _run(*inputs.loaded(settings), {}, settings)

    return SpilledResult(*pipeline.run(inputs.sides, settings), settings, again, in_memory)


def _run(
    source: Source, reference: Source | None, memo: dict[Any, Any], settings: Settings
) -> Result:
    items, ids, gaps = gather(source, reference, memo, settings)
    table, owner, original, matcher = settle(items, settings, ids)
    gaps += rule_gaps(matcher, original)
    again = partial(_run, source, reference, memo)
    return Result(table, owner, gaps, items, settings, settings, source, reference, again)


def gather(
    source: Source, reference: Source | None, memo: dict[Any, Any], settings: Settings
) -> tuple[Items, pl.Series, list[str]]:
    """The items to compare, the input's own ids, and sentences on what was passed over."""
    given = replace(source.items(settings), memo=memo)
    items = given if reference is None else given.after(reference.items(settings))
    tables = (table for each in (source, reference) if each is not None for table in each.tables)
    gaps = [remark for table in tables for remark in table.remarks]
    shortened = unknown = 0
    if settings.boilerplate:
        items, shortened = without_boilerplate(items, Work(settings.threads))
    if settings.decisions is not None:
        decisions = read_marks(settings.decisions)
        marks, unknown = marks_on(items, decisions)
        items = replace(items, marks=marks, decisions=decisions)
    unread = (part for table in source.tables for part in table.passed_over)
    return items, given.id, gaps + input_gaps(shortened, unknown, unread)
