"""Output files that appear together and whole, or not at all."""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Self

import numpy as np
import polars as pl

from twinsift.errors import InputError, Outage, import_extra
from twinsift.io import s3
from twinsift.io.folders import Folder, is_folder, shard_names
from twinsift.io.formats import STANDARD_STREAM, known_format, through_compression
from twinsift.io.kept import Chosen, stream_kept, write_kept
from twinsift.io.paths import identities, identity
from twinsift.io.source import Source
from twinsift.io.staging import Staging, covers
from twinsift.io.table import Mask, Origin, Table
from twinsift.io.writers import write_frames
from twinsift.locations import S3, Location, Place, destination


class Outputs:
    """The outputs of one run: checked when this is made, and put in place when it exits cleanly."""

    def __init__(
        self,
        tables: Sequence[Place],
        inputs: Sequence[Location],
        others: Sequence[Place] = (),
        *,
        kept: str | Place | None = None,
        kept_from: Sequence[Location] | None = None,
    ) -> None:
        """`others` are for `write_bytes` and `open`, and may be of any format.

        `kept` is the one of the `tables` that may be a folder, as it was typed, and `kept_from`
        those of the `inputs` whose rows it gets.
        """
        self._staging = Staging()
        self._folder = Folder(destination(kept), inputs) if kept and is_folder(kept) else None
        if self._folder:
            self._folder.check(inputs if kept_from is None else kept_from)
            tables = list(tables)
            with suppress(ValueError):
                tables.remove(self._folder.place)
        with self._staging.naming():
            kinds = [known_format(self._staging.path(path)) for path in tables]
        if "xlsx" in kinds:
            import_extra("xlsxwriter", "excel", "Writing .xlsx")
        paths = [*tables, *others]
        self._drafts: dict[Place, Path] = {}
        self._targets = {path: _checked_target(path) for path in paths}
        read = set(identities(inputs)) if paths else set()
        written = set()
        for path in paths:
            file = path if path == STANDARD_STREAM else identity(self._targets[path])
            if file in read or _is_among(path, inputs):
                raise InputError(f"{path} is also an input. Write to another file.")
            if file in written:
                raise InputError(f"{path} is named for two outputs. Give each its own file.")
            if self._folder and self._folder.holds(self._targets[path]):
                raise InputError(f"{path} would lie among the kept rows. Write it outside {kept}.")
            written.add(file)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            if kind is None:
                self._publish()
        finally:
            for draft in self._drafts.values():
                draft.unlink(missing_ok=True)
            if self._folder:
                self._folder.discard()

    def write(self, path: Place, frames: pl.DataFrame | Iterable[pl.DataFrame]) -> None:
        """Write a frame, or frames of one schema, holding one at a time."""
        with self.open(path) as stream:
            frames = [frames] if isinstance(frames, pl.DataFrame) else frames
            write_frames(self._staging.path(path), stream, frames, "text")

    def write_bytes(self, path: Place, content: bytes) -> None:
        """Write a file of any format."""
        with self.open(path) as stream:
            stream.write(content)

    def folder(self, path: Place) -> Folder | None:
        """None if this output is one file."""
        return self._folder if self._folder and self._folder.place == path else None

    def write_rows(self, path: Place, source: Source, mask: Mask) -> None:
        """Write the chosen rows with their values as given."""
        if (folder := self.folder(path)) is None:
            with self.open(path) as stream:
                write_kept(self._staging.path(path), stream, source, mask)
            return
        files: dict[Origin | None, list[tuple[Table, Mask]]] = {}
        for table, part in source.split(mask):
            is_file = table.origin and table.origin.file != STANDARD_STREAM
            files.setdefault(table.origin if is_file else None, []).append((table, part))
        others = [files.pop(None)] if None in files else []
        names = shard_names([*filter(None, files)], others=bool(others))
        for draft, parts in zip(folder.drafts(names), [*files.values(), *others], strict=True):
            rows = replace(source, tables=[table for table, _ in parts])
            with draft.open() as (local, stream):
                write_kept(local, stream, rows, np.concatenate([part for _, part in parts]))

    def stream_rows(self, path: Place, parts: Chosen, text_column: str) -> None:
        """Write the chosen rows to one file, holding one part at a time."""
        with self.open(path) as stream:
            stream_kept(self._staging.path(path), stream, parts, text_column)

    @contextmanager
    def open(self, path: Place) -> Iterator[IO[bytes]]:
        """Write a file of any format, a piece at a time."""
        target = self._staging.path(self._targets[path])
        to_stdout = path == STANDARD_STREAM
        folder = Path(tempfile.gettempdir()) if to_stdout else target.parent
        draft = self._drafts.setdefault(path, folder / f".twinsift-{os.urandom(8).hex()}.tmp")
        try:
            if isinstance(path, S3):
                folder.mkdir(parents=True, exist_ok=True)
            # Not mkstemp, whose files only their owner can read.
            draft.touch(0o600 if to_stdout else 0o666)
            with self._staging.naming(), draft.open("wb") as file:
                if not to_stdout and target.exists():
                    shutil.copymode(target, draft)
                with through_compression(self._staging.path(path), file, "wb") as stream:
                    # Without a write, zstd makes an empty file, which is not valid zstd.
                    stream.write(b"")
                    yield stream
        except OSError as fault:
            raise Outage(f"Cannot write {path}: {fault.strerror or fault}.") from None

    def _publish(self) -> None:
        # Uploads go first, as the likeliest to fail.
        for path, draft in self._drafts.items():
            if isinstance(path, S3):
                s3.write(path, draft)
        if self._folder:
            self._folder.publish()
        for path, draft in self._drafts.items():
            if isinstance(target := self._targets[path], Path) and path != STANDARD_STREAM:
                draft.replace(target)
        # Standard output goes last: a reader that leaves early must not cost the files.
        if STANDARD_STREAM in self._drafts:
            sys.stdout.flush()
            with self._drafts[STANDARD_STREAM].open("rb") as lines:
                shutil.copyfileobj(lines, sys.stdout.buffer)
            sys.stdout.buffer.flush()


def _checked_target(path: Place) -> Place:
    """The file to replace: where the path leads, so that a link stays a link."""
    if isinstance(path, S3):
        if not path.key:
            raise InputError(f"Cannot write {path}: it is a bucket. Add the name of a file.")
        s3.check_bucket(path)
        return path
    if path == STANDARD_STREAM:
        return path
    try:
        target = path.expanduser().resolve()
        if not target.parent.is_dir():
            raise InputError(
                f"Cannot write {path}: there is no folder {path.parent}. Make it first."
            )
        if target.exists() and not target.is_file():
            raise InputError(f"Cannot write {path}: it is not a plain file. Choose another name.")
        if target.exists() and not os.access(target, os.W_OK):
            raise InputError(f"Cannot write {path}: it is read-only. Choose another name.")
        tempfile.TemporaryFile(dir=target.parent).close()
    except (OSError, RuntimeError) as fault:
        reason = getattr(fault, "strerror", fault)
        raise InputError(f"Cannot write {path}: {reason}. Choose another place.") from None
    return target


def _is_among(path: Place, inputs: Sequence[Location]) -> bool:
    """Whether this is an object in S3 that one of the inputs stands for."""
    patterns = [place for place in inputs if isinstance(place, S3)]
    return isinstance(path, S3) and any(covers(at, path) for at in patterns) and s3.exists(path)
