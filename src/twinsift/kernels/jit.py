"""How kernels are compiled and cached, and the hash mixer that they share."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Without numba's reference counting, loops are tighter and compile faster.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


class _Cache(FunctionCache):  # type: ignore[misc]
    """numba's cache on disk, as `enable_caching` sets it, but for two things."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba would first import all that it can compile, and scipy: a third of a small run."""
        with suppress(OSError):
            return self._load_overload(signature, context)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # A full disk only costs the next run its time.
            super().save_overload(signature, compiled)


def kernel(function: Function) -> Function:
    """Compile on first use, without the GIL, and keep the machine code for later runs."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # No folder is writable: compile in each process instead.
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


def step(function: Function) -> Function:
    """A part of a kernel. It is compiled into its callers."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


class _SayCompiling(event.Listener):  # type: ignore[misc]
    """Explains the pause of a first run."""

    said = False

    def on_start(self, compiling: Any) -> None:
        if not self.said and compiling.data["dispatcher"].__module__.startswith(__package__):
            self.said = True
            how_often = (
                "once for this install"
                if compiling.data["dispatcher"].stats.cache_path
                else "on every run until NUMBA_CACHE_DIR names a writable folder"
            )
            print(f"twinsift: compiling its kernels, {how_often}...", file=sys.stderr)

    def on_end(self, compiled: Any) -> None:
        pass


event.register("numba:compile", _SayCompiling())


signed = cast(Callable[[Any], int], np.int64)  # To numba, that is what an `int` is.
ODD = np.uint64(0x9E3779B97F4A7C15)  # The base of polynomial hashes.


@step
def mix(value: np.uint64) -> np.uint64:
    """Spread every bit of a value over all 64, one to one and 0 to 0 (the SplitMix64 finaliser)."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))
