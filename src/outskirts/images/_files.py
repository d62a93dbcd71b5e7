"""Find image files, and open them as 8-bit colour whatever they hold."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from outskirts._core.errors import InputError

MOST_PIXELS = 80_000_000

# Pillow knows more, but some of those start other programs to decode a file.
_FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "WEBP", "GIF", "PPM", "JPEG2000", "AVIF")
_ENDINGS = {end for end, name in Image.registered_extensions().items() if name in _FORMATS}
_TOO_LARGE = f"over the limit of {MOST_PIXELS:,} pixels"


class Unreadable(Exception):
    """One image cannot be used. The message says why, in a few words."""


def list_files(folder: Path) -> list[Path]:
    """Give the files at any depth, sorted, without hidden ones."""
    found, seen = [], set()
    for parent, folders, names in os.walk(folder, onerror=_raise, followlinks=True):
        seen.add(Path(parent).resolve())
        below = sorted(name for name in folders if not name.startswith("."))
        folders[:] = [name for name in below if Path(parent, name).resolve() not in seen]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(found)


def is_image_name(path: Path) -> bool:
    return path.suffix.lower() in _ENDINGS


def list_images(folder: str | os.PathLike[str]) -> list[Path]:
    """Give a folder's image files, at any depth, in the order in which they are scored."""
    paths = list(filter(is_image_name, list_files(Path(folder))))
    if not paths:
        raise InputError(f"{folder} holds no images (PNG, JPEG, TIFF, BMP, WebP and the like).")
    return paths


def check_header(path: Path) -> None:
    """Refuse a file that is no image, or too large a one, without decoding it."""
    with warnings.catch_warnings(action="ignore"), _opened(path):
        pass


def read_upright(path: Path) -> Image.Image:
    with _opened(path) as image:
        image.load()
        return ImageOps.exif_transpose(image)


def is_deep(image: Image.Image) -> bool:
    """Tell whether the pixels have more than eight bits."""
    return image.mode[0] in "IF"


def as_colour(image: Image.Image, white: float | None, grey: int) -> Image.Image:
    """Convert to 8-bit RGB. Pillow's own conversion would clip deep pixels, not scale them."""
    if is_deep(image):
        white = white or (1.0 if image.mode == "F" else 65535.0)
        levels = np.nan_to_num(np.asarray(image, np.float32)).clip(0, white) * (255 / white)
        image = Image.fromarray(levels.round().astype(np.uint8))
    elif image.has_transparency_data:
        backdrop = Image.new("RGBA", image.size, (grey, grey, grey, 255))
        image = Image.alpha_composite(backdrop, image.convert("RGBA"))
    return image.convert("RGB")


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        if not path.is_file():  # Opening a pipe would wait for ever.
            raise Unreadable("no such file")
        with Image.open(path, formats=[name for name in _FORMATS if name in Image.OPEN]) as image:
            if image.width * image.height > MOST_PIXELS:
                raise Unreadable(_TOO_LARGE)
            yield image
    except (Unreadable, MemoryError):
        raise
    except Image.DecompressionBombError as error:
        raise Unreadable(_TOO_LARGE) from error
    except UnidentifiedImageError as error:
        raise Unreadable("not an image") from error
    except Exception as error:  # Decoders raise errors of many kinds on a damaged file.
        raise Unreadable(getattr(error, "strerror", None) or "truncated or damaged") from error


def _raise(error: OSError) -> None:
    raise error
