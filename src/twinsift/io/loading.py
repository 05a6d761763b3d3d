"""Whatever the user passed, as a `Source`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, cast

from twinsift.errors import InputError
from twinsift.io.files import read_paths
from twinsift.io.formats import format_of, name_of
from twinsift.io.frames import adapt, is_frame
from twinsift.io.source import Source
from twinsift.io.staging import Staging
from twinsift.io.table import Table, quoted
from twinsift.io.web.ids import with_unique_ids
from twinsift.locations import S3, URL, Location, Place, location
from twinsift.settings import Settings


def load(data: Any, settings: Settings, *, reference: bool = False) -> Source:
    """Read paths and addresses, or wrap what is in memory. A list of strings is texts.

    The site that `settings.crawl` names is a part of the input, and may be all of it.
    """
    crawl = None if reference else settings.crawl
    if data is None and crawl is None:
        raise InputError("There is no input. Name a file, a folder or a URL, or pass --crawl URL.")
    data = collected(data)
    if places := places_in(data):
        return _read(places, crawl, settings, reference)
    listed = isinstance(data, list | tuple)
    if crawl:
        if data is not None and not (listed and not data):
            raise InputError(
                "A crawl cannot be joined to data in memory. Pass that as a file, or as against."
            )
        return _read([], crawl, settings, reference)
    if listed and data and all(map(_names_table, data)):
        raise InputError(
            f"A list of strings is texts, but {quoted(data[:1])} is a file. To read files, pass "
            "Path or S3 objects; to compare their names, pass a Series."
        )
    table, take = adapt(data, "the reference" if reference else "the input")
    return Source(table.name, (), [table], settings.column("text"), reference, take)


def collected(data: Any) -> Any:
    """The same, or a list if it can be walked only once."""
    is_whole = isinstance(data, str | tuple | bytes | Mapping) or is_frame(data)
    return list(data) if isinstance(data, Iterable) and not is_whole else data


def places_in(data: Any) -> list[Location]:
    """The paths and addresses that `data` names. There are none in data that is in memory."""
    if isinstance(data, str | os.PathLike | URL | S3):
        if data == "":
            raise InputError("The path is empty. Name a file, a folder or a glob.")
        return [location(data)]
    if isinstance(data, list | tuple) and data and isinstance(data[0], os.PathLike | URL | S3):
        return [location(at if isinstance(at, os.PathLike | URL | S3) else str(at)) for at in data]
    return []


def joint_name(names: Sequence[str]) -> str:
    """What messages call an input of several paths."""
    return names[0] + (f" and {len(names) - 1} more" if len(names) > 1 else "")


def _read(
    places: Sequence[Location], crawl: str | None, settings: Settings, reference: bool
) -> Source:
    tables: list[Table] = []
    files: list[Place] = []
    names: list[str] = []
    staging = Staging()
    places = [staging.fetch(place) if isinstance(place, S3) else place for place in places]
    for is_local, run in groupby(places, lambda place: isinstance(place, Path)):
        if is_local:
            paths = cast(list[Path], list(run))
            with staging.naming():
                found, read = read_paths(paths, settings)
            tables += map(staging.addressed, found)
            files += map(staging.place, read)
            names += map(staging.named, map(name_of, paths))
        else:
            # The HTTP libraries take a while to import, and most runs need none.
            from twinsift.io.web.online import read_url

            found = [read_url(str(url), settings) for url in run]
            tables += found
            names += [table.name for table in found]  # These hold no password.
    if crawl:
        from twinsift.io.web.online import read_site

        tables.append(read_site(crawl, settings))
        names.append(tables[-1].name)
    tables, text = with_unique_ids(tables), settings.column("text")
    return Source(joint_name(names), tuple(files), tables, text, reference, staging=staging)


def _names_table(text: Any) -> bool:
    named = isinstance(text, str) and format_of(Path(text)) not in (None, "txt")
    # Path.is_file raises on a long text.
    return named and (text.startswith("s3://") or os.path.isfile(text))  # noqa: PTH113
