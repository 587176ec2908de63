"""Compile loops with numba, and fall back on NumPy where that is not possible."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import TypeVar

Outcome = TypeVar("Outcome")

# Why compiled code cannot be used in this process. It is empty while nothing has failed.
failure = ""


@cache
def compile_loop(loop: Callable[..., None]) -> Callable[..., None]:
    """Compile a loop that releases the GIL, and cache the machine code on disk."""
    import numba

    dispatcher = numba.njit(nogil=True, error_model="numpy")(loop)
    with suppress(RuntimeError):  # If no folder is writable, every run compiles the loop.
        dispatcher.enable_caching()
    return dispatcher


def unrolled(count: int) -> tuple[int, ...]:
    """A tuple of this length. Its length is a constant to numba, which compiles once for each.

    An inner loop of constant length is unrolled, so that the loop around it can be vectorised.
    """
    return (0,) * count


def compiled_or_numpy(compiled: Callable[[], Outcome], numpy: Callable[[], Outcome]) -> Outcome:
    """Call ``compiled``. If that fails, call ``numpy``, now and from then on."""
    global failure
    if os.environ.get("NUMBA_DISABLE_JIT", "0") not in ("0", ""):
        failure = "NUMBA_DISABLE_JIT is set"
    if not failure:
        try:
            return compiled()
        except MemoryError:
            raise
        except Exception as error:  # noqa: BLE001 (A change in numba or llvmlite can raise any error.)
            failure = str(error).strip().partition("\n")[0] or type(error).__name__
    return numpy()
