"""Names for the array types that the package passes around, and one way to make them."""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Floats32: TypeAlias = NDArray[np.float32]
Indices: TypeAlias = NDArray[np.int64]
Indices32: TypeAlias = NDArray[np.int32]
Bytes: TypeAlias = NDArray[np.uint8]
Mask: TypeAlias = NDArray[np.bool_]


def aligned(shape: tuple[int, ...], fill: float | np.floating) -> np.ndarray:
    """Give a filled array that starts on a cache line, where vectors load twice as fast."""
    count = math.prod(shape)
    spare = np.full(count + 15, fill)
    skip = -spare.ctypes.data % 64 // spare.itemsize
    return spare[skip : skip + count].reshape(shape)
