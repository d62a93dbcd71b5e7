"""Deep SVDD, with redundancy-reduction pretraining and a centre that follows the features."""

from itertools import islice
from numbers import Real
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from outskirts._core.errors import InputError
from outskirts._core.stored import require_array
from outskirts._core.validation import require_count
from outskirts.images._networks import BiasFreeNet, base_channels
from outskirts.images._runtime import Runtime
from outskirts.images._trained import TrainedEstimator
from outskirts.images._training import Trainer, adamw
from outskirts.images._whitening import whitening

_PRETRAINING_RATE, _RATE = 3e-3, 1e-4
_CROSS_WEIGHT = 0.02
_RIDGE = 0.01
_VARIATION: dict[str, Any] = {"shift": 0.12, "zoom": 0.15, "turn": 0.2}


class MomentumSVDD(TrainedEstimator):
    """Train a small network to map good images near one centre, and flag those that land far off.

    `pretrain=False` leaves out redundancy reduction, and `momentum=None` fixes the centre at its
    start. docs/images.md describes the parameters.
    """

    centre_: NDArray[np.float32]
    _spread_before: Tensor

    def __init__(
        self,
        *,
        pretrain: bool = True,
        momentum: float | None = 0.9,
        pretrain_steps: int = 120,
        steps: int = 30,
        width: float = 2,
        image_size: int = 32,
        batch_size: int = 64,
        max_images: int = 6000,
        false_alarm_rate: float = 0.01,
        device: str = "auto",
        precision: str = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.pretrain = pretrain
        self.momentum = momentum
        self.pretrain_steps = pretrain_steps
        self.steps = steps
        self.width = width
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
        size = 8 * base_channels(self.width)
        require_array(self.centre_, np.float32, (size,), finite=True)
        require_array(self.axes_, np.float32, (2, size // 2, size // 2), finite=True)

    def _network(self) -> nn.Module:
        return BiasFreeNet(self.width)

    def _train(self, trainer: Trainer) -> None:
        steps = require_count("steps", self.steps, least=0)
        momentum = 1.0 if self.momentum is None else self.momentum
        if not isinstance(momentum, Real) or not 0 <= momentum <= 1:
            raise InputError(f"momentum must be from 0 to 1, or None, not {momentum!r}.")
        weights = list(trainer.network.parameters())

        def views(images: Tensor) -> tuple[Tensor, ...]:
            return trainer.forward(torch.cat([images, trainer.varied(images, **_VARIATION)])).chunk(
                2
            )

        def pretraining_loss(images: Tensor) -> Tensor:
            return _layout_redundancy(*views(trainer.varied(images, **_VARIATION)))

        if self.pretrain:
            count = require_count("pretrain_steps", self.pretrain_steps)
            trainer.train(
                pretraining_loss, count, [adamw(weights, _PRETRAINING_RATE)], "Pretraining"
            )
        # Without pretraining, the batch norms' running means need more batches to settle.
        batches = islice(trainer.batches(), 8 if self.pretrain else 30)
        with torch.no_grad():
            start = torch.cat([views(batch)[0] for batch in batches])
        centre, spread = _Centre(start.mean(0), momentum, trainer.epoch_steps), start.var(0) + 1e-12

        def loss(images: Tensor) -> Tensor:
            plain, varied = views(images)
            distance = ((plain - centre.place).square() / spread).mean()
            centre.observe(plain.detach())
            # Alone, the distance would shrink the very differences that pretraining taught.
            return distance + _layout_redundancy(plain, varied) if self.pretrain else distance

        trainer.train(loss, steps, [adamw(weights, _RATE)], "Training")
        self.centre_ = centre.place.cpu().numpy()
        self._spread_before = spread.cpu()

    def _features(self, network: nn.Module, images: Tensor, runtime: Runtime) -> Tensor:
        with runtime.autocast():
            return network(images).float().cpu()

    def _summarise(self, features: Tensor) -> None:
        halves = (features - torch.from_numpy(self.centre_)).chunk(2, 1)
        self.axes_ = torch.stack([whitening(half, _RIDGE) for half in halves]).numpy()
        self.variance_kept_ = float((features.var(0) / self._spread_before).mean())
        del self._spread_before

    def _distances(self, features: Tensor) -> Tensor:
        """Give the geometric mean of the two halves' Mahalanobis distances from the centre."""
        halves = torch.stack((features - torch.from_numpy(self.centre_)).chunk(2, 1))
        return (halves @ torch.from_numpy(self.axes_)).square().mean(2).prod(0) ** 0.25


class _Centre:
    """A momentum average of each epoch's mean feature."""

    def __init__(self, place: Tensor, momentum: float, epoch_steps: int) -> None:
        self.place, self._momentum, self._epoch_steps = place, momentum, epoch_steps
        self._means: list[Tensor] = []

    def observe(self, features: Tensor) -> None:
        self._means.append(features.mean(0))
        if len(self._means) == self._epoch_steps:
            self.place = torch.stack(self._means).mean(0).lerp(self.place, self._momentum)
            self._means.clear()


def _layout_redundancy(*views: Tensor) -> Tensor:
    """Leave the other half free. Made independent, its features tell objects apart less well."""
    return redundancy(*(view.chunk(2, 1)[0] for view in views))


def redundancy(first: Tensor, second: Tensor) -> Tensor:
    """Measure how far the correlations between two views' features are from the identity."""
    first, second = (
        (view - view.mean(0)) / (view.var(0, False) + 1e-8).sqrt() for view in (first, second)
    )
    correlations = first.T @ second / len(first)
    own = correlations.diagonal()
    crossed = correlations.square().sum() - own.square().sum()
    return ((1 - own).square().sum() + _CROSS_WEIGHT * crossed) / len(own)
