"""Walk a format-1 tree, whose entries name a private class of 0.1 and hold its fields.

Each package of 0.1 has a module here with `CONVERTERS`: for each class name, a function from its
state to what stands for it today. Parts are converted and checked before their owner is. A
converter spells out the constants of 0.1, since today's defaults may change.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeAlias

from numpy.typing import NDArray

from outskirts._core.errors import InputError
from outskirts._core.schema import Predictor, check, declared
from outskirts.persist._tree import estimator, unpack
from outskirts.predictors import ColumnSpec, ModelCard

State: TypeAlias = dict[str, Any]
Converters: TypeAlias = dict[str, Callable[[State], Any]]

_PACKAGES = ("boundary", "outliers", "cluster", "imbalance", "images", "neighbors", "encoding")


def read(contents: dict[str, Any], arrays: dict[str, NDArray]) -> Any:
    """Give the model of a format-1 file, with its command's notes as its card."""
    model, notes = unpack([contents["model"], contents["notes"]], arrays, _convert)
    columns = tuple(ColumnSpec(**fields) for fields in notes.pop("readings", ()))
    notes = {name: tuple(note) if isinstance(note, list) else note for name, note in notes.items()}
    model.card_ = checked(ModelCard(release="0.1.0", columns=columns, **notes))
    return model


def converted(name: str, state: State, **fitted: Any) -> Any:
    """Make an estimator from its old parameters and public attributes, and these fitted ones."""
    parameters = {key: value for key, value in state.items() if not key.endswith("_")}
    kind = type(estimator(name, parameters, {}))
    kept = {key: value for key, value in state.items() if key in declared(kind)}
    return estimator(name, parameters, checked(kept | fitted))


def checked(value: Any) -> Any:
    """Check each predictor within `value`, parts first."""
    if isinstance(value, Predictor):
        checked([getattr(value, name) for name in declared(type(value))])
        check(value)
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            checked(item)
    return value


def _convert(entry: dict[str, Any], values: Callable[[Any], State]) -> Any:
    package, _, name = entry["class"].partition(".")
    if package in _PACKAGES:
        converters = import_module(f"{__package__}._{package}").CONVERTERS
        if name in converters:
            return checked(converters[name](values(entry["state"])))
    raise InputError(
        f"it holds a {entry['class']!r}, which this version of outskirts does not know"
    )
