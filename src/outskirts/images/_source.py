"""The one loader: any input as a sequence of images that are read only when asked for."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from outskirts._core.errors import InputError
from outskirts._core.stored import require
from outskirts.images._files import (
    Unreadable,
    as_colour,
    check_header,
    is_deep,
    list_images,
    read_upright,
)

Pixels: TypeAlias = NDArray[np.uint8]

LONGEST_SIDE = 2048  # Of what a network is given.
_SURVEYED = 32
_WHITES = (1.0, 255.0, 1023.0, 4095.0, 16383.0, 65535.0)


class SkippedImageWarning(UserWarning):
    """Some files could not be read."""


@dataclass(frozen=True)
class Conversion:
    """How every image, of any size or depth, becomes a network's input."""

    width: int
    height: int
    white: float | None = None  # The level that is white in an image of over eight bits.

    def apply(self, image: Image.Image) -> Pixels:
        size = self.width, self.height
        return np.array(as_colour(image, self.white).resize(size, Image.Resampling.BICUBIC))

    def check_stored(self) -> None:
        for side in self.width, self.height:
            require(isinstance(side, int) and 0 < side <= LONGEST_SIDE, "the image size")
        require(self.white is None or 0 < self.white < np.inf, "the white level")


class Images:
    """Arrays, Pillow images or files. Files that cannot be read gather in `skipped`."""

    def __init__(self, items: Sequence[Any] | Pixels) -> None:
        self.items = items
        self.skipped: dict[int, str] = {}

    @classmethod
    def of(cls, X: Any) -> Self:
        if isinstance(X, cls):
            return X
        if isinstance(X, str | PathLike):
            X = [X] if Path(X).is_file() else list_images(X)
        elif hasattr(X, "shape") and len(X.shape) > 1:
            X = _checked_array(np.asarray(X), stacked=True)
        elif not hasattr(X, "__iter__"):
            raise InputError("Give an array of images, a list of images or paths, or a folder.")
        images = cls(X if isinstance(X, np.ndarray) else list(X))
        if not len(images):
            raise InputError("There are no images.")
        for index, item in enumerate(images.items):
            if isinstance(item, str | PathLike):
                images._try(check_header, index)
        return images

    def __len__(self) -> int:
        return len(self.items)

    def open(self, index: int) -> Image.Image | None:
        item = self.items[index]
        if isinstance(item, str | PathLike):
            return None if index in self.skipped else self._try(read_upright, index)
        if isinstance(item, Image.Image):
            return item
        pixels = _checked_array(np.asarray(item), stacked=False)
        return Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)

    def read(self, index: int, conversion: Conversion) -> Pixels | None:
        item = self.items[index]
        shape = conversion.height, conversion.width, 3
        if isinstance(item, np.ndarray) and (item.dtype, item.shape) == (np.uint8, shape):
            return np.array(item, order="C")
        image = self.open(index)
        return None if image is None else conversion.apply(image)

    def survey(self) -> Conversion:
        """Give the usual size, and the white level, of a few images from all over the input."""
        sizes, peaks = [], []
        for image in self._spread():
            sizes.append(image.size)
            if is_deep(image):
                peaks.append(np.nan_to_num(np.asarray(image), posinf=0).max())
        self.require_some()
        white = None
        # Cameras put 10, 12 or 14 bits in 16-bit files. Beside 8-bit files, all 16 are in use.
        if len(peaks) == len(sizes):
            white = next((level for level in _WHITES if level >= max(peaks)), float(max(peaks)))
        width, height = np.median(sizes, axis=0).astype(int).tolist()
        return Conversion(width, height, white)

    def require_some(self) -> None:
        if len(self.skipped) == len(self):
            raise InputError(f"No image could be read: {self._named_skips()}.")

    def warn_of_skips(self) -> None:
        if self.skipped:
            warnings.warn(f"Skipped {self._named_skips()}.", SkippedImageWarning, stacklevel=3)

    def skipped_files(self) -> dict[str, str]:
        return {str(self.items[index]): why for index, why in sorted(self.skipped.items())}

    def _named_skips(self) -> str:
        named = [f"{name} ({why})" for name, why in self.skipped_files().items()]
        return ", ".join(named[:5]) + (f" and {len(named) - 5:,} more" if named[5:] else "")

    def _spread(self) -> Iterator[Image.Image]:
        """Yield the first readable image of each of a few equal stretches."""
        for stretch in np.array_split(np.arange(len(self)), _SURVEYED):
            if image := next(filter(None, map(self.open, stretch.tolist())), None):
                yield image

    def _try(self, action: Callable[[Path], Any], index: int) -> Any:
        try:
            return action(Path(self.items[index]))
        except Unreadable as error:
            self.skipped[index] = str(error)
            return None


def _checked_array(array: NDArray, *, stacked: bool) -> Pixels:
    shape = array.shape[stacked:]
    if array.dtype != np.uint8:
        raise InputError(f"Images must be uint8, from 0 to 255, not {array.dtype}.")
    # A stack of grey images three pixels wide is far more likely one colour image.
    if len(shape) not in (2, 3) or min(shape[:2]) < 5 or shape[2:] not in ((), (1,), (3,), (4,)):
        wanted = "(N, H, W) or (N, H, W, C)" if stacked else "(H, W) or (H, W, C)"
        raise InputError(
            f"Images must have the shape {wanted}, at least 5 pixels a side and with 1, 3 or 4 "
            f"channels, not {array.shape}."
        )
    return array
