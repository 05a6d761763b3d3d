"""Pictures at addresses, kept in temporary files for as long as a run needs them."""

from __future__ import annotations

import shutil
import tempfile
import weakref
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from twinsift.errors import InputError
from twinsift.settings import Settings
from twinsift.work import Work

_THREADS = 16


class Remote(NamedTuple):
    """A picture's address."""

    url: str
    private: bool | None
    """Whether it may lead to a private address. None for the user's own: if it is one itself."""


class _Folder:
    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="twinsift-"))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


@dataclass(frozen=True)
class Download:
    """A file that lasts while this is held, or why there is none."""

    path: Path
    failure: str | None
    folder: _Folder


# A report has only cells, and finds here what its run still holds.
_held: weakref.WeakValueDictionary[Remote, Download] = weakref.WeakValueDictionary()


def download(pictures: Iterable[Remote], settings: Settings) -> dict[Remote, Download]:
    """Fetch each distinct picture afresh, several at a time."""
    wanted = list(dict.fromkeys(pictures))
    if not wanted:
        return {}
    from twinsift.io.web.client import Client

    def fetch(number: int) -> Download:
        url, private = wanted[number]
        url = f"https:{url}" if url.startswith("//") else url
        response = client.follow(url, client.trusts(url) if private is None else private)[-1]
        path = folder.path / str(number)
        path.write_bytes(response.body)
        return Download(path, response.failure, folder)

    downloads = {}
    bar = Work(1, settings.progress).bar("Fetching pictures", len(wanted))
    pool = ThreadPoolExecutor(max(_THREADS, settings.connections), "twinsift-fetch")
    try:
        folder = _Folder()
        with Client(settings) as client, bar as advance:
            for picture, done in zip(wanted, pool.map(fetch, range(len(wanted))), strict=True):
                downloads[picture] = _held[picture] = done
                advance(1)
    except OSError as fault:
        raise InputError(
            f"Cannot keep pictures in {tempfile.gettempdir()}: {fault.strerror}. Set TMPDIR to a "
            "folder with room."
        ) from None
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return downloads


def downloaded(picture: Remote) -> Download:
    """The copy that a run holds, or else a new one, under the default limits."""
    return _held.get(picture) or download([picture], Settings(progress=False))[picture]
