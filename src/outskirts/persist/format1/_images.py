"""The `images` package of 0.1."""

from itertools import product
from typing import Any

import numpy as np

from outskirts.persist.format1._read import Converters, State, converted
from outskirts.predictors import (
    BiasFreeArchitecture,
    Conversion,
    FeatureExtraction,
    Hypersphere,
    ImageBank,
    NetworkWeights,
    PatchBank,
    ResNetArchitecture,
    ScoreFusion,
    Thumbnails,
    TransformationCentres,
    Transformations,
)

_PRESETS = {
    "cpu": {"transformations": 4, "depth": 10, "width": 2, "stride": 2},
    "full": {"transformations": 72, "depth": 16, "width": 4, "stride": 1},
}
_TRANSFORMATIONS = {
    4 * len(mirrors) * len(shifts): list(product(mirrors, shifts, range(4)))
    for mirrors in ([False], [False, True])
    for shifts in ([(0, 0)], [(0, 0), (1, 0), (0, 1)], list(product((0, 1, -1), repeat=2)))
}


def _detector(state: State) -> Any:
    patch, image = map(float, state["typical_"])
    return converted(
        "ImageDetector",
        state,
        extraction_=FeatureExtraction(
            (0.485, 0.456, 0.406), (0.229, 0.224, 0.225), early_layer=0.75, resnet_stride=16
        ),
        image_bank_=ImageBank(state["wholes_"], state["fingerprints_"], n_neighbors=30, ridge=0.03),
        fusion_=ScoreFusion(patch, image, min(0.1 + 2 * image, 0.5), image_floor=0.25),
        thumbnails_=state["album_"],
    )


def _svdd(state: State) -> Any:
    return converted(
        "MomentumSVDD",
        state,
        architecture_=BiasFreeArchitecture(_channels(state["width"]), slope=0.1, grid=4),
        weights_=_weights(state),
        hypersphere_=Hypersphere(state["centre_"], state["axes_"]),
    )


def _transformation_net(state: State) -> Any:
    given = {name: state[name] for name in ("transformations", "depth", "width")}
    recipe = _PRESETS[state["preset"]] | {k: v for k, v in given.items() if v is not None}
    kinds = _TRANSFORMATIONS[recipe["transformations"]]
    mirrored, shifts, turns = map(np.array, zip(*kinds, strict=True))
    last, middle = zip(state["axes_"], state["centres_"], strict=True)
    return converted(
        "TransformationNet",
        state,
        architecture_=ResNetArchitecture(
            _channels(recipe["width"]), recipe["depth"], recipe["stride"], len(kinds)
        ),
        weights_=_weights(state),
        transformations_=Transformations(mirrored, shifts, turns, shift_parts=4),
        centres_=TransformationCentres(state["origin_"], *last, *middle),
    )


def _channels(width: float) -> int:
    return max(1, round(16 * float(width)))


def _weights(state: State) -> NetworkWeights:
    return NetworkWeights(state["weights_"], half_range=127.5, batch_size=32)


CONVERTERS: Converters = {
    "Album": lambda state: Thumbnails(**state),
    "Conversion": lambda state: Conversion(**state, backdrop=128),
    "ImageDetector": _detector,
    "MomentumSVDD": _svdd,
    "PatchBank": lambda state: PatchBank(**state, worst_share=0.01),
    "TransformationNet": _transformation_net,
}
