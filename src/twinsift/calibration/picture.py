"""A figure as a file that appears whole or not at all, and never replaces an input."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from twinsift.errors import InputError, import_extra

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FORMATS = (".png", ".svg", ".pdf")


def checked_target(path: Path, inputs: Iterable[Path]) -> Path:
    """The file to replace: where the path leads, so that a link stays a link."""
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"{path} has no known picture format. Use one of {' '.join(_FORMATS)}.")
    import_extra("matplotlib", "plot", "Drawing a plot")
    target = Path(os.path.realpath(path.expanduser()))
    if not os.path.isdir(target.parent):  # noqa: PTH112 (Path.is_dir raises on a long name)
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}. Make it first.")
    if os.path.lexists(target):
        if not (target.is_file() and os.access(target, os.W_OK)):
            raise InputError(f"Cannot write {path}: it is no writable file. Choose another name.")
        for given in inputs:
            with suppress(OSError, ValueError):
                if target.samefile(given):
                    raise InputError(f"{path} is also an input. Write to another file.")
    return target


def save(path: Path, draw: Callable[[], Figure], inputs: Iterable[Path]) -> None:
    """Draw only once the path is known to be good."""
    target = checked_target(path, inputs)
    try:
        with tempfile.TemporaryDirectory(prefix=".twinsift-", dir=target.parent) as folder:
            draft = Path(folder, f"plot{path.suffix.lower()}")
            draw().savefig(draft, dpi=150)
            draft.replace(target)
    except OSError as fault:
        raise InputError(f"Cannot write {path}: {fault.strerror or fault}.") from None
