"""Where a store keeps its files: in a folder, or under an S3 prefix."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeAlias

from filelock import FileLock

from twinsift.errors import InputError
from twinsift.io import s3
from twinsift.locations import S3, destination

Version: TypeAlias = Any
"""What tells one content of a file from the next. None for a missing file."""


class Folder:
    """Files on this machine. A file is on the disk before anything names it."""

    def __init__(self, place: Path) -> None:
        self._name, self.place = str(place), Path(os.path.expanduser(place)).absolute()  # noqa: PTH111

    def __str__(self) -> str:
        return self._name

    def read(self, name: str) -> tuple[bytes, Version] | None:
        with self._faults("read"), suppress(FileNotFoundError):
            content = (self.place / name).read_bytes()
            return content, content
        return None

    def write(self, name: str, content: bytes) -> None:
        path = self.place / name
        with self._faults("write"):
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            _sync(path.parent)

    def swap(self, name: str, content: bytes, version: Version) -> bool:
        """Replace a file, if it still has this version."""
        # The system lets go of the lock when its holder dies.
        with self._faults("write"), FileLock(self.place / ".lock"):
            if (self.read(name) or (None, None))[1] != version:
                return False
            self.write(".draft", content)
            (self.place / ".draft").replace(self.place / name)
            _sync(self.place)
            return True

    def names(self, folder: str, after: str) -> list[str]:
        with self._faults("read"), suppress(FileNotFoundError):
            found = (f"{folder}/{path.name}" for path in (self.place / folder).iterdir())
            return [name for name in found if name > after]
        return []

    def delete(self, names: Sequence[str]) -> None:
        with self._faults("write"):
            for name in names:
                (self.place / name).unlink(missing_ok=True)

    @contextmanager
    def _faults(self, verb: str) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as fault:
            reason = getattr(fault, "strerror", None) or fault
            raise InputError(f"Cannot {verb} the store {self}: {reason}. Check the path.") from None


def _sync(folder: Path) -> None:
    with suppress(OSError):  # Not every system can open a folder.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


class Prefix:
    """The same, as objects in S3."""

    def __init__(self, place: S3) -> None:
        self.place = place

    def __str__(self) -> str:
        return str(self.place)

    def read(self, name: str) -> tuple[bytes, Version] | None:
        return s3.read(self.place / name)

    def write(self, name: str, content: bytes) -> None:
        s3.write(self.place / name, content)

    def swap(self, name: str, content: bytes, version: Version) -> bool:
        return s3.swap(self.place / name, content, version)

    def names(self, folder: str, after: str) -> list[str]:
        found = s3.listing(self.place / folder, self.place / after)
        return [address.key.removeprefix(self.place.key).lstrip("/") for address in found]

    def delete(self, names: Sequence[str]) -> None:
        s3.delete([self.place / name for name in names])


Shelf: TypeAlias = Folder | Prefix


def shelf_at(store: str | os.PathLike[str] | S3) -> Shelf:
    place = destination(store)
    return Prefix(place) if isinstance(place, S3) else Folder(place)
