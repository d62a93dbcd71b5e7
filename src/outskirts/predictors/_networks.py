"""The image networks that are trained from scratch, as plain data. None of it needs torch."""

from typing import Annotated

from outskirts._core.arrays import Floats32, Indices, Mask
from outskirts._core.schema import Predictor, Range, Rule, Shape

Channels = Annotated[int, Range(least=1, most=256)]  # Of the first layer. Later ones have 2 and 4x.


class BiasFreeArchitecture(Predictor):
    """The sizes of Deep SVDD's three convolutions."""

    channels: Channels
    slope: Annotated[float, Range(least=0, most=1)]  # Of the leaky ReLU.
    grid: Annotated[int, Range(least=1, most=16)]  # The last maps are pooled to this side.

    @property
    def n_features(self) -> int:
        return 8 * self.channels


class ResNetArchitecture(Predictor):
    """The sizes of a Wide ResNet."""

    channels: Channels
    depth: Annotated[int, Range(least=10, most=40)]
    stride: Annotated[int, Range(least=1, most=2)]  # Of the first layer.
    n_classes: Annotated[int, Range(least=1, most=256)]

    @property
    def n_features(self) -> int:
        return 12 * self.channels


class NetworkWeights(Predictor):
    """A network's flattened tensors by name, and how it is fed."""

    tensors: dict[str, Floats32]
    half_range: Annotated[float, Range(least=1, most=255)]  # A pixel enters as pixel / this - 1.
    batch_size: Annotated[int, Range(least=1, most=64)]  # It affects rounding.


class Hypersphere(Predictor):
    """Deep SVDD's centre, and a whitening for each half of the features."""

    centre: Annotated[Floats32, Shape("features")]
    axes: Annotated[
        Floats32, Shape(2, "half", "half"), Rule(lambda h: 2 * h.axes.shape[1] == h.n_features)
    ]

    @property
    def n_features(self) -> int:
        return len(self.centre)


class Transformations(Predictor):
    """The copies that are made of an image: each is mirrored, then shifted, then turned."""

    mirrored: Annotated[Mask, Shape("copies")]
    shifts: Annotated[Indices, Shape("copies", 2), Range(least=-1, most=1)]
    turns: Annotated[Indices, Shape("copies"), Range(least=0, most=3)]
    shift_parts: Annotated[int, Range(least=2, most=16)]  # A shift is the side over this.

    @property
    def n_copies(self) -> int:
        return len(self.turns)

    def each(self) -> list[tuple[bool, tuple[int, ...], int, int]]:
        rows = zip(self.mirrored.tolist(), self.shifts.tolist(), self.turns.tolist(), strict=True)
        return [(mirror, tuple(shift), turns, self.shift_parts) for mirror, shift, turns in rows]


class TransformationCentres(Predictor):
    """A whitening and a centre for each transformation, at a network's last and middle level."""

    origin: Annotated[Floats32, Shape("features")]
    last_axes: Annotated[
        Floats32,
        Shape("copies", "last", "last"),
        Rule(lambda c: 3 * c.last_axes.shape[1] == c.n_features),
    ]
    last_centres: Annotated[Floats32, Shape("copies", 1, "last")]
    middle_axes: Annotated[
        Floats32,
        Shape("copies", "middle", "middle"),
        Rule(lambda c: c.middle_axes.shape[1] == 2 * c.last_axes.shape[1]),
    ]
    middle_centres: Annotated[Floats32, Shape("copies", 1, "middle")]

    @property
    def n_copies(self) -> int:
        return len(self.last_axes)

    @property
    def n_features(self) -> int:
        return len(self.origin)
