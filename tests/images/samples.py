"""Generated images, and detectors small enough to fit in a moment without a download."""

from pathlib import Path

import numpy as np
from PIL import Image

import outskirts

GOLDEN = Path(__file__).parent / "golden"
BACKBONE = GOLDEN / "backbone"  # One untrained transformer layer.
NAMES = ("ImageDetector", "MomentumSVDD", "TransformationNet")

_SMALL = {
    "ImageDetector": {"backbone": BACKBONE, "image_size": 32, "bank_size": 256},
    "MomentumSVDD": {"width": 0.25, "pretrain_steps": 20, "steps": 10, "batch_size": 16},
    "TransformationNet": {"width": 0.25, "steps": 30, "batch_size": 16},
}


def small(name, **settings):
    return getattr(outskirts, name)(**_SMALL[name] | {"n_jobs": 1} | settings)


def stripes(count, seed=0, *, upright=False):
    """Noisy bands that fade towards the bottom. Upright ones are another kind of object."""
    rng = np.random.default_rng(seed)
    rows = np.arange(32)[:, None]
    waves = np.sin(rows * 0.8 + rng.uniform(0, 6.3, (count, 1, 1)))
    pixels = 150 + 50 * waves - 2 * rows + rng.normal(0, 6, (count, 32, 32))
    return (pixels.transpose(0, 2, 1) if upright else pixels).clip(0, 255).astype(np.uint8)


def spotted(count, seed=0):
    """Stripes with a barred spot at rows 8 to 12 and columns 20 to 24."""
    pixels = stripes(count, seed)
    pixels[:, 8:12, 20:24] = 255 * (np.arange(4) % 2)
    return pixels


def write(folder, images):
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{index:03}.png" for index in range(len(images))]
    for path, pixels in zip(paths, images, strict=True):
        Image.fromarray(pixels).save(path)
    return paths
