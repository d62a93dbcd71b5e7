"""The small networks that are trained from scratch."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from outskirts._core.validation import require_share
from outskirts.predictors import BiasFreeArchitecture, ResNetArchitecture


def base_channels(width: float) -> int:
    return max(1, round(16 * require_share("width", width, most=16)))


class WideResNet(nn.Module):
    """WRN-`depth`-`width`. A first stride of 2 does the work at a quarter of the cost."""

    def __init__(self, architecture: ResNetArchitecture) -> None:
        super().__init__()
        depth, stride = architecture.depth, architecture.stride
        channels = [architecture.channels * factor for factor in (1, 1, 2, 4)]
        self.stem = nn.Conv2d(3, channels[0], 2 + stride, stride, 1, bias=False)
        self.stages = nn.ModuleList(
            nn.Sequential(
                _Block(channels[stage], channels[stage + 1], 2 if stage else 1),
                *(
                    _Block(channels[stage + 1], channels[stage + 1], 1)
                    for _ in range((depth - 10) // 6)
                ),
            )
            for stage in range(3)
        )
        self.norm = nn.BatchNorm2d(channels[-1])
        self.head = nn.Linear(channels[-1], architecture.n_classes)

    def features(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Give what the image shows, and what each quarter of it looks like half-way through."""
        middle = self._middle(images)
        return self._last(middle), functional.adaptive_avg_pool2d(middle.relu(), 2).flatten(1)

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self._last(self._middle(images)))

    def _middle(self, images: Tensor) -> Tensor:
        return self.stages[1](self.stages[0](self.stem(images)))

    def _last(self, middle: Tensor) -> Tensor:
        return _by_place(self.norm(self.stages[2](middle))).relu().mean(1)


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.enter = nn.Sequential(nn.BatchNorm2d(inputs), nn.ReLU(inplace=True))
        self.change = nn.Sequential(
            nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False),
            nn.BatchNorm2d(outputs),
            nn.ReLU(inplace=True),
            nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False),
        )
        self.project = nn.Conv2d(inputs, outputs, 1, stride, bias=False) if stride > 1 else None

    def forward(self, images: Tensor) -> Tensor:
        entered = self.enter(images)
        return self.change(entered) + (self.project(entered) if self.project else images)


class BiasFreeNet(nn.Module):
    """Three convolutions. With a bias, SVDD could map every image to the centre."""

    def __init__(self, architecture: BiasFreeArchitecture) -> None:
        super().__init__()
        channels = [3, *(architecture.channels * factor for factor in (1, 2, 4))]
        self.grid = architecture.grid
        self.body = nn.Sequential()
        for inputs, outputs, kernel in zip(channels, channels[1:], (4, 3, 3), strict=False):
            self.body.append(nn.Conv2d(inputs, outputs, kernel, 2, 1, bias=False))
            self.body.append(nn.BatchNorm2d(outputs, affine=False))
            self.body.append(nn.LeakyReLU(architecture.slope, inplace=True))
        self.layout = nn.Linear(self.grid**2 * channels[-1], channels[-1], bias=False)

    def forward(self, images: Tensor) -> Tensor:
        """Give two halves: where things are, and what is there wherever it is."""
        maps = self.body(images)
        if maps.shape[2] != self.grid:
            maps = functional.adaptive_avg_pool2d(maps, self.grid)
        places = _by_place(maps)
        return torch.cat([self.layout(places.flatten(1)), places.mean(1)], 1)


def _by_place(maps: Tensor) -> Tensor:
    """Give (image, place, channel). Gradients then come back channels-last, which is faster."""
    return maps.permute(0, 2, 3, 1).flatten(1, 2)
