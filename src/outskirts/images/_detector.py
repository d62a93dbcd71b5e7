"""The default detector: nearest neighbours among a pretrained network's features."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from sklearn.utils.validation import check_is_fitted

from outskirts._core.arrays import Floats, Indices
from outskirts._core.errors import InputError
from outskirts._core.stored import require, require_array
from outskirts._core.validation import require_count
from outskirts.images._album import Album
from outskirts.images._backbone import Backbone, load_backbone
from outskirts.images._bank import PatchBank, PatchSearch
from outskirts.images._estimator import FEWEST_IMAGES, ImageEstimator, fingerprint, in_pieces
from outskirts.images._runtime import Runtime, torch_threads
from outskirts.images._source import LONGEST_SIDE, Conversion, Images, Pixels

_AUTO_SIDES = 224, 448
_MOST_PATCHES = 256_000  # Sets the time and memory of a fit: 1,000 images at 224 pixels.
_MOST_WHITENING_IMAGES = 64
_WORST_SHARE = 0.01
_BLENDED, _BLEND_RIDGE = 30, 0.03


@dataclass(frozen=True)
class Finding:
    """What `ImageDetector.inspect` says of one image."""

    score: float  # Higher is more outlying, and a typical good image has 1.
    image: Pixels  # As the backbone saw it.
    heatmap: NDArray[np.float32] | None = None  # For each pixel. A typical good image peaks near 1.
    nearest: Pixels | None = None  # A small copy of the most similar good image.


class ImageDetector(ImageEstimator):
    """Flag images that are of another kind than the good ones, or that have a small flaw.

    The score joins two distances to the good images: that of the image as a whole, and that of
    its most unusual patches. docs/images.md describes the parameters.
    """

    def __init__(
        self,
        *,
        backbone: str | os.PathLike[str] = "facebook/dinov2-small",
        image_size: int | str = "auto",
        bank_size: int = 16_384,
        max_images: int | str = "auto",
        false_alarm_rate: float = 0.01,
        device: str = "auto",
        precision: str = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.backbone = backbone
        self.image_size = image_size
        self.bank_size = bank_size
        self.max_images = max_images
        self.false_alarm_rate = false_alarm_rate
        self.device = device
        self.precision = precision
        self.random_state = random_state
        self.n_jobs = n_jobs

    def inspect(self, X: Any) -> Iterator[Finding | None]:
        """Yield each image's score, heat map and nearest good image, or None if it is unread."""
        check_is_fitted(self)
        images = Images.of(X)
        for compared in self._compared(images):
            if compared is None:
                yield None
                continue
            pixels, score, distances, nearest = compared
            heat = Image.fromarray(distances / np.float32(self.typical_[0]))
            heatmap = np.array(heat.resize(pixels.shape[1::-1], Image.Resampling.BILINEAR))
            yield Finding(score, pixels, heatmap, self.album_[nearest])
        images.require_some()
        images.warn_of_skips()

    def heatmaps(self, X: Any) -> NDArray[np.float32]:
        """Give how unusual each pixel is, as (N, height, width) at the size that was fitted."""
        findings = list(self.inspect(X))
        blank = np.full((self.conversion_.height, self.conversion_.width), np.nan, np.float32)
        return np.stack([getattr(finding, "heatmap", blank) for finding in findings])

    def stored_state(self) -> dict[str, Any]:
        return vars(self) | {"backbone": os.fspath(self.backbone)}

    def check_stored(self) -> None:
        super().check_stored()
        require(isinstance(self.bank_, PatchBank) and isinstance(self.album_, Album), "the bank")
        require_array(self.wholes_, np.float16, (len(self.album_), None), finite=True)
        require_array(self.fingerprints_, np.int64, (len(self.album_),))
        require_array(self.typical_, np.float64, (2,), finite=True)
        require(len(self.album_) >= FEWEST_IMAGES and self.typical_.min() > 0, "the good images")
        require(isinstance(self.backbone, str), "the backbone's name")
        require(isinstance(self.backbone_sha256_, str), "the backbone's checksum")
        require(isinstance(self.backbone_revision_, str | None), "the backbone's revision")

    def _plan(self, usual: Conversion, runtime: Runtime) -> tuple[Conversion, int]:
        """Keep the images' shape, and their resolution as far as time allows."""
        require_count("bank_size", self.bank_size, least=64)
        native = (usual.width * usual.height) ** 0.5
        side = float(np.clip(native, *_AUTO_SIDES))
        if self.image_size != "auto":
            side = require_count('image_size, unless "auto",', self.image_size, least=28)
        stride = load_backbone(os.fspath(self.backbone), runtime).stride
        columns, rows = (
            int(np.clip(round(length * side / native / stride), 1, LONGEST_SIDE // stride))
            for length in (usual.width, usual.height)
        )
        most = max(FEWEST_IMAGES, min(1000, _MOST_PATCHES // (rows * columns)))
        if self.max_images != "auto":
            most = require_count('max_images, unless "auto",', self.max_images, FEWEST_IMAGES)
        return replace(usual, width=columns * stride, height=rows * stride), most

    def _learn(
        self, pixels: Pixels, runtime: Runtime, rng: np.random.Generator
    ) -> tuple[Floats, Indices]:
        backbone = load_backbone(os.fspath(self.backbone), runtime)
        wholes, patches = _describe(pixels, backbone, runtime)
        # The images that set the whitening look a little too normal to set the threshold.
        count = len(pixels)
        whitened_by, unseen = np.split(
            rng.permutation(count), [min(count // 4, _MOST_WHITENING_IMAGES)]
        )
        with torch_threads(1):
            self.bank_ = PatchBank.build(patches, whitened_by, self.bank_size, runtime, rng)
        self.wholes_ = wholes.numpy()
        self.fingerprints_ = np.array([fingerprint(image) for image in pixels], np.int64)
        self.album_ = Album.of(pixels)
        self.backbone_revision_, self.backbone_sha256_ = backbone.revision, backbone.sha256
        search = PatchSearch(self.bank_, runtime)

        def left_out(index: int) -> tuple[float, float]:
            worst = _worst(search.distances(patches[index], index))
            return worst, self._nearest_whole(wholes[index], index)[0]

        parts = np.array(list(in_pieces(left_out, count, runtime, "Setting the threshold")))
        self.typical_ = np.median(parts[unseen], axis=0).clip(1e-6)
        return np.array([self._joined(*part) for part in parts]), np.sort(unseen)

    def _scores(self, images: Images) -> Iterator[float]:
        return (compared[1] if compared else np.nan for compared in self._compared(images))

    def _compared(self, images: Images) -> Iterator[tuple[Pixels, float, NDArray, int] | None]:
        """Yield each image's pixels, score, grid of patch distances and nearest good image."""
        runtime = self._runtime()
        if self.backbone_revision_ is None and not Path(self.backbone).is_dir():
            raise InputError(
                f"The backbone's folder, {self.backbone}, is gone. Give its new place."
            )
        backbone = load_backbone(os.fspath(self.backbone), runtime, self.backbone_revision_)
        if backbone.sha256 != self.backbone_sha256_:
            raise InputError(
                f"The weights of {self.backbone} are not those that the model was fitted with "
                f"(SHA-256 {self.backbone_sha256_[:12]}...). Give that backbone, or fit again."
            )
        search = PatchSearch(self.bank_, runtime)
        known = {mark: index for index, mark in enumerate(self.fingerprints_.tolist())}

        def compare(index: int) -> tuple[Pixels, float, NDArray, int] | None:
            if (pixels := images.read(index, self.conversion_)) is None:
                return None
            itself = known.get(fingerprint(pixels), -1)  # A good image is not its own neighbour.
            whole, patches = (part.half() for part in backbone.features(pixels))
            distances = search.distances(patches.flatten(0, 1), itself)
            apart, nearest = self._nearest_whole(whole, itself)
            score = self._joined(_worst(distances), apart)
            return pixels, score, distances.reshape(patches.shape[:2]), nearest

        return in_pieces(compare, len(images), runtime, "Scoring images")

    def _nearest_whole(self, whole: torch.Tensor, without: int) -> tuple[float, int]:
        """Give the cosine distance to the best blend of the nearest good images, and the nearest.

        A blend covers the gaps between good images, which are wide where they are few or varied.
        """
        gaps = torch.from_numpy(self.wholes_).float() - whole.cpu()
        order = gaps.square().sum(1).argsort(stable=True)
        nearest = order[order != without][:_BLENDED]
        products = gaps[nearest].double() @ gaps[nearest].double().T
        products.diagonal().add_(_BLEND_RIDGE * products.diagonal().mean() + 1e-12)
        # The least squared length of a blend whose weights sum to 1.
        least = 1 / torch.linalg.solve(products, products.new_ones(len(nearest))).sum()
        return float(least) / 2, int(nearest[0])

    def _joined(self, worst_patches: float, apart: float) -> float:
        """Give a weighted geometric mean of the two distances, each over its typical value.

        Where good images are nearly alike, a defect is a detail and patches lead. Where they
        differ widely, so do their patches, and the image as a whole says more.
        """
        typical_patches, typical_apart = self.typical_
        weight = min(0.1 + 2 * typical_apart, 0.5)
        whole = max(apart / typical_apart, 0.25)  # A twin must not hide a small flaw.
        return float((worst_patches / typical_patches) ** (1 - weight) * whole**weight)


def _describe(
    pixels: Pixels, backbone: Backbone, runtime: Runtime
) -> tuple[torch.Tensor, torch.Tensor]:
    """Give every image's features, in half precision and in one block to spare memory."""
    described = in_pieces(lambda i: backbone.features(pixels[i]), len(pixels), runtime, "Learning")
    for index, (whole, grid) in enumerate(described):
        if index == 0:
            wholes = torch.empty(len(pixels), *whole.shape, dtype=torch.half)
            patches = torch.empty(len(pixels), *grid.shape, dtype=torch.half)
        wholes[index], patches[index] = whole, grid
    return wholes, patches.flatten(1, 2)


def _worst(distances: NDArray[np.float32]) -> float:
    return float(np.sort(distances)[-int(np.ceil(_WORST_SHARE * len(distances))) :].mean())
