"""The `imbalance` package of 0.1."""

from functools import partial

import numpy as np

from outskirts.persist.format1._read import Converters, State, converted
from outskirts.predictors import (
    Blend,
    DecisionTrees,
    KernelModel,
    LinearModel,
    QuantisedFeatures,
    SmoothModels,
)

_ESTIMATORS = ("IEFS", "BRFVS", "EFSBS", "PREE")


def _trees(state: State) -> DecisionTrees:
    """The leaves' weights were not kept. Only explanations use them, and any weights add up."""
    return DecisionTrees(**state, weights=np.ones(len(state["shares"]), np.float32))


def _features(state: State) -> QuantisedFeatures:
    return QuantisedFeatures(**state, limit=1e6, reach=3.0, steps=20.0, indicator_value=30.0)


def _ridge(state: State) -> SmoothModels:
    (ridge, centroids), intercepts = state["slopes"], state["intercepts"]
    linear = LinearModel(ridge, intercepts[0]), LinearModel(centroids, intercepts[1])
    kernel = None
    if len(state["references"]):  # There are none if the blend gives this model a slope of 0.
        dual = LinearModel(state["duals"], intercepts[2])
        kernel = KernelModel(state["references"], state["norms"], state["spread"], dual)
    return SmoothModels(state["features"], linear, kernel)


CONVERTERS: Converters = {
    "Blend": lambda state: Blend(**state),
    "Trees": _trees,
    "Features": _features,
    "Ridge": _ridge,
    "CostSensitiveForest": partial(converted, "CostSensitiveForest", boosted_=None),
    **{name: partial(converted, name) for name in _ESTIMATORS},
}
