"""The one loader: any input as a sequence of images that are read only when asked for."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from outskirts._core.errors import InputError
from outskirts.images._files import (
    Unreadable,
    as_colour,
    check_header,
    is_deep,
    list_images,
    read_upright,
)
from outskirts.predictors import Conversion

Pixels: TypeAlias = NDArray[np.uint8]

_SURVEYED = 32
_WHITES = (1.0, 255.0, 1023.0, 4095.0, 16383.0, 65535.0)


class SkippedImageWarning(UserWarning):
    """Some files could not be read."""


class Images:
    """Arrays, Pillow images or files, each read only when asked for.

    Parameters
    ----------
    items : sequence
        The images. `Images.of` also takes a folder, and checks what it is given.

    Attributes
    ----------
    skipped : dict of int to str
        The position of each file that could not be read, and why.

    Examples
    --------
    >>> import numpy as np
    >>> from outskirts.images import Images
    >>> len(Images.of(np.zeros((2, 8, 8), np.uint8)))
    2
    """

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
        if (image := self.open(index)) is None:
            return None
        colour = as_colour(image, conversion.white, conversion.backdrop)
        size = conversion.width, conversion.height
        return np.array(colour.resize(size, Image.Resampling.BICUBIC))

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
