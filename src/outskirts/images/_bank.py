"""A capped bank of good images' patches, and the distance from a new patch to the nearest."""

import numpy as np
import torch
from numpy.typing import NDArray

from outskirts._core.arrays import Indices
from outskirts.images._estimator import in_pieces
from outskirts.images._runtime import Runtime
from outskirts.images._whitening import whitening
from outskirts.predictors import PatchBank

_MOST_FEATURES = 512
_RIDGE = 0.1
_WORST_SHARE = 0.01
_BLOCK = 2048  # The products with this many stored patches stay in the cache.


def build_bank(
    patches: torch.Tensor,
    whitened_by: Indices,
    size: int,
    runtime: Runtime,
    rng: np.random.Generator,
) -> PatchBank:
    """Keep `size` of these (image, patch, feature) patches, favouring the rare ones.

    A quarter are drawn at random, and the rest by their distance from that quarter. Unlike a
    greedy cover, no image's patches then keep out another's, so leaving one out is fair.
    """
    rows = patches[whitened_by].flatten(0, 1).float()
    centre = rows.mean(0)
    axes = whitening(rows - centre, _RIDGE)[:, :_MOST_FEATURES]
    count, per_image = patches.shape[:2]

    def bank(chosen: Indices) -> PatchBank:
        kept = ((patches.flatten(0, 1)[chosen].float() - centre) @ axes).half().numpy()
        return PatchBank(centre.numpy(), axes.numpy(), kept, chosen // per_image, _WORST_SHARE)

    if count * per_image <= size:
        return bank(np.arange(count * per_image))
    drawn = rng.choice(count * per_image, size // 4, replace=False)
    pilot = PatchSearch(bank(drawn), runtime)
    rarity = in_pieces(lambda i: pilot.distances(patches[i], i), count, runtime, "Choosing patches")
    # The smallest exponential draws, each over its weight, are a weighted sample.
    weights = np.concatenate(list(rarity)).astype(np.float64) ** 4 + 1e-30
    keys = rng.exponential(size=len(weights)) / weights
    keys[drawn] = -1
    return bank(np.sort(np.argpartition(keys, size)[:size]))


class PatchSearch:
    """A bank on the device. Products in the runtime's precision find the nearest patch."""

    def __init__(self, bank: PatchBank, runtime: Runtime) -> None:
        self._centre, self._axes, self._patches, self._owners = (
            torch.from_numpy(array).to(runtime.device)
            for array in (bank.centre, bank.axes, bank.patches, bank.owners)
        )
        self._blocks = self._patches.to(runtime.dtype).split(_BLOCK)
        self._halved_norms = torch.cat([b.float().square().sum(1) / 2 for b in self._blocks])

    def distances(self, patches: torch.Tensor, without: int) -> NDArray[np.float32]:
        """Give each patch's distance to the nearest stored one that is not of image `without`."""
        queries = (patches.to(self._centre.device, torch.float32) - self._centre) @ self._axes
        rounded = queries.to(self._blocks[0].dtype)
        handicaps = self._halved_norms.masked_fill(self._owners == without, torch.inf)
        best = [
            _largest((rounded @ block.T).float().sub_(handicap))
            for block, handicap in zip(self._blocks, handicaps.split(_BLOCK), strict=True)
        ]
        closeness, places = (torch.stack(part, 1) for part in zip(*best, strict=True))
        winner = closeness.argmax(1, keepdim=True)
        nearest = (winner * _BLOCK + places.gather(1, winner))[:, 0]
        return (queries - self._patches[nearest]).norm(dim=1).cpu().numpy()


def _largest(values: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Give each row's maximum and its place. On a CPU, NumPy finds them several times faster."""
    places = torch.from_numpy(values.numpy().argmax(1)) if values.is_cpu else values.argmax(1)
    return values.gather(1, places[:, None])[:, 0], places
