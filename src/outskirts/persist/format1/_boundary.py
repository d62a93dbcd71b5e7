"""The `boundary` package of 0.1."""

from typing import Any

import numpy as np

from outskirts import predictors
from outskirts.persist.format1._read import Converters, State, converted


def _background_base(state: State) -> Any:
    fitted = {"state_": state["base_"]} if "base_" in state else {}
    if fitted:
        fitted["n_features_in_"] = state["base_"].width
    return converted("BackgroundBase", state | {"coverage": None, "geographic": False}, **fitted)


def _sketch(state: State) -> Any:
    del state["volume"]  # It follows from the region.
    return predictors.Sketch(**state, repeated=np.zeros_like(state["is_base"]))


def _classifier(state: State) -> Any:
    lists = {name: tuple(state[name]) for name in ("regions_", "samples_")}
    return converted("BasePointClassifier", state, **lists)


CONVERTERS: Converters = {
    "AlphaShape": lambda state: predictors.AlphaShape(**state, thin_parts=False, sphere=np.inf),
    "BackgroundBase": _background_base,
    "Base": lambda state: predictors.BoundaryState(**state, next_row=state["n_rows"]),
    "BasePointClassifier": _classifier,
    "CarvedHull": lambda state: predictors.CarvedHull(**state),
    "Hull": lambda state: predictors.Hull(**state),
    "Hulls": lambda state: predictors.Hulls(**state),
    "IBBE": lambda state: converted("IBBE", state),
    "Plan": lambda state: predictors.Plan(**state, coverage=None, chart=None, core=None, rank=1),
    "Region": lambda state: predictors.Region(**state, margin=0.0, chart=None),
    "Sketch": _sketch,
    "Space": lambda state: predictors.Space(**state),
}
