"""The `outliers` package of 0.1."""

from typing import Any

from outskirts.persist.format1._detector.ensemble import LegacyEnsemble
from outskirts.persist.format1._detector.rarity import LegacyRarity
from outskirts.persist.format1._detector.relations import LegacyFiller, LegacyRelations
from outskirts.persist.format1._detector.scorer import LegacyDetector, LegacyMethod
from outskirts.persist.format1._detector.space import LegacySpace
from outskirts.persist.format1._detector.views import LegacyGlobalView, LegacyLocalView
from outskirts.persist.format1._read import Converters, State, converted
from outskirts.predictors import IsolationTrees, KthDistance, OutlierFactor, ReverseCount


def _neighbors(name: str, state: State, kind: type, *fields: str) -> Any:
    parts = (state[field] for field in ("index_", "n_neighbors_", *fields))
    return converted(name, state, scorer_=kind(*parts))


def _method(state: State) -> LegacyMethod:
    model, middle = state["detector"], state["middle"]
    part = model.forest_ if hasattr(model, "forest_") else model.scorer_
    return LegacyMethod(part, middle, max(-model.offset_ - middle, 1e-9))


def _detector(state: State) -> Any:
    parts = (state[field] for field in ("rarity_", "space_", "filler_", "scorer_", "examples_"))
    return converted("Detector", state, scorer_=LegacyDetector(*parts))


CONVERTERS: Converters = {
    "Forest": lambda state: IsolationTrees(**state),
    "IsolationForest": lambda state: converted("IsolationForest", state),
    "KNN": lambda state: _neighbors("KNN", state, KthDistance),
    "LOF": lambda state: _neighbors("LOF", state, OutlierFactor, "radii_", "densities_"),
    "ReverseKNN": lambda state: _neighbors(
        "ReverseKNN", state, ReverseCount, "radii_", "usual_radius_"
    ),
    "Detector": _detector,
    "Method": _method,
    "Ensemble": lambda state: LegacyEnsemble(**state),
    "Filler": lambda state: LegacyFiller(**state),
    "GlobalView": lambda state: LegacyGlobalView(**state),
    "LocalView": lambda state: LegacyLocalView(**state),
    "Rarity": lambda state: LegacyRarity(**state),
    "Relations": lambda state: LegacyRelations(**state),
    "Space": lambda state: LegacySpace(**state),
}
