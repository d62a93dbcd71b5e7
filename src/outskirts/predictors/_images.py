"""How images are read, and what `ImageDetector` keeps of the good ones. None of it needs torch."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from outskirts._core.arrays import Bytes, Floats32, Indices
from outskirts._core.schema import Predictor, Range, Rule, Shape

LONGEST_SIDE = 2048  # Of what a network is given.


class Conversion(Predictor, eq=True):
    """How every image, of any size or depth, becomes 8-bit colour of one size."""

    width: Annotated[int, Range(least=1, most=LONGEST_SIDE)]
    height: Annotated[int, Range(least=1, most=LONGEST_SIDE)]
    white: Annotated[float | None, Range(above=0)] = None  # In an image of over eight bits.
    # The grey under transparent pixels. Both black and white drawings show on it.
    backdrop: Annotated[int, Range(least=0, most=255)] = 128


class FeatureExtraction(Predictor, eq=True):
    """How a pretrained backbone is fed and read, where its own files do not say."""

    image_mean: Annotated[tuple[Annotated[float, Range(least=0, most=1)], ...], Shape(3)]
    image_std: Annotated[tuple[Annotated[float, Range(least=1e-3, most=1)], ...], Shape(3)]
    early_layer: Annotated[float, Range(least=0, below=1)]  # As a share of a transformer's depth.
    resnet_stride: Annotated[int, Range(least=8, most=64)]  # The side of a ResNet's patch.


class PatchBank(Predictor):
    """Whitened patches of good images. An image scores by its patches farthest from them."""

    centre: Annotated[Floats32, Shape("features")]
    axes: Annotated[Floats32, Shape("features", "axes")]
    patches: Annotated[NDArray[np.float16], Shape("patches", "axes")]
    owners: Annotated[Indices, Shape("patches")]  # The image that each came from.
    worst_share: Annotated[float, Range(above=0, most=1)]

    def image_distance(self, distances: Floats32) -> float:
        """Give the mean of the largest of one image's patch distances."""
        count = int(np.ceil(self.worst_share * len(distances)))
        return float(np.sort(distances)[-count:].mean())


class ImageBank(Predictor):
    """Each good image as a unit vector. An image scores by its distance to a blend of these."""

    embeddings: Annotated[
        NDArray[np.float16], Shape("images", "features"), Rule(lambda bank: bank.n_images > 1)
    ]
    fingerprints: Annotated[Indices, Shape("images")]  # A good image is not its own neighbour.
    n_neighbors: Annotated[int, Range(least=1, most=1000)]
    ridge: Annotated[float, Range(least=1e-6, most=1e6)]  # A share of the mean squared distance.

    @property
    def n_images(self) -> int:
        return len(self.embeddings)


class ScoreFusion(Predictor):
    """A weighted geometric mean of the patch and image distances, each over its typical value."""

    typical_patch: Annotated[float, Range(least=1e-6, most=1e30)]
    typical_image: Annotated[float, Range(least=1e-6, most=1e30)]
    image_weight: Annotated[float, Range(least=0, most=1)]
    image_floor: Annotated[float, Range(above=0)]  # A twin must not hide a small flaw.

    def score(self, patch_distance: float, image_distance: float) -> float:
        patch = patch_distance / self.typical_patch
        image = max(image_distance / self.typical_image, self.image_floor)
        return float(patch ** (1 - self.image_weight) * image**self.image_weight)


class Thumbnails(Predictor):
    """Small copies of the good images, so that a saved model can show the nearest one."""

    jpegs: Annotated[Bytes, Shape("bytes")]  # One file after another.
    starts: Annotated[Indices, Shape("edges"), Range(least=0, most="bytes")]

    @property
    def n_images(self) -> int:
        return len(self.starts) - 1

    def jpeg(self, index: int) -> bytes:
        return self.jpegs[self.starts[index] : self.starts[index + 1]].tobytes()
