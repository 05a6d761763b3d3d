"""The files that a path, a folder or a glob stands for."""

from __future__ import annotations

import glob
import os
import sys
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from twinsift.errors import InputError
from twinsift.io.formats import STANDARD_STREAM
from twinsift.locations import S3, Location, Place

_CLUTTER = ("_SUCCESS", "__MACOSX", "Thumbs.db", "desktop.ini")


class Stamp(NamedTuple):
    """What changes when a file or an object does."""

    size: int
    version: str


def expand(path: Path) -> tuple[Path | None, list[Path]]:
    """The folder that names are relative to (None for a single file), and the files, sorted."""
    if path == STANDARD_STREAM:
        return None, [path]
    try:
        path = Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises on an unknown user)
        if path.is_dir():
            root, files = path, list(walk(path))
        elif path.exists():
            return None, [path]
        elif glob.has_magic(str(path)):
            root = Path(*takewhile(lambda part: not glob.has_magic(part), path.parts))
            # Path.glob would match hidden files too.
            matches = map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
            files = [file for match in matches if shown(match) for file in walk(match)]
        else:
            raise InputError(f"{_brief(path)} does not exist. Check the path.")
    except (OSError, ValueError) as fault:
        reason = getattr(fault, "strerror", fault)
        where = getattr(fault, "filename", None) or path
        raise InputError(f"Cannot read {_brief(where)}: {reason}. Check the path.") from None
    if not files:
        raise InputError(f"There are no files in {_brief(path)}. Check the path.")
    return root, sorted(set(files), key=Path.as_posix)


def _brief(path: object) -> str:
    """A long text passed in place of a list is taken for a path, and must not flood a message."""
    line = " ".join(str(path).splitlines())
    return line if len(line) <= 300 else f"{line[:100]}..."


def shown(path: Path) -> bool:
    """Whether a folder or a glob includes a file of this name."""
    return not path.name.startswith((".", "~$")) and path.name not in _CLUTTER


def walk(path: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """The files at any depth."""
    if not path.is_dir():
        yield path
    elif (real := path.resolve()) not in above:
        for entry in filter(shown, path.iterdir()):
            yield from walk(entry, (*above, real))


def identity(path: Place) -> Hashable:
    """Equal for two names of one file."""
    if isinstance(path, S3):
        return path
    try:
        status = path.stat()
    except OSError:
        return path
    return status.st_dev, status.st_ino


def identities(inputs: Sequence[Location]) -> Iterator[Hashable]:
    """Those of the local files that these inputs stand for."""
    for path in inputs:
        if not isinstance(path, Path):
            continue
        if path != STANDARD_STREAM:
            with suppress(InputError):  # What is not there cannot be replaced.
                yield from map(identity, expand(path)[1])
        else:
            # Standard input may be a file, or no descriptor at all.
            with suppress(OSError, ValueError):
                status = os.fstat(sys.stdin.fileno())
                yield status.st_dev, status.st_ino
