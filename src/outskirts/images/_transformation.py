"""A Wide ResNet that learns the good images by telling their transformed copies apart."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Annotated, Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from outskirts._core.errors import InputError
from outskirts._core.schema import Has
from outskirts._core.validation import require_count
from outskirts.images._networks import WideResNet, base_channels
from outskirts.images._runtime import Runtime
from outskirts.images._trained import TrainedEstimator, require_size
from outskirts.images._training import FilterMuon, Trainer, adamw
from outskirts.images._whitening import whitening
from outskirts.predictors import ResNetArchitecture, TransformationCentres, Transformations

_FILTER_RATE, _RATE = 0.04, 0.005
_RIDGE = 0.1
_ALL_SHIFTS = list(product((0, 1, -1), repeat=2))

# By their number: every (mirrored, shift, quarter turns). A shift is in quarters of the side.
TRANSFORMATIONS = {
    4 * len(mirrors) * len(shifts): list(product(mirrors, shifts, range(4)))
    for mirrors in ([False], [False, True])
    for shifts in ([(0, 0)], [(0, 0), (1, 0), (0, 1)], _ALL_SHIFTS)
}


@dataclass(frozen=True)
class Recipe:
    transformations: int
    depth: int
    width: float
    stride: int
    steps: int


PRESETS = {
    "cpu": Recipe(transformations=4, depth=10, width=2, stride=2, steps=1200),
    "full": Recipe(transformations=72, depth=16, width=4, stride=1, steps=20_000),
}


class TransformationNet(TrainedEstimator):
    """Flag images whose transformed copies are unlike the good images' copies.

    Parameters
    ----------
    preset : {"cpu", "full"}, default="cpu"
        Sets the next four, unless they are given. "cpu" is WRN-10-2 at half resolution, with 4
        transformations and 1,200 steps. "full" is WRN-16-4, with 72 and 20,000.
    transformations : int, optional
        4 quarter turns; 12 or 36 with shifts; 8, 24 or 72 with mirroring too.
    depth : int, optional
        The Wide ResNet's layers: 10, 16, 22, 28, 34 or 40.
    width : float, optional
        The first layer has 16 times as many channels.
    steps : int, optional
        The batches of training.
    image_size, batch_size, max_images
        As in `MomentumSVDD`.
    false_alarm_rate, device, precision, random_state, n_jobs
        As in `ImageDetector`.

    Attributes
    ----------
    fitted_indices_, outlier_scores_, calibration_scores_, offset_
        As in `ImageDetector`.

    References
    ----------
    Golan and El-Yaniv (2018). Deep anomaly detection using geometric transformations.

    Zagoruyko and Komodakis (2016). Wide residual networks.

    Examples
    --------
    >>> import numpy as np
    >>> from outskirts import TransformationNet
    >>> good = np.random.default_rng(0).integers(100, 156, (12, 32, 32), np.uint8)
    >>> model = TransformationNet(width=0.25, steps=2, batch_size=8).fit(good)
    >>> model.score_samples(good[:3]).shape
    (3,)
    """

    architecture_: Annotated[ResNetArchitecture, Has(n_classes="copies", n_features="features")]
    transformations_: Annotated[Transformations, Has(n_copies="copies")]
    centres_: Annotated[TransformationCentres, Has(n_copies="copies", n_features="features")]

    def __init__(
        self,
        *,
        preset: str = "cpu",
        transformations: int | None = None,
        depth: int | None = None,
        width: float | None = None,
        steps: int | None = None,
        image_size: int = 32,
        batch_size: int = 64,
        max_images: int = 6000,
        false_alarm_rate: float = 0.01,
        device: str = "auto",
        precision: str = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.preset = preset
        self.transformations = transformations
        self.depth = depth
        self.width = width
        self.steps = steps
        self.image_size = image_size
        self.batch_size = batch_size
        self.max_images = max_images
        self.false_alarm_rate = false_alarm_rate
        self.device = device
        self.precision = precision
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _recipe(self) -> Recipe:
        if self.preset not in PRESETS:
            raise InputError(f'preset must be "cpu" or "full", not {self.preset!r}.')
        given = {
            name: getattr(self, name) for name in ("transformations", "depth", "width", "steps")
        }
        recipe = replace(PRESETS[self.preset], **{k: v for k, v in given.items() if v is not None})
        if recipe.transformations not in TRANSFORMATIONS:
            raise InputError(f"transformations must be one of {sorted(TRANSFORMATIONS)}.")
        if require_size("depth", recipe.depth, 40, least=10) % 6 != 4:
            raise InputError(f"depth must be 10, 16, 22, 28, 34 or 40, not {recipe.depth}.")
        require_count("steps", recipe.steps)
        return recipe

    def _design(self) -> None:
        recipe = self._recipe()
        kinds = TRANSFORMATIONS[recipe.transformations]
        mirrored, shifts, turns = map(np.array, zip(*kinds, strict=True))
        self.transformations_ = Transformations(mirrored, shifts, turns, shift_parts=4)
        self.architecture_ = ResNetArchitecture(
            base_channels(recipe.width), recipe.depth, recipe.stride, len(kinds)
        )

    def _network(self) -> nn.Module:
        return WideResNet(self.architecture_)

    def _train(self, trainer: Trainer) -> None:
        recipe, kinds = self._recipe(), self.transformations_.each()
        # A random change must not pass for one of the transformations.
        mirrors, shifts, *_ = kinds[-1]
        reach = 0.12 if any(shifts) else 0.25

        def loss(images: Tensor) -> Tensor:
            images = trainer.varied(images, shift=reach, zoom=reach, mirror=not mirrors)
            labels = np.sort(np.resize(trainer.rng.permutation(len(kinds)), len(images)))
            drawn, counts = np.unique(labels, return_counts=True)
            groups = zip(images.split(counts.tolist()), drawn, strict=True)
            copies = torch.cat([transformed(group, *kinds[kind]) for group, kind in groups])
            answers = torch.from_numpy(labels).to(images.device)
            return functional.cross_entropy(trainer.forward(copies), answers)

        weights = list(trainer.network.parameters())
        optimizers = [
            FilterMuon([w for w in weights if w.ndim == 4], _FILTER_RATE, trainer.runtime.dtype),
            adamw([w for w in weights if w.ndim < 4], _RATE),
        ]
        trainer.train(loss, recipe.steps, optimizers, "Training")

    def _features(self, network: Any, images: Tensor, runtime: Runtime) -> Tensor:
        """Give (image, transformation, feature), with the two levels' features side by side."""
        copies = (
            transformed(images, *kind).contiguous(memory_format=torch.channels_last)
            for kind in self.transformations_.each()
        )
        with runtime.autocast():
            return torch.stack([torch.cat(network.features(c), 1) for c in copies], 1).float().cpu()

    def _summarise(self, features: Tensor) -> None:
        # The last level is compared by what sets the transformations apart, so its mean goes.
        origin = features.mean((0, 1))
        origin[len(origin) // 3 :] = 0
        stored = []
        for level in _levels(features - origin):
            centres = level.mean(1, keepdim=True)
            axes = torch.stack([whitening(rows, _RIDGE) for rows in level - centres])
            stored += [axes.numpy(), (centres @ axes).numpy()]
        self.centres_ = TransformationCentres(origin.numpy(), *stored)

    def _distances(self, features: Tensor) -> Tensor:
        """Give the geometric mean, over the levels, of the copies' cosine distances to centres."""
        good, distances = self.centres_, []
        last, middle = _levels(features - torch.from_numpy(good.origin))
        for level, stored in (
            (last, (good.last_axes, good.last_centres)),
            (middle, (good.middle_axes, good.middle_centres)),
        ):
            axes, centres = map(torch.from_numpy, stored)
            # Unlike 1 - cosine, this keeps its digits at small angles.
            gaps = functional.normalize(level @ axes, dim=2) - functional.normalize(centres, dim=2)
            distances.append(gaps.square().sum(2).mean(0) / 2)
        return torch.stack(distances).prod(0).sqrt()


def transformed(
    images: Tensor, mirrored: bool, shift: tuple[int, ...], turns: int, shift_parts: int
) -> Tensor:
    if mirrored:
        images = images.flip(3)
    if any(shift):
        side = images.shape[2]
        step = side // shift_parts
        left, top = (step * (1 + direction) for direction in shift)
        padded = functional.pad(images, [step] * 4, "reflect")
        images = padded[:, :, top : top + side, left : left + side]
    return images.rot90(turns, (2, 3))


def _levels(features: Tensor) -> tuple[Tensor, ...]:
    """Split into the last and the middle level's, each as (transformation, image, feature)."""
    return features.transpose(0, 1).tensor_split([features.shape[2] // 3], 2)
