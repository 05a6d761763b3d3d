"""The batch pipeline: read, match, group, result."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import polars as pl

from twinsift.errors import SettingError
from twinsift.group import group
from twinsift.io import Source, load
from twinsift.match.matcher import Matcher
from twinsift.result import Result
from twinsift.result.table import tabulate
from twinsift.settings import Settings
from twinsift.text.ignore import LINK


def dedupe(data: Any, **settings: Any) -> Result:
    """Find the duplicates in a list, a frame or files, and choose which item of each group stays.

    >>> dedupe(["Red fox", "blue owl", "red fox!"]).kept
    ['Red fox', 'blue owl']

    The settings are the command's flags, with `_` for `-`:

    match: a rule, a list of rules, or rules with thresholds, as in `{"near": 0.7, "url": None}`.
        The rules are exact, near (the default), contained, title, url and letters.
    require: whether "any" or "all" of the rules must match.
    conflicts: False also matches similar texts that state another figure, date or name.
    keep: "first", "last", "longest", "max:COLUMN", "min:COLUMN", "fewest" or "most".
    groups: "direct", or "connected" for whole chains of matches.
    against, cross_only: a reference set whose items count as kept.
    within, window: compare only rows with the same value in a column, or close in time ("6h").
    ignore, ignore_pattern, stem, min_words, shingle_size: how texts become words.
    id, text, title, url, time: column names.
    threads, progress, config: the cores to use, bars on a terminal, a TOML file of settings.

    Every fault of the input or the settings raises `twinsift.Error`.
    """
    return read_and_run(data, Settings().update(settings))


def read_and_run(data: Any, settings: Settings) -> Result:
    """`dedupe`, for settings that are checked already."""
    source = load(data, settings)
    against = settings.against
    reference = None if against is None else load(against, settings, reference=True)
    return _run(source, reference, settings)


def _run(source: Source, reference: Source | None, settings: Settings) -> Result:
    given = source.items(settings)
    items = given if reference is None else given.after(reference.items(settings))
    matcher = Matcher(items, settings)
    original = matcher.originals()
    matcher.prepare(np.flatnonzero(original == np.arange(len(items))))
    owner = group(matcher, original)
    table = tabulate(matcher, original, owner, given.id)
    return Result(table, items, settings, source, reference, partial(_run, source, reference))


def find_duplicate_texts(
    data: Any,
    document_col: str = "document",
    text_col: str = "text",
    method: str = "exact",
    threshold: float = 0.8,
    shingle_size: int = 5,
    min_words: int = 3,
    **unknown: Any,
) -> pl.DataFrame:
    """The R function of this name, from mintR, with the exact search in place of MinHash.

    Texts are compared in lower case, without links, digits and punctuation, and with no conflict
    check. `method` is "exact" or "near". Each text has a row with `document_col`, `group` (null
    for a unique text), `similarity` to the group's first text, `group_size` and `keep`.
    """
    if unknown:
        raise SettingError(f"find_duplicate_texts has no argument {next(iter(unknown))}.")
    if method not in ("exact", "near"):
        raise SettingError(f"method must be exact or near, not {method!r}.")
    columns = ["group", "similarity", "group_size", "keep"]
    if document_col in columns:
        raise SettingError(f"document_col cannot be {document_col}, a column of the result.")
    result = dedupe(
        data,
        id=document_col,
        text=text_col,
        title=text_col,
        match={method: threshold},
        shingle_size=shingle_size,
        min_words=min_words or 1,
        conflicts=False,
        ignore="numbers",
        ignore_pattern=[LINK, "[%#$+<=>^|~]"],  # To R these symbols are punctuation.
    )
    return result.table.select(pl.col("id").alias(document_col), *columns)
