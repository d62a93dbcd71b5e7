"""The one training loop, and the random changes made to its images."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from outskirts._core import progress
from outskirts.images._runtime import Runtime
from outskirts.images._source import Pixels

_WARM_UP = 0.1
_DECAY = 0.05


@dataclass
class Trainer:
    network: nn.Module
    pixels: Pixels
    batch_size: int
    runtime: Runtime
    rng: np.random.Generator

    @property
    def epoch_steps(self) -> int:
        return -(-len(self.pixels) // self.batch_size)

    def train(
        self, loss: Callable[[Tensor], Tensor], steps: int, optimizers: list[Any], doing: str
    ) -> None:
        """Lower `loss(batch)`, with learning rates that rise briefly and then fall to zero."""
        groups = [(g, g["lr"]) for optimizer in optimizers for g in optimizer.param_groups]
        for step, batch in enumerate(islice(self.batches(), steps)):
            progress.step(f"{doing}: {step / steps:.0%}")
            for group, rate in groups:
                group["lr"] = rate * min((step + 1) / (_WARM_UP * steps), 1 - step / steps)
            loss(batch).backward()
            for optimizer in optimizers:
                optimizer.step()
                optimizer.zero_grad()

    def batches(self) -> Iterator[Tensor]:
        """Yield shuffled batches for ever. A small set is repeated to fill a batch."""
        while True:
            order = self.rng.permutation(len(self.pixels))
            for rows in np.resize(order, (self.epoch_steps, self.batch_size)):
                yield self.runtime.tensor(self.pixels[rows])

    def forward(self, images: Tensor) -> Tensor:
        with self.runtime.autocast():
            return self.network(images.contiguous(memory_format=torch.channels_last)).float()

    def varied(
        self, images: Tensor, *, shift: float, zoom: float, turn: float = 0, mirror: bool = False
    ) -> Tensor:
        """Move each image a little, by up to these amounts, and change its colours."""
        draws = torch.from_numpy(self.rng.uniform(-1, 1, (8, len(images)))).float()
        x, y, scale, angle, side, *colour = draws.to(images.device)
        cos, sin = (1 + zoom * scale) * torch.stack([(turn * angle).cos(), (turn * angle).sin()])
        side = side.sign() if mirror else torch.ones_like(side)
        matrices = torch.stack([cos * side, -sin, shift * x, sin * side, cos, shift * y], 1)
        grid = functional.affine_grid(matrices.view(-1, 2, 3), list(images.shape), False)
        moved = functional.grid_sample(images, grid, "bilinear", "reflection", False)
        saturation, contrast, brightness = (0.3 * draw.view(-1, 1, 1, 1) for draw in colour)
        return (moved + saturation * (moved - moved.mean(1, True))) * (1 + contrast) + brightness


def adamw(parameters: Iterable[Tensor], rate: float) -> torch.optim.AdamW:
    return torch.optim.AdamW(parameters, rate, weight_decay=_DECAY, fused=True)


class FilterMuon(torch.optim.Optimizer):
    """Momentum whose steps are made orthogonal, so that weak directions are learnt early too.

    torch's own Muon takes no convolutions, and always computes in bfloat16.
    """

    def __init__(self, filters: Iterable[Tensor], rate: float, dtype: torch.dtype) -> None:
        super().__init__(filters, {"lr": rate})
        self._dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for weights in group["params"]:
            velocity = self.state[weights].setdefault("velocity", torch.zeros_like(weights))
            velocity.mul_(0.8).add_(weights.grad)
            step = (weights.grad + 0.8 * velocity).flatten(1).to(self._dtype)
            step /= step.norm() + 1e-12
            for _ in range(3):  # Each Newton-Schulz round moves the singular values towards 1.
                gram = step @ step.T
                step = 3.4445 * step + (2.0315 * gram @ gram - 4.775 * gram) @ step
            weights.mul_(1 - _DECAY * group["lr"]).sub_(step.view(weights.shape), alpha=group["lr"])
