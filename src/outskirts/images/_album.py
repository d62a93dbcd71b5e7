"""Small copies of the good images, so that a saved model can show the nearest one."""

import io
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from outskirts._core.arrays import Indices
from outskirts._core.stored import require, require_array
from outskirts.images._source import Pixels

_SIDE = 160


@dataclass(frozen=True)
class Album:
    jpegs: NDArray[np.uint8]  # One file after another.
    starts: Indices

    @classmethod
    def of(cls, images: Pixels) -> Self:
        jpegs, starts = io.BytesIO(), [0]
        for pixels in images:
            image = Image.fromarray(pixels)
            image.thumbnail((_SIDE, _SIDE))
            image.save(jpegs, "JPEG", quality=80)
            starts.append(jpegs.tell())
        return cls(np.frombuffer(jpegs.getvalue(), np.uint8), np.array(starts, np.int64))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, index: int) -> Pixels:
        jpeg = self.jpegs[self.starts[index] : self.starts[index + 1]]
        with Image.open(io.BytesIO(jpeg.tobytes()), formats=["JPEG"]) as image:
            require(max(image.size) <= _SIDE, "a stored picture")
            return np.array(image.convert("RGB"))

    def check_stored(self) -> None:
        require_array(self.jpegs, np.uint8, (None,))
        require_array(self.starts, np.int64, (None,), within=range(len(self.jpegs) + 1))
