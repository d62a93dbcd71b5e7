"""The default detector: nearest neighbours among a pretrained network's features."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from sklearn.utils.validation import check_is_fitted

from outskirts._core.arrays import Floats, Indices
from outskirts._core.errors import InputError
from outskirts._core.schema import Has
from outskirts._core.validation import require_count
from outskirts.images._backbone import Backbone, load_backbone
from outskirts.images._bank import PatchSearch, build_bank
from outskirts.images._estimator import FEWEST_IMAGES, ImageEstimator, fingerprint, in_pieces
from outskirts.images._runtime import Runtime, torch_threads
from outskirts.images._source import Images, Pixels
from outskirts.images._thumbnails import make_thumbnails, open_thumbnail
from outskirts.predictors import (
    LONGEST_SIDE,
    Conversion,
    FeatureExtraction,
    ImageBank,
    PatchBank,
    ScoreFusion,
    Thumbnails,
)

_AUTO_SIDES = 224, 448
_MOST_PATCHES = 256_000  # Sets the time and memory of a fit: 1,000 images at 224 pixels.
_MOST_WHITENING_IMAGES = 64
_BLENDED, _BLEND_RIDGE = 30, 0.03
_EXTRACTION = FeatureExtraction(  # The colours are ImageNet's.
    (0.485, 0.456, 0.406), (0.229, 0.224, 0.225), early_layer=0.75, resnet_stride=16
)
_MISMATCH = "The model does not match its backbone's sizes, so one of them is damaged."


@dataclass(frozen=True)
class Finding:
    """What `ImageDetector.inspect` says of one image.

    Attributes
    ----------
    score : float
        Higher is more outlying, and a typical good image has 1.
    image : ndarray of shape (height, width, 3)
        The image as the backbone saw it.
    heatmap : ndarray of shape (height, width) or None
        How unusual each pixel is. A typical good image peaks near 1.
    nearest : ndarray or None
        A thumbnail of the most similar good image.

    Examples
    --------
    >>> import numpy as np
    >>> from outskirts.images import Finding
    >>> Finding(2.5, np.zeros((8, 8, 3), np.uint8)).score
    2.5
    """

    score: float
    image: Pixels
    heatmap: NDArray[np.float32] | None = None
    nearest: Pixels | None = None


class ImageDetector(ImageEstimator):
    """Flag images that are of another kind than the good ones, or that have a small flaw.

    The score joins two distances to the good images: that of the image as a whole, and that of
    its most unusual patches.

    Parameters
    ----------
    backbone : str or path-like, default="facebook/dinov2-small"
        A DINOv2, ViT or ResNet: its name on huggingface.co, or a folder that holds it.
    image_size : int or "auto", default="auto"
        Images keep their shape, at the area of a square of this side. "auto" keeps their own size,
        between 224 and 448.
    bank_size : int, default=16384
        The most patches to keep.
    max_images : int or "auto", default="auto"
        More good images than this are sampled. "auto" is from 1,000 at 224 pixels to 250 at 448.
    false_alarm_rate : float, default=0.01
        The share of new good images that `predict` aims to flag.
    device : str, default="auto"
        A torch device. "auto" takes a GPU if there is one.
    precision : {"auto", "float32", "bfloat16"}, default="auto"
        "auto" is bfloat16 where the hardware computes in it.
    random_state : int, RandomState, Generator or None, default=0
        Seeds the samples of images and patches.
    n_jobs : int, optional
        Threads; by default all cores.

    Attributes
    ----------
    fitted_indices_ : ndarray of shape (n_fitted,)
        The positions of the images that were used.
    outlier_scores_ : ndarray of shape (n_fitted,)
        Their scores. Higher is more outlying.
    calibration_scores_ : ndarray
        The scores that set the threshold, of good images that were scored as new ones.
    offset_ : float
        An image is flagged when `score_samples` is below this.
    backbone_revision_ : str or None
        The backbone's commit on huggingface.co, or None for a folder.
    backbone_sha256_ : str
        The checksum of its weights. Any others are refused.

    Examples
    --------
    >>> import numpy as np
    >>> from outskirts import ImageDetector
    >>> good = np.random.default_rng(0).integers(100, 156, (12, 64, 64), np.uint8)
    >>> model = ImageDetector().fit(good)  # doctest: +SKIP
    >>> model.heatmaps(good[:2]).shape  # doctest: +SKIP
    (2, 224, 224)
    """

    backbone_revision_: str | None
    backbone_sha256_: str
    extraction_: FeatureExtraction
    bank_: PatchBank
    image_bank_: Annotated[ImageBank, Has(n_images="images")]
    fusion_: ScoreFusion
    thumbnails_: Annotated[Thumbnails, Has(n_images="images")]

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
            heat = Image.fromarray(distances / np.float32(self.fusion_.typical_patch))
            heatmap = np.array(heat.resize(pixels.shape[1::-1], Image.Resampling.BILINEAR))
            yield Finding(score, pixels, heatmap, open_thumbnail(self.thumbnails_, nearest))
        images.require_some()
        images.warn_of_skips()

    def heatmaps(self, X: Any) -> NDArray[np.float32]:
        """Give how unusual each pixel is, as (N, height, width) at the size that was fitted."""
        findings = list(self.inspect(X))
        blank = np.full((self.conversion_.height, self.conversion_.width), np.nan, np.float32)
        return np.stack([getattr(finding, "heatmap", blank) for finding in findings])

    def stored_parameters(self) -> dict[str, Any]:
        return super().stored_parameters() | {"backbone": self._backbone_name()}

    def _backbone_name(self) -> str:
        if not isinstance(self.backbone, str | os.PathLike):
            raise InputError(f"backbone must be a name or a folder, not {self.backbone!r}.")
        return os.fspath(self.backbone)

    def _plan(self, usual: Conversion, runtime: Runtime) -> tuple[Conversion, int]:
        """Keep the images' shape, and their resolution as far as time allows."""
        require_count("bank_size", self.bank_size, least=64)
        native = (usual.width * usual.height) ** 0.5
        side = float(np.clip(native, *_AUTO_SIDES))
        if self.image_size != "auto":
            side = require_count('image_size, unless "auto",', self.image_size, least=28)
        stride = load_backbone(self._backbone_name(), _EXTRACTION, runtime).stride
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
        backbone = load_backbone(self._backbone_name(), _EXTRACTION, runtime)
        wholes, patches = _describe(pixels, backbone, runtime)
        # The images that set the whitening look a little too normal to set the threshold.
        count = len(pixels)
        whitened_by, unseen = np.split(
            rng.permutation(count), [min(count // 4, _MOST_WHITENING_IMAGES)]
        )
        with torch_threads(1):
            self.bank_ = build_bank(patches, whitened_by, self.bank_size, runtime, rng)
        fingerprints = np.array([fingerprint(image) for image in pixels], np.int64)
        self.image_bank_ = ImageBank(wholes.numpy(), fingerprints, _BLENDED, _BLEND_RIDGE)
        self.thumbnails_ = make_thumbnails(pixels)
        self.extraction_ = backbone.extraction
        self.backbone_revision_, self.backbone_sha256_ = backbone.revision, backbone.sha256
        search = PatchSearch(self.bank_, runtime)

        def left_out(index: int) -> tuple[float, float]:
            worst = self.bank_.image_distance(search.distances(patches[index], index))
            return worst, _blend_distance(self.image_bank_, wholes[index], index)[0]

        parts = np.array(list(in_pieces(left_out, count, runtime, "Setting the threshold")))
        self.fusion_ = _fit_fusion(parts[unseen])
        return np.array([self.fusion_.score(*part) for part in parts.tolist()]), np.sort(unseen)

    def _scores(self, images: Images) -> Iterator[float]:
        return (compared[1] if compared else np.nan for compared in self._compared(images))

    def _compared(self, images: Images) -> Iterator[tuple[Pixels, float, NDArray, int] | None]:
        """Yield each image's pixels, score, grid of patch distances and nearest good image."""
        runtime = self._runtime()
        backbone, search = self._fitted_backbone(runtime), PatchSearch(self.bank_, runtime)
        known = {mark: index for index, mark in enumerate(self.image_bank_.fingerprints.tolist())}
        widths = self.image_bank_.embeddings.shape[1], len(self.bank_.centre)

        def compare(index: int) -> tuple[Pixels, float, NDArray, int] | None:
            if (pixels := images.read(index, self.conversion_)) is None:
                return None
            itself = known.get(fingerprint(pixels), -1)  # A good image is not its own neighbour.
            whole, patches = (part.half() for part in backbone.features(pixels))
            if (len(whole), patches.shape[2]) != widths:
                raise InputError(_MISMATCH)
            distances = search.distances(patches.flatten(0, 1), itself)
            apart, nearest = _blend_distance(self.image_bank_, whole, itself)
            score = self.fusion_.score(self.bank_.image_distance(distances), apart)
            return pixels, score, distances.reshape(patches.shape[:2]), nearest

        return in_pieces(compare, len(images), runtime, "Scoring images")

    def _fitted_backbone(self, runtime: Runtime) -> Backbone:
        name = self._backbone_name()
        if self.backbone_revision_ is None and not Path(name).is_dir():
            raise InputError(f"The backbone's folder, {name}, is gone. Give its new place.")
        backbone = load_backbone(name, self.extraction_, runtime, self.backbone_revision_)
        if backbone.sha256 != self.backbone_sha256_:
            raise InputError(
                f"The weights of {name} are not those that the model was fitted with "
                f"(SHA-256 {self.backbone_sha256_[:12]}...). Give that backbone, or fit again."
            )
        if self.conversion_.width % backbone.stride or self.conversion_.height % backbone.stride:
            raise InputError(_MISMATCH)
        return backbone


def _blend_distance(bank: ImageBank, whole: torch.Tensor, without: int) -> tuple[float, int]:
    """Give the cosine distance to the best blend of the nearest good images, and the nearest.

    A blend covers the gaps between good images, which are wide where they are few or varied.
    """
    gaps = torch.from_numpy(bank.embeddings).float() - whole.cpu()
    order = gaps.square().sum(1).argsort(stable=True)
    nearest = order[order != without][: bank.n_neighbors]
    products = gaps[nearest].double() @ gaps[nearest].double().T
    products.diagonal().add_(bank.ridge * products.diagonal().mean() + 1e-12)
    # The least squared length of a blend whose weights sum to 1.
    least = 1 / torch.linalg.solve(products, products.new_ones(len(nearest))).sum()
    return float(least) / 2, int(nearest[0])


def _fit_fusion(distances: Floats) -> ScoreFusion:
    """Weigh the patch and image distances, given both for good images that were left out.

    Where good images are nearly alike, a defect is a detail and patches lead. Where they differ
    widely, so do their patches, and the image as a whole says more.
    """
    patch, image = np.median(distances, axis=0).clip(1e-6).tolist()
    return ScoreFusion(patch, image, min(0.1 + 2 * image, 0.5), image_floor=0.25)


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
