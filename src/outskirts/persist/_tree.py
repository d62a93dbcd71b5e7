"""A model as a JSON tree whose arrays are kept beside it, and back.

The tree names only the public estimators, the predictors, and what those declare.
"""

import math
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from outskirts._core.errors import InputError
from outskirts._core.schema import Predictor, check, declared
from outskirts.predictors import Model

_ESTIMATORS = ("outskirts",)
_PREDICTORS = ("outskirts.predictors", "outskirts.persist.format1")


def is_fitted(model: Model) -> bool:
    return any(name in vars(model) for name in declared(type(model)) if name != "card_")


def pack(value: Any, arrays: dict[str, NDArray]) -> Any:
    """Describe `value` in JSON's types, moving its numeric arrays into `arrays`."""

    def each(items: Any) -> list[Any]:
        return [pack(item, arrays) for item in items]

    def named(items: dict[str, Any]) -> dict[str, Any]:
        return dict(zip(items, each(items.values()), strict=True))

    kind: type = type(value)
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
    if kind is _exported(kind.__name__, _PREDICTORS):
        check(value)  # What could not be opened again must not be written.
        fields = {name: getattr(value, name) for name in declared(kind)}
        return {"predictor": kind.__name__, "fields": named(fields)}
    if isinstance(value, Model) and kind is _exported(kind.__name__, _ESTIMATORS):
        if is_fitted(value):
            check(value)
        fitted = {name: vars(value)[name] for name in declared(kind) if name in vars(value)}
        parameters = named(value.stored_parameters())
        return {"estimator": kind.__name__, "parameters": parameters, "fitted": named(fitted)}
    raise InputError(f"A {kind.__name__} cannot be stored in a model file.")


def unpack(tree: Any, arrays: dict[str, NDArray], build: Callable[..., Any] | None = None) -> Any:
    """Rebuild what `pack` described, checking each object once its parts are whole.

    An older format passes its own `build`, which gets each entry that describes an object.
    """

    def value(entry: Any) -> Any:
        match entry:
            case list():
                return list(map(value, entry))
            case {"float": str(text)}:
                return float(text)
            case {"tuple": list(items)}:
                return tuple(value(items))
            case {"dict": list(pairs)}:
                return dict(value(pairs))
            case {"objects": list(items)}:
                return np.array(value(items), dtype=object)
            case {"texts": list(items)}:
                return np.array(items, dtype=str)
            case {"array": str(key)}:
                return np.array(arrays[key])  # A copy is aligned and writable, as kernels expect.
            case dict():
                return (build or _build)(
                    entry, lambda parts: {k: value(v) for k, v in parts.items()}
                )
        return entry

    return value(tree)


def estimator(name: str, parameters: dict[str, Any], fitted: dict[str, Any]) -> Any:
    """Make a public estimator. One that is another's parameter has nothing fitted."""
    model = _known(name, _ESTIMATORS, Model)(**parameters)
    if unknown := fitted.keys() - declared(type(model)).keys():
        raise InputError(f"{name} has no {min(unknown)}")
    vars(model).update(fitted)
    if is_fitted(model):
        check(model)
    return model


def _build(entry: dict[str, Any], values: Callable[[Any], dict[str, Any]]) -> Any:
    if "estimator" in entry:
        return estimator(entry["estimator"], values(entry["parameters"]), values(entry["fitted"]))
    kind, fields = _known(entry["predictor"], _PREDICTORS, Predictor), values(entry["fields"])
    if fields.keys() != declared(kind).keys():  # A default is fitting code, and may have changed.
        raise InputError(f"{kind.__name__} has the wrong fields")
    check(predictor := kind(**fields))
    return predictor


def _known(name: str, packages: tuple[str, ...], base: type) -> type:
    kind = _exported(name, packages)
    if not (isinstance(kind, type) and issubclass(kind, base)):
        raise InputError(f"it holds a {name!r}, which this version of outskirts does not know")
    return kind


def _exported(name: str, packages: tuple[str, ...]) -> Any:
    modules = map(import_module, packages)
    return next((getattr(module, name) for module in modules if name in module.__all__), None)
