"""The `boundary` package of 0.1."""

from typing import Any

from outskirts import predictors
from outskirts.persist.format1._read import Converters, State, converted


def _background_base(state: State) -> Any:
    fitted = {"state_": state["base_"]} if "base_" in state else {}
    if fitted:
        fitted["n_features_in_"] = state["base_"].width
    return converted("BackgroundBase", state, **fitted)


def _classifier(state: State) -> Any:
    lists = {name: tuple(state[name]) for name in ("regions_", "samples_")}
    return converted("BasePointClassifier", state, **lists)


CONVERTERS: Converters = {
    "AlphaShape": lambda state: predictors.AlphaShape(**state),
    "BackgroundBase": _background_base,
    "Base": lambda state: predictors.BoundaryState(**state),
    "BasePointClassifier": _classifier,
    "CarvedHull": lambda state: predictors.CarvedHull(**state),
    "Hull": lambda state: predictors.Hull(**state),
    "Hulls": lambda state: predictors.Hulls(**state),
    "IBBE": lambda state: converted("IBBE", state),
    "Plan": lambda state: predictors.Plan(**state),
    "Region": lambda state: predictors.Region(**state),
    "Sketch": lambda state: predictors.Sketch(**state),
    "Space": lambda state: predictors.Space(**state),
}
