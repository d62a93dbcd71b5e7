"""Checks on what a model file holds. Kernels trust their indices, so `load` must not."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from outskirts._core.errors import InputError


def require(holds: Any, what: str) -> None:
    if not holds:
        raise InputError(f"{what} is not valid")


def require_array(
    array: Any,
    dtype: DTypeLike,
    shape: tuple[int | None, ...],
    *,
    within: range | None = None,
    finite: bool = False,
) -> None:
    """Check a stored array's type, shape (None for any length) and values."""
    require(isinstance(array, np.ndarray) and array.dtype == dtype, "an array's type")
    require(array.ndim == len(shape), "an array's shape")
    sizes = zip(array.shape, shape, strict=True)
    require(all(wanted in (None, size) for size, wanted in sizes), "an array's shape")
    if within is not None and array.size:
        require(within.start <= array.min() and array.max() < within.stop, "a stored index")
    require(not finite or np.isfinite(array).all(), "a stored number")
