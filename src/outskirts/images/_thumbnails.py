"""Make and open the small copies of the good images that a model keeps."""

import io

import numpy as np
from PIL import Image

from outskirts._core.errors import InputError
from outskirts.images._source import Pixels
from outskirts.predictors import LONGEST_SIDE, Thumbnails

_SIDE = 160


def make_thumbnails(images: Pixels) -> Thumbnails:
    jpegs, starts = io.BytesIO(), [0]
    for pixels in images:
        image = Image.fromarray(pixels)
        image.thumbnail((_SIDE, _SIDE))
        image.save(jpegs, "JPEG", quality=80)
        starts.append(jpegs.tell())
    return Thumbnails(np.frombuffer(jpegs.getvalue(), np.uint8), np.array(starts, np.int64))


def open_thumbnail(thumbnails: Thumbnails, index: int) -> Pixels:
    try:
        with Image.open(io.BytesIO(thumbnails.jpeg(index)), formats=["JPEG"]) as image:
            if max(image.size) > LONGEST_SIDE:
                raise InputError("it is too large")
            return np.array(image.convert("RGB"))
    except Exception as error:  # Decoders raise errors of many kinds on a damaged file.
        raise InputError("The model's copy of a good image is damaged.") from error
