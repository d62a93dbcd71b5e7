"""The image problems: one class against the rest, solar cells, and flaws drawn on photographs."""

import gzip
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

FASHION = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist.
TEXTURES, OBJECTS = ("brick", "grass", "gravel"), ("coffee", "coins")
SIDE = 256


@dataclass
class Problem:
    good: np.ndarray
    test: np.ndarray
    defective: np.ndarray


@cache
def labelled(data: Path, name: str) -> dict[str, np.ndarray]:
    """Give 1,000 training and 200 test images of each of ten classes."""
    if name != "fashion":
        return dict(np.load(data / "images" / f"{name}.npz"))
    arrays = {}
    for part, stem, count in ("train", "train", 1000), ("test", "t10k", 200):
        pixels = gzip.decompress((FASHION / f"{stem}-images-idx3-ubyte.gz").read_bytes())
        labels = gzip.decompress((FASHION / f"{stem}-labels-idx1-ubyte.gz").read_bytes())
        y = np.frombuffer(labels, np.uint8, offset=8)
        kept = first_of_each(y, count)
        arrays[f"x_{part}"] = np.frombuffer(pixels, np.uint8, offset=16).reshape(-1, 28, 28)[kept]
        arrays[f"y_{part}"] = y[kept]
    return arrays


def first_of_each(labels: np.ndarray, count: int) -> np.ndarray:
    return np.concatenate([np.flatnonzero(labels == label)[:count] for label in range(10)])


def one_class(data: Path, name: str, label: int, n_good: int = 1000, n_test: int = 200) -> Problem:
    arrays = labelled(data, name)
    tested = first_of_each(arrays["y_test"], n_test)
    good = arrays["x_train"][arrays["y_train"] == label][:n_good]
    return Problem(good, arrays["x_test"][tested], arrays["y_test"][tested] != label)


def solar_cells(data: Path) -> Problem:
    good, sound, broken = (
        np.stack([Image.open(p) for p in sorted((data / "images/solar_cells" / part).iterdir())])
        for part in ("train/good", "test/good", "test/defective")
    )
    defective = np.repeat([False, True], [len(sound), len(broken)])
    return Problem(good, np.concatenate([sound, broken]), defective)


def drawn_flaws(name: str) -> Problem:
    """Views of one of scikit-image's photographs, of which 30 get a small flaw each."""
    import skimage.data

    photo = Image.fromarray(getattr(skimage.data, name)()).convert("RGB")
    rng = np.random.default_rng(0)
    views = [_view(photo, name in TEXTURES, index >= 40, rng) for index in range(90)]
    views[60:] = [_flawed(view, index % 3, rng) for index, view in enumerate(views[60:])]
    noisy = np.stack(views) * rng.uniform(0.9, 1.1, (90, 1, 1, 1))
    noisy += rng.normal(0, 3, noisy.shape)
    pixels = noisy.clip(0, 255).astype(np.uint8)
    return Problem(pixels[:40], pixels[40:], np.arange(50) >= 20)


def _view(photo: Image.Image, texture: bool, tested: bool, rng: np.random.Generator) -> Image.Image:
    """Crop a texture, from the lower half for a test image, or turn and shift an object."""
    if texture:
        left, top = int(rng.integers(512 - 192)), int(rng.integers(64)) + 256 * tested
        return photo.crop((left, top, left + 192, top + 192)).resize((SIDE, SIDE))
    moved = photo.rotate(rng.uniform(-8, 8), Image.Resampling.BICUBIC)
    half = 0.42 * min(photo.size)
    x, y = np.array(photo.size) / 2 + rng.uniform(-8, 8, 2)
    return moved.resize((SIDE, SIDE), box=(x - half, y - half, x + half, y + half))


def _flawed(view: Image.Image, kind: int, rng: np.random.Generator) -> Image.Image:
    """Add a scratch, a stain or a smudge, each under 1% of the picture."""
    mask = Image.new("L", view.size)
    x, y = rng.uniform(40, SIDE - 40, 2)
    if kind == 0:
        dx, dy = 22 * np.cos(rng.uniform(0, np.pi) - np.array([0, np.pi / 2]))
        ImageDraw.Draw(mask).line((x - dx, y - dy, x + dx, y + dy), fill=200, width=2)
        paint = Image.new("RGB", view.size, ("black", "white")[rng.integers(2)])
    else:
        dx, dy = rng.uniform(6, 10, 2) + 4 * (kind == 2)
        ImageDraw.Draw(mask).ellipse((x - dx, y - dy, x + dx, y + dy), fill=255)
        paint = view.point(lambda v: v // 2) if kind == 1 else view.filter(ImageFilter.BoxBlur(5))
    return Image.composite(paint, view, mask.filter(ImageFilter.GaussianBlur(0.7)))
