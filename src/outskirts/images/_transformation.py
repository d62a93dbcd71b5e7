"""A Wide ResNet that learns the good images by telling their transformed copies apart."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from outskirts._core.errors import InputError
from outskirts._core.stored import require, require_array
from outskirts._core.validation import require_count
from outskirts.images._networks import WideResNet, base_channels
from outskirts.images._runtime import Runtime
from outskirts.images._trained import TrainedEstimator, require_size
from outskirts.images._training import FilterMuon, Trainer, adamw
from outskirts.images._whitening import whitening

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

    `transformations`, `depth`, `width` and `steps` come from the `preset` unless they are given.
    docs/images.md describes the parameters.
    """

    origin_: NDArray[np.float32]
    axes_: list[NDArray[np.float32]]
    centres_: list[NDArray[np.float32]]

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

    def check_stored(self) -> None:
        super().check_stored()
        recipe = self._recipe()
        count, channels = recipe.transformations, base_channels(recipe.width)
        require(len(self.axes_) == len(self.centres_) == 2, "the centres")
        require_array(self.origin_, np.float32, (12 * channels,), finite=True)
        for level, size in enumerate((4 * channels, 8 * channels)):
            require_array(self.axes_[level], np.float32, (count, size, size), finite=True)
            require_array(self.centres_[level], np.float32, (count, 1, size), finite=True)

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

    def _network(self) -> nn.Module:
        recipe = self._recipe()
        return WideResNet(recipe.depth, recipe.width, recipe.stride, recipe.transformations)

    def _train(self, trainer: Trainer) -> None:
        recipe = self._recipe()
        kinds = TRANSFORMATIONS[recipe.transformations]
        # A random change must not pass for one of the transformations.
        mirrors, shifts, _ = kinds[-1]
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
            for kind in TRANSFORMATIONS[self._recipe().transformations]
        )
        with runtime.autocast():
            return torch.stack([torch.cat(network.features(c), 1) for c in copies], 1).float().cpu()

    def _summarise(self, features: Tensor) -> None:
        # The last level is compared by what sets the transformations apart, so its mean goes.
        origin = features.mean((0, 1))
        origin[len(origin) // 3 :] = 0
        self.origin_, self.axes_, self.centres_ = origin.numpy(), [], []
        for level in _levels(features - origin):
            centres = level.mean(1, keepdim=True)
            axes = torch.stack([whitening(rows, _RIDGE) for rows in level - centres])
            self.axes_.append(axes.numpy())
            self.centres_.append((centres @ axes).numpy())

    def _distances(self, features: Tensor) -> Tensor:
        """Give the geometric mean, over the levels, of the copies' cosine distances to centres."""
        levels, distances = _levels(features - torch.from_numpy(self.origin_)), []
        for level, *stored in zip(levels, self.axes_, self.centres_, strict=True):
            axes, centres = map(torch.from_numpy, stored)
            # Unlike 1 - cosine, this keeps its digits at small angles.
            gaps = functional.normalize(level @ axes, dim=2) - functional.normalize(centres, dim=2)
            distances.append(gaps.square().sum(2).mean(0) / 2)
        return torch.stack(distances).prod(0).sqrt()


def transformed(images: Tensor, mirrored: bool, shift: tuple[int, ...], turns: int) -> Tensor:
    if mirrored:
        images = images.flip(3)
    if any(shift):
        side = images.shape[2]
        left, top = (side // 4 * (1 + quarters) for quarters in shift)
        padded = functional.pad(images, [side // 4] * 4, "reflect")
        images = padded[:, :, top : top + side, left : left + side]
    return images.rot90(turns, (2, 3))


def _levels(features: Tensor) -> tuple[Tensor, ...]:
    """Split into the last and the middle level's, each as (transformation, image, feature)."""
    return features.transpose(0, 1).tensor_split([features.shape[2] // 3], 2)
