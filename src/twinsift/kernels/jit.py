"""How kernels are compiled and cached, and the two bit tricks that they share."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import intrinsic, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Without numba's reference counting, loops are tighter and compile faster.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile on first use, without the GIL, and keep the machine code for later runs."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # No folder is writable: compile in each process instead.
        compiled.enable_caching()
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
            print("twinsift: compiling its kernels, once for this install...", file=sys.stderr)

    def on_end(self, compiled: Any) -> None:
        pass


event.register("numba:compile", _SayCompiling())


def _popcount(_: Any, bits: Any) -> Any:
    return numba.int64(numba.uint64), lambda _, builder, __, args: builder.ctpop(args[0])


popcount: Callable[[np.uint64], int] = intrinsic(_popcount)


@step
def mix(value: np.uint64) -> np.uint64:
    """Spread every bit of a value over all 64, one to one (the SplitMix64 finaliser)."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))
