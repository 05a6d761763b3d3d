"""A stranger's JSON as items, and frames as JSON."""

from __future__ import annotations

import re
from contextlib import suppress
from itertools import chain
from typing import Any

import polars as pl
from pydantic_core import from_json

from twinsift.errors import InputError
from twinsift.io.records import parse_json
from twinsift.io.table import Found, fold, quoted
from twinsift.io.writers import json_lines
from twinsift.live import Batch, Index
from twinsift.settings import Settings

Item = dict[str, Any]
_ROW = re.compile(r"the input row (\d+) \(counting from 0\),? ")
_CONTENT = ("text", "title", "html", "url", "image")
_MOST_GAPS = 5_000_000


class ItemError(InputError):
    """One item of a request cannot be taken. `at` is its place."""

    def __init__(self, items: list[Any], at: int, problem: str) -> None:
        given = items[at].get("id") if isinstance(items[at], dict) else None
        named = "" if given is None else f", id {quoted([given])}"
        super().__init__(f"Item {at} (counting from 0{named}): {problem}")
        self.at = at


def array_in(data: bytes) -> list[Any]:
    values = values_in(data, "The body")
    if len(values) != 1 or not isinstance(values[0], list):
        raise InputError('The body must be one JSON array, such as [{"id": 1, "text": "Red fox"}].')
    return values[0]


def values_in(data: bytes, name: str) -> list[Any]:
    # This parser is the quicker. The library's also takes lone surrogates, and words the faults.
    with suppress(ValueError):
        return [from_json(data, cache_strings="keys")]
    try:
        return parse_json(name, data.decode())
    except UnicodeDecodeError:
        raise InputError(f"{name} is not UTF-8. Encode it so.") from None


def checked(index: Index, values: list[Any], *, private: bool = False) -> Batch:
    """As `Index.check`, of one or more items that name no file on this machine."""
    items = _items(values, index.settings)
    try:
        return index.check(items, found=Found(private or index.settings.allow_private))
    except InputError as fault:
        if row := _ROW.match(str(fault)):
            raise ItemError(items, int(row[1]), str(fault)[row.end() :]) from None
        raise


def _items(values: list[Any], settings: Settings) -> list[Item]:
    # The library would look a bare string up on the disk, and say if it is a file.
    items = [{settings.column("text"): each} if type(each) is str else each for each in values]
    for at, item in enumerate(items):
        if type(item) is not dict:
            raise ItemError(items, at, f"{quoted([item])} is no item. Send an object or a string.")
    keys = {key: fold(key) for key in set(chain.from_iterable(items))}
    # A table has a cell for each item and field, so a small body could ask for gigabytes.
    if len(items) * len(keys) > _MOST_GAPS + sum(map(len, items)):
        raise InputError(
            f"These {len(items):,} items have {len(keys):,} different fields. Send fewer items at "
            "a time, or put their own fields into one object."
        )

    def spellings(*roles: str) -> set[str]:
        names = {fold(settings.column(role)) for role in roles}
        return {key for key, folded in keys.items() if folded in names}

    content = spellings(*_CONTENT, *["vectors"] * bool(settings.vectors))
    for at, item in enumerate(items):
        if content.isdisjoint(item):
            fields = quoted([settings.column(role) for role in _CONTENT])
            raise ItemError(items, at, f"it has nothing to compare. Give it one of {fields}.")
    for names, refused, mend in (
        (spellings("id"), (dict, list, bool, float), "a string or a whole number"),
        (spellings("text", "title", "html", "url"), (dict, list), "a string"),
    ):
        for key in names:
            for at, item in enumerate(items):
                if type(item.get(key)) in refused:
                    raise ItemError(items, at, f"{quoted([key])} must be {mend}.")
    for key in spellings("id"):
        for at, item in enumerate(items):
            if item.get(key, "") is None:  # Clients made from the schema send a missing id so.
                items[at] = {name: value for name, value in item.items() if name != key}
    return items


def json_array(frame: pl.DataFrame) -> bytes:
    return b"[%s]" % b"".join(json_lines(frame)).rstrip().replace(b"\n", b",")
