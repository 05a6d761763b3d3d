"""How much memory there is, and how much input a task may hold."""

from __future__ import annotations

import ctypes
from contextlib import suppress
from pathlib import Path

from twinsift.settings import Settings

_PROGRAM, _MODEL = 400_000_000, 400_000_000
"""What a process takes before it holds any input."""
_BESIDES = {"semantic": 2000, "image": 2400}
_GROWTH = 14  # At its worst stage, a task takes this many times its input.
SMALLEST_PIECE, _LARGEST_PIECE = 2**21, 2**27
CRAMPED = 2**23  # Fewer tasks at once, on pieces of this size, beat more on smaller ones.
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def allowed(settings: Settings) -> int:
    """In bytes: the setting, or else what the machine or its container has free."""
    if settings.memory is not None:
        return settings.memory
    import psutil  # A small run never gets here.

    limits = [psutil.virtual_memory().available + psutil.Process().memory_info().rss]
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return min(limits)


def give_back() -> None:
    """glibc keeps what a task has freed, which would leave a quarter of 2 GB idle."""
    with suppress(AttributeError, OSError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)


def overhead(settings: Settings) -> int:
    """What a run with these settings takes on no input."""
    embeds = "semantic" in settings.match and settings.vectors is None
    return _PROGRAM + _MODEL * (embeds + bool(settings.image_model))


def besides(settings: Settings) -> int:
    """What the rules make of each row, as bytes of input that would take as much memory."""
    return sum(size for rule, size in _BESIDES.items() if rule in settings.match)


def piece_size(memory: int, tasks: int, settings: Settings) -> int:
    """The bytes of input for each of so many tasks in one process.

    It comes in steps, so that a run resumes though the free memory has changed a little.
    """
    size = max(memory - overhead(settings), memory // 8) // tasks // _GROWTH
    step = 1 << max(size.bit_length() - 2, 0)
    return min(max(size // step * step, SMALLEST_PIECE), _LARGEST_PIECE)
