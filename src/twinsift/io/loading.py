"""Whatever the user passed, as a `Source`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from twinsift.errors import InputError
from twinsift.io.files import read_paths
from twinsift.io.formats import format_of, name_of
from twinsift.io.frames import adapt, is_frame
from twinsift.io.source import Source
from twinsift.io.table import quoted
from twinsift.settings import Settings


def load(data: Any, settings: Settings, *, reference: bool = False) -> Source:
    """Read paths, or wrap what is in memory. A list of strings is texts, never paths."""
    if data is None and settings.crawl is None:
        raise InputError("There is no input. Name a file, a folder or a URL, or pass --crawl URL.")
    if isinstance(data, str | os.PathLike):
        if data == "":
            raise InputError("The path is empty. Name a file, a folder or a glob.")
        data = [Path(data)]
    elif isinstance(data, Iterable) and not (
        isinstance(data, tuple | bytes | Mapping) or is_frame(data)
    ):
        data = list(data)
    if isinstance(data, list | tuple) and data and isinstance(data[0], os.PathLike):
        paths = [Path(path if isinstance(path, os.PathLike) else str(path)) for path in data]
        tables, files = read_paths(paths, settings)
        name = name_of(paths[0]) + (f" and {len(paths) - 1} more" if len(paths) > 1 else "")
        return Source(name, tuple(files), tables, settings.text or "text", reference)
    if isinstance(data, list | tuple) and data and all(map(_names_table, data)):
        raise InputError(
            f"A list of strings is texts, but {quoted(data[:1])} is a file. To read files, pass "
            "Path objects; to compare their names, pass a Series."
        )
    table, take = adapt(data, "the reference" if reference else "the input")
    return Source(table.name, (), [table], settings.text or "text", reference, take)


def _names_table(text: Any) -> bool:
    named = isinstance(text, str) and format_of(Path(text)) not in (None, "txt")
    return named and os.path.isfile(text)  # noqa: PTH113 (Path.is_file raises on a long text)
