"""Deep SVDD, with redundancy-reduction pretraining and a centre that follows the features."""

from itertools import islice
from numbers import Real
from typing import Annotated, Any

import torch
from torch import Tensor, nn

from outskirts._core.errors import InputError
from outskirts._core.schema import ANY_FLOAT, Has
from outskirts._core.validation import require_count
from outskirts.images._networks import BiasFreeNet, base_channels
from outskirts.images._runtime import Runtime
from outskirts.images._trained import TrainedEstimator
from outskirts.images._training import Trainer, adamw
from outskirts.images._whitening import whitening
from outskirts.predictors import BiasFreeArchitecture, Hypersphere

_PRETRAINING_RATE, _RATE = 3e-3, 1e-4
_CROSS_WEIGHT = 0.02
_RIDGE = 0.01
_VARIATION: dict[str, Any] = {"shift": 0.12, "zoom": 0.15, "turn": 0.2}


class MomentumSVDD(TrainedEstimator):
    """Train a small network to map good images near one centre, and flag those that land far off.

    Parameters
    ----------
    pretrain : bool, default=True
        Whether to pretrain by redundancy reduction, and keep that loss on against collapse.
    momentum : float or None, default=0.9
        How slowly the centre follows each epoch's mean feature. None fixes it at its start.
    pretrain_steps, steps : int, default=120 and 30
        The batches of pretraining, and of drawing the features towards the centre.
    width : float, default=2
        The first layer has 16 times as many channels.
    image_size : int, default=32
        Images are resized to a square of this side, from 16 to 256.
    batch_size : int, default=64
        The images in each step of training.
    max_images : int, default=6000
        More good images than this are sampled.
    false_alarm_rate, device, precision, random_state, n_jobs
        As in `ImageDetector`.

    Attributes
    ----------
    variance_kept_ : float
        The features' variance after the SVDD stage over that before it. Near 0 is a collapse.
    fitted_indices_, outlier_scores_, calibration_scores_, offset_
        As in `ImageDetector`.

    References
    ----------
    Ruff et al. (2018). Deep one-class classification.

    Zbontar et al. (2021). Barlow Twins: self-supervised learning via redundancy reduction.

    Examples
    --------
    >>> import numpy as np
    >>> from outskirts import MomentumSVDD
    >>> good = np.random.default_rng(0).integers(100, 156, (12, 32, 32), np.uint8)
    >>> model = MomentumSVDD(width=0.25, pretrain_steps=2, steps=2, batch_size=8).fit(good)
    >>> model.score_samples(good[:3]).shape
    (3,)
    """

    architecture_: Annotated[BiasFreeArchitecture, Has(n_features="features")]
    hypersphere_: Annotated[Hypersphere, Has(n_features="features")]
    variance_kept_: Annotated[float, ANY_FLOAT]
    _centre: Tensor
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

    def _design(self) -> None:
        self.architecture_ = BiasFreeArchitecture(base_channels(self.width), slope=0.1, grid=4)

    def _network(self) -> nn.Module:
        return BiasFreeNet(self.architecture_)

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
        self._centre, self._spread_before = centre.place.cpu(), spread.cpu()

    def _features(self, network: nn.Module, images: Tensor, runtime: Runtime) -> Tensor:
        with runtime.autocast():
            return network(images).float().cpu()

    def _summarise(self, features: Tensor) -> None:
        halves = (features - self._centre).chunk(2, 1)
        axes = torch.stack([whitening(half, _RIDGE) for half in halves])
        self.hypersphere_ = Hypersphere(self._centre.numpy(), axes.numpy())
        self.variance_kept_ = float((features.var(0) / self._spread_before).mean())
        del self._centre, self._spread_before

    def _distances(self, features: Tensor) -> Tensor:
        """Give the geometric mean of the two halves' Mahalanobis distances from the centre."""
        centre, axes = map(torch.from_numpy, (self.hypersphere_.centre, self.hypersphere_.axes))
        halves = torch.stack((features - centre).chunk(2, 1))
        return (halves @ axes).square().mean(2).prod(0) ** 0.25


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
