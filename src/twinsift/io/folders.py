"""A folder of kept rows, with one file for each file of the input."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import IO, cast

from twinsift.errors import InputError, Outage
from twinsift.io import s3
from twinsift.io.formats import STANDARD_STREAM, format_of, through_compression
from twinsift.io.paths import expand, identities, identity, shown, walk
from twinsift.io.staging import Staging, covers, objects_at, root_of
from twinsift.io.table import Origin
from twinsift.locations import S3, Location, Place, destination

_UNSHARDED = "kept.jsonl"


def is_folder(given: str | Place) -> bool:
    """Whether an output is a folder: it is one already, ends in a slash, or has no extension."""
    place = destination(given)
    if place == STANDARD_STREAM:
        return False
    if isinstance(place, Path) and os.path.exists(full := os.path.expanduser(place)):  # noqa: PTH110, PTH111 (Path's own may raise)
        return os.path.isdir(full)  # noqa: PTH112
    return not place.suffix or (isinstance(given, str) and given.endswith(("/", os.sep)))


def shard_names(origins: Sequence[Origin], *, others: bool = False) -> list[str]:
    """Each file's path below the deepest folder that holds all the inputs. No two are equal.

    If there are `others`, rows from no file of tables, the last name is for those.
    """
    levels = zip(*(_parts(root) for root in {origin.root for origin in origins}), strict=False)
    shared = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))
    names: dict[str, str] = {}
    for parts in [_parts(origin.file)[shared:] for origin in origins] + [[_UNSHARDED]] * others:
        *folders, name = map(_visible, parts)
        name += "" if format_of(Path(name)) else ".jsonl"  # Archives and feeds are only read.
        unique, copy = name, 1
        while (path := "/".join([*folders, unique])).casefold() in names:
            copy += 1
            unique = f"{copy}-{name}"
        names[path.casefold()] = path
    return list(names.values())


def _parts(place: Place) -> list[str]:
    if isinstance(place, S3):
        return [place.bucket, *place.parts]
    return list(Path(os.path.abspath(place)).parts[1:])  # noqa: PTH100 (it folds "..")


def _visible(name: str) -> str:
    """Whatever reads the folder would pass over a hidden file."""
    return name if shown(Path(name)) else f"_{name}"


@dataclass(frozen=True)
class Draft:
    """Where one file of a folder waits for the others. It can be sent to a worker."""

    place: Place
    final: Place

    @contextmanager
    def open(self) -> Iterator[tuple[Path, IO[bytes]]]:
        """A path that names the format, and the stream. Two tasks may write one draft."""
        staging = Staging()
        local = staging.path(self.place)
        own = local.with_name(f"{os.urandom(8).hex()}.tmp")
        try:
            if isinstance(self.place, S3):
                local.parent.mkdir(parents=True)
            with own.open("wb") as file, through_compression(local, file, "wb") as stream:
                stream.write(b"")  # An empty file is not valid zstd.
                yield local, stream
            if isinstance(self.place, S3):
                s3.write(self.place, own)
            else:
                own.replace(local)
        except OSError as fault:
            mend = " Every worker must see that folder." * isinstance(fault, FileNotFoundError)
            raise Outage(f"Cannot write {self.final}: {fault.strerror or fault}.{mend}") from None
        except InputError as fault:
            fault.args = (str(fault).replace(str(local), str(self.final)),)
            raise
        finally:
            own.unlink(missing_ok=True)


class Folder:
    """It may hold nothing but an earlier run's files of the same names, which it replaces."""

    def __init__(self, place: Place, inputs: Sequence[Location]) -> None:
        self.place, self._inputs = place, inputs
        self._drafts: dict[str, Draft] = {}
        self._held = ExitStack()
        hidden = f".twinsift-{os.urandom(8).hex()}.tmp"
        if isinstance(place, S3):
            s3.check_bucket(place / hidden)
            self.target: Place = place
            self._waiting: Place = place / hidden
            return
        with self._writing():
            self.target = place.expanduser().resolve()
            if not self.target.parent.is_dir():
                raise InputError(
                    f"Cannot write {place}: there is no folder {place.parent}. Make it first."
                )
            home = self.target if self.target.exists() else self.target.parent
            tempfile.TemporaryFile(dir=home).close()
            self._waiting = home / hidden

    def check(self, sharded: Sequence[Location]) -> None:
        """Refuse before the work what would be refused after it, given the inputs of the rows."""
        for place in self._inputs:
            if self._lies_in(place):
                raise InputError(
                    f"{self.place} lies in the input {place}. Write to another folder."
                )
        if self._files():
            origins = [origin for at, place in enumerate(sharded) for origin in _origins(at, place)]
            self._replaced([*shard_names(origins, others=True), _UNSHARDED])

    def holds(self, place: Place) -> bool:
        """Whether this resolved path is at any depth in the folder."""
        return type(place) is type(self.target) and PurePosixPath(str(place)).is_relative_to(
            str(self.target)
        )

    def drafts(self, names: Sequence[str]) -> list[Draft]:
        """A draft for each of the folder's files. All must be written."""
        self._replaced(names)
        if isinstance(self._waiting, Path):
            with self._writing():
                self._claim(self._waiting)
        self._drafts = {
            name: Draft(
                self._waiting / f"{at}{''.join(Path(name).suffixes[-2:])}", self.place / name
            )
            for at, name in enumerate(names)
        }
        return list(self._drafts.values())

    def _claim(self, waiting: Path) -> None:
        """Make the folder of drafts, and remove those whose runs were killed."""
        from filelock import FileLock

        for other in waiting.parent.glob(".twinsift-*.tmp/lock"):
            with suppress(OSError), FileLock(other, blocking=False):
                shutil.rmtree(other.parent)
        waiting.mkdir(exist_ok=True)
        self._held.enter_context(FileLock(waiting / "lock"))

    def publish(self) -> None:
        """A new folder appears at once. In any other the old files go before a new one comes."""
        if not self._drafts:
            return
        old = self._replaced(self._drafts)
        if isinstance(self.target, S3) and isinstance(self._waiting, S3):
            stamps = s3.listing(self._waiting)
            s3.delete([self.target / name for name in old])
            for name, draft in self._drafts.items():
                address = cast(S3, draft.place)
                s3.copy(address, self.target / name, stamps[address].size)
            return
        assert isinstance(self.target, Path) and isinstance(self._waiting, Path)
        with self._writing():
            ready = self._waiting / "ready"
            for name, draft in self._drafts.items():
                (ready / name).parent.mkdir(parents=True, exist_ok=True)
                cast(Path, draft.place).replace(ready / name)
                if name in old:
                    shutil.copymode(self.target / name, ready / name)
            if not self.target.exists():
                ready.rename(self.target)
                return
            for name in self._drafts:
                (self.target / name).parent.mkdir(parents=True, exist_ok=True)
            for name in old:
                (self.target / name).unlink()
            for name in self._drafts:
                (ready / name).replace(self.target / name)

    def discard(self) -> None:
        """Remove the drafts."""
        self._held.close()
        if isinstance(self._waiting, Path):
            shutil.rmtree(self._waiting, ignore_errors=True)
        elif self._drafts:
            with suppress(InputError):  # They are hidden, and the run's own fault says more.
                s3.delete(list(s3.listing(self._waiting)))

    def _replaced(self, names: Collection[str]) -> set[str]:
        """The files that are there, if it is safe to replace them all."""
        files = self._files()
        read = set(identities(self._inputs)) if files else set()
        patterns = [place for place in self._inputs if isinstance(place, S3)]
        for name in files:
            file = self.target / name
            if (
                any(covers(at, file) for at in patterns)
                if isinstance(file, S3)
                else identity(file) in read
            ):
                raise InputError(f"{self.place} holds the input {name}. Write to another folder.")
        if others := sorted(files - set(names)):
            raise InputError(
                f"{self.place} holds {others[0]}, which would be left among the kept rows. Empty "
                "the folder, or write to another."
            )
        for name in files:
            if isinstance(file := self.target / name, Path) and not os.access(file, os.W_OK):
                raise InputError(
                    f"Cannot write {self.place / name}: it is read-only. Choose another folder."
                )
        return files

    def _files(self) -> set[str]:
        """The names of those that a reader of the folder would take."""
        if isinstance(self.target, S3):
            depth, stamps = len(self.target.parts), s3.listing(self.target)
            folders = {self.target, *(address.parent for address in stamps)}
            found = (at for at in stamps if covers(self.target, at) and at not in folders)
            return {"/".join(address.parts[depth:]) for address in found}
        with self._writing():
            files = walk(self.target) if self.target.exists() else ()
            return {file.relative_to(self.target).as_posix() for file in files}

    def _lies_in(self, place: Location) -> bool:
        """The next run would read this one's output."""
        if isinstance(place, S3) and isinstance(self.target, S3):
            return (
                self.target.bucket == place.bucket
                and self.target.parts[: len(place.parts)] == place.parts
            )
        if isinstance(place, Path) and isinstance(self.target, Path) and place != STANDARD_STREAM:
            return self.target.is_relative_to(os.path.realpath(os.path.expanduser(place)))  # noqa: PTH111
        return False

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except (OSError, RuntimeError) as fault:
            reason = getattr(fault, "strerror", fault)
            raise InputError(
                f"Cannot write {self.place}: {reason}. Choose another place."
            ) from None


def _origins(nth: int, place: Location) -> list[Origin]:
    if isinstance(place, S3):
        found = objects_at(place)
        return [Origin(nth, place.parent if place in found else root_of(place), at) for at in found]
    if not isinstance(place, Path) or place == STANDARD_STREAM:
        return []
    root, files = expand(place)
    return [Origin(nth, root or file.parent, file) for file in files]
