"""A model as a JSON tree whose arrays are kept beside it, and back."""

import dataclasses
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from outskirts._core.errors import InputError
from outskirts._core.stored import require
from outskirts.persist._registry import stored_class, stored_name


def pack(value: Any, arrays: dict[str, NDArray]) -> Any:
    """Describe `value` in JSON's types, moving its numeric arrays into `arrays`."""

    def each(items: Any) -> list[Any]:
        return [pack(item, arrays) for item in items]

    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": repr(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return each(value)
    if isinstance(value, tuple):
        return {"tuple": each(value)}
    if isinstance(value, dict):
        return {"dict": [each(pair) for pair in value.items()]}
    if isinstance(value, np.ndarray) and value.dtype.kind in "OU":
        return {"objects" if value.dtype.kind == "O" else "texts": each(value.tolist())}
    if isinstance(value, np.ndarray):
        arrays[str(len(arrays))] = np.ascontiguousarray(value)
        return {"array": str(len(arrays) - 1)}
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return None  # A fitted model has no more use for it.
    if name := stored_name(type(value)):
        return {"class": name, "state": {k: pack(v, arrays) for k, v in _state(value).items()}}
    raise InputError(f"A {type(value).__name__} cannot be stored in a model file.")


def unpack(tree: Any, arrays: dict[str, NDArray]) -> Any:
    """Rebuild what `pack` described, checking each object once its parts are whole."""
    match tree:
        case list():
            return [unpack(item, arrays) for item in tree]
        case {"float": str(text)}:
            return float(text)
        case {"tuple": list(items)}:
            return tuple(unpack(items, arrays))
        case {"dict": list(pairs)}:
            return dict(unpack(pairs, arrays))
        case {"objects": list(items)}:
            return np.array(unpack(items, arrays), dtype=object)
        case {"texts": list(items)}:
            return np.array(items, dtype=str)
        case {"array": str(key)}:
            return np.array(arrays[key])  # A copy is aligned and writable, as kernels expect.
        case {"class": str(name), "state": dict(state)}:
            return _build(stored_class(name), {k: unpack(v, arrays) for k, v in state.items()})
    require(not isinstance(tree, dict), "an entry")
    return tree


def _state(value: Any) -> dict[str, Any]:
    if hasattr(value, "stored_state"):
        return dict(value.stored_state())
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    fitted = {k: v for k, v in vars(value).items() if k.endswith("_") and not k.startswith("_")}
    fitted.pop("card_", None)
    return value.get_params(deep=False) | fitted


def _build(kind: type, state: dict[str, Any]) -> Any:
    """Call the constructor; the names that end in an underscore are fitted attributes."""
    fitted = {k: v for k, v in state.items() if k.endswith("_") and not k.startswith("_")}
    value = kind(**{k: v for k, v in state.items() if k not in fitted})
    vars(value).update(fitted)
    # An estimator that is another's parameter is stored unfitted, and has nothing to check.
    if fitted or dataclasses.is_dataclass(kind):
        value.check_stored()
    if "feature_names_in_" in fitted:
        require(len(value.feature_names_in_) == value.n_features_in_, "the list of columns")
    return value
