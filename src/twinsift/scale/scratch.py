"""The folder that a run spills to. Its name says what was run, so the same run finds it again."""

from __future__ import annotations

import getpass
import hashlib
import os
import shutil
import tempfile
import time
import weakref
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock, Timeout

from twinsift.errors import Error, InputError, Outage, SettingError
from twinsift.io import Source
from twinsift.io.marks import read_marks
from twinsift.scale.engine.stages import Spill, for_tasks
from twinsift.scale.engine.workers import Workers
from twinsift.scale.shards import Shards
from twinsift.settings import Settings

_STALE_SECONDS = 7 * 24 * 3600
_LASTING = Path("/var/tmp")  # /tmp is often memory, and emptied at a restart.


class Scratch:
    """A folder of one run's own. It outlives the process unless `expire_with` says otherwise."""

    def __init__(self, name: str, settings: Settings) -> None:
        lasting = not os.environ.get("TMPDIR") and os.access(_LASTING, os.W_OK)
        base = settings.scratch or (_LASTING if lasting else Path(tempfile.gettempdir()))
        try:
            home = _private(base.absolute())
            _remove_stale(home)
            lock = _claim(home / name) or _claim(home / os.urandom(12).hex())
        except OSError as fault:
            raise InputError(
                f"Cannot spill to {base}: {fault.strerror or fault}. Pass --scratch DIR."
            ) from None
        assert lock is not None
        self._lock, self.spill = lock, Spill(Path(lock.lock_file).parent)
        self._process = os.getpid()
        self.is_unfinished = False
        """Whether to leave the folder, when it expires, for the same run to go on from."""
        self.resumed = (self.spill.folder / "done").exists()

    def check_shared(self, workers: Workers) -> None:
        """Workers must see this folder, and hash as this process does."""
        token = self.spill.folder / f".{os.urandom(8).hex()}.tmp"
        token.touch()
        for address, found in workers.on_each(partial(_look_at, token)).items():
            if isinstance(found, Exception) or found[0] != _versions():
                raise SettingError(f"Install {_versions()} on the Dask worker {address}.")
            if not found[1]:
                raise SettingError(
                    f"The Dask worker {address} cannot write to {token.parent}. Pass --scratch "
                    "DIR, a folder that every worker has at the same path, and run them as you."
                )

    def end(self, fault: type[BaseException]) -> None:
        """A fault of the input ends a run for good, and so may files that have gone since."""
        is_final = issubclass(fault, Error) and not issubclass(fault, Outage)
        if is_final or (self.resumed and issubclass(fault, FileNotFoundError)):
            self._remove()
        self._lock.release()

    def expire_with(self, owner: object) -> None:
        weakref.finalize(owner, self._expire)

    def _expire(self) -> None:
        if os.getpid() != self._process:  # A forked child shares the folder, and does not own it.
            return
        if not self.is_unfinished:
            self._remove()
        self._lock.release()

    def _remove(self) -> None:
        # Without its notes, a folder that is only half removed cannot pass for finished work.
        for notes in [self.spill.folder / "done", *self.spill.folder.glob("*/done")]:
            with suppress(OSError):
                notes.rename(notes.with_name(f".{os.urandom(8).hex()}.tmp"))
        self.spill.discard()


def name_of(sides: Sequence[Shards | Source], settings: Settings, piece_size: int) -> str:
    """A hash of all that the stages depend on. Where that cannot be known, it is random."""
    deciding = replace(for_tasks(settings), memory=None, scratch=None, cache=None)
    parts = [_versions(), piece_size, *map(_fingerprint, sides)]
    parts += [
        sorted(each) if isinstance(each, frozenset) else each for each in vars(deciding).values()
    ]
    if settings.decisions is not None:
        parts.append(read_marks(settings.decisions).rows())
    if (
        settings.vectors is None
        and "semantic" in settings.match
        and isinstance(settings.model, str)
    ):
        from twinsift.encoders.loading import load

        parts.append(load(settings.model).identity)
    if settings.image_model and Path(settings.image_model).is_dir():
        parts.append(_states(sorted(Path(settings.image_model).iterdir())))
    if not isinstance(settings.model, str) or not isinstance(settings.vectors, str | None):
        parts.append(os.urandom(16))
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:24]


def _fingerprint(side: Shards | Source) -> object:
    if isinstance(side, Shards):
        return side.fingerprint()
    files = [file for file in side.files if isinstance(file, Path) and file.is_file()]
    if not files or len(files) < len(side.files) or any(table.found for table in side.tables):
        return os.urandom(16)
    return side.name, _states(files)


def _states(files: list[Path]) -> object:
    states = ((file.absolute(), file.stat()) for file in files)
    return [(file, state.st_size, state.st_mtime_ns) for file, state in states]


def _versions() -> str:
    return " and ".join(f"{name} {version(name)}" for name in ("twinsift", "polars"))


def _look_at(token: Path) -> tuple[str, bool]:
    return _versions(), os.access(token, os.W_OK)


def _private(base: Path) -> Path:
    """The folder holds the user's texts, and what is in it is trusted."""
    home = base / f"twinsift-{os.getuid() if hasattr(os, 'getuid') else getpass.getuser()}"
    home.mkdir(0o700, parents=True, exist_ok=True)
    if hasattr(os, "getuid") and home.lstat().st_uid != os.getuid():
        raise OSError(f"{home.name} belongs to another user")
    return home


def _claim(folder: Path) -> FileLock | None:
    """None if a live run has it."""
    folder.mkdir(exist_ok=True)
    lock = FileLock(folder / "lock", thread_local=False)
    with suppress(Timeout):
        lock.acquire(blocking=False)
        return lock
    return None


def _remove_stale(home: Path) -> None:
    """What interrupted runs left, and nobody came back for."""
    for folder in home.iterdir():
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _STALE_SECONDS and (lock := _claim(folder)):
                shutil.rmtree(folder)
                lock.release()
