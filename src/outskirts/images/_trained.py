"""What the detectors that train a network share. They hold its weights as plain arrays."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Annotated

import numpy as np
import torch
from torch import Tensor, nn

from outskirts._core.arrays import Floats, Indices
from outskirts._core.errors import InputError
from outskirts._core.schema import Rule
from outskirts._core.validation import require_count
from outskirts.images._estimator import FEWEST_IMAGES, ImageEstimator, in_pieces
from outskirts.images._runtime import HALF_RANGE, Runtime, torch_threads
from outskirts.images._source import Images, Pixels
from outskirts.images._training import Trainer
from outskirts.predictors import Conversion, NetworkWeights

_SMALLEST_SIDE, _LARGEST_SIDE = 16, 256
_MOST_HELD_OUT = _MOST_SUMMARISED = 1000
_SCORED_TOGETHER = 32


class TrainedEstimator(ImageEstimator):
    image_size: int
    batch_size: int
    max_images: int

    conversion_: Annotated[Conversion, Rule(lambda model: model._input_fits())]
    weights_: Annotated[NetworkWeights, Rule(lambda model: model._weights_fit())]

    def _input_fits(self) -> bool:
        return _SMALLEST_SIDE <= self.conversion_.width == self.conversion_.height <= _LARGEST_SIDE

    def _weights_fit(self) -> bool:
        with torch.device("meta"):  # Gives the shapes, and takes no memory.
            wanted = {name: (t.numel(),) for name, t in self._network().state_dict().items()}
        return wanted == {name: array.shape for name, array in self.weights_.tensors.items()}

    def _plan(self, usual: Conversion, runtime: Runtime) -> tuple[Conversion, int]:
        side = require_size("image_size", self.image_size, _LARGEST_SIDE, least=_SMALLEST_SIDE)
        require_count("batch_size", self.batch_size, least=2)
        most = require_count("max_images", self.max_images, FEWEST_IMAGES)
        return replace(usual, width=side, height=side), most

    def _learn(
        self, pixels: Pixels, runtime: Runtime, rng: np.random.Generator
    ) -> tuple[Floats, Indices]:
        held = np.clip(len(pixels) // 5, 2, _MOST_HELD_OUT)
        unseen, learnt = np.split(rng.permutation(len(pixels)), [held])
        self._design()
        network = self._seeded_network(int(rng.integers(2**31)), runtime)
        trainer = Trainer(network, pixels[learnt], self.batch_size, runtime, rng)
        with torch_threads(runtime.threads):
            self._train(trainer)
        tensors = {k: v.flatten().float().cpu().numpy() for k, v in network.state_dict().items()}
        self.weights_ = NetworkWeights(tensors, HALF_RANGE, _SCORED_TOGETHER)
        network.eval()
        good = self._passed(
            lambda batch: self._features(network, batch, runtime),
            Images(trainer.pixels[:_MOST_SUMMARISED]),
            runtime,
        )
        with torch_threads(1):
            self._summarise(torch.stack(list(good)))
        return np.fromiter(self._scores(Images(pixels)), np.float64), np.sort(unseen)

    def _scores(self, images: Images) -> Iterator[float]:
        runtime = self._runtime()
        network = self._seeded_network(0, runtime).eval()
        for name, tensor in network.state_dict().items():
            tensor.copy_(torch.from_numpy(self.weights_.tensors[name]).view(tensor.shape))

        def scored(batch: Tensor) -> Tensor:
            return self._distances(self._features(network, batch, runtime))

        for index, score in enumerate(self._passed(scored, images, runtime)):
            yield np.nan if index in images.skipped else float(score)

    def _passed(
        self, work: Callable[[Tensor], Tensor], images: Images, runtime: Runtime
    ) -> Iterator[Tensor]:
        """Yield each image's row of `work`. Batches are padded, as their size affects rounding."""
        side, size = self.conversion_.width, self.weights_.batch_size

        def batch(number: int) -> Tensor:
            pixels = np.zeros((size, side, side, 3), np.uint8)
            indices = range(len(images))[number * len(pixels) :][: len(pixels)]
            for row, index in enumerate(indices):
                if (image := images.read(index, self.conversion_)) is not None:
                    pixels[row] = image
            return work(runtime.tensor(pixels, self.weights_.half_range))[: len(indices)]

        count = -(-len(images) // size)
        return chain.from_iterable(in_pieces(batch, count, runtime, "Scoring images"))

    def _seeded_network(self, seed: int, runtime: Runtime) -> nn.Module:
        with torch.random.fork_rng(devices=[]):  # The caller's own random numbers go on unchanged.
            torch.default_generator.manual_seed(seed)
            network = self._network()
        return network.to(runtime.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def _design(self) -> None:
        """Turn the parameters into `architecture_`, and whatever else precedes training."""
        raise NotImplementedError

    def _network(self) -> nn.Module:
        raise NotImplementedError

    def _train(self, trainer: Trainer) -> None:
        raise NotImplementedError

    def _features(self, network: nn.Module, images: Tensor, runtime: Runtime) -> Tensor:
        """Give a batch's features, in float32 on the CPU."""
        raise NotImplementedError

    def _summarise(self, features: Tensor) -> None:
        """Keep what scoring needs of the training images' features."""
        raise NotImplementedError

    def _distances(self, features: Tensor) -> Tensor:
        raise NotImplementedError


def require_size(name: str, value: int, most: int, least: int = 1) -> int:
    if require_count(name, value, least) > most:
        raise InputError(f"{name} must be at most {most}, not {value}.")
    return int(value)
