"""The one way in which per-pixel and per-point loops are compiled."""

from collections.abc import Callable
from typing import Any, cast

import numba


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile with Numba, cached on disk. Division by zero gives inf or NaN, as in NumPy."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """As `compiled`, for a helper of an inner loop. A real call would count references to each array passed."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy", forceinline=True)(function))


def vectorised[Function: Callable[..., Any]](function: Function) -> Function:
    """As `compiled`, but free to reorder sums so that they run as SIMD. Every value must be finite."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=True)(function))
