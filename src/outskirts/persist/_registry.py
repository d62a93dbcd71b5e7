"""The only classes that a model file may name.

Each package lists its own in `_stored.STORED`: estimators, and the dataclasses that hold their
state. Each has a `check_stored()` that raises unless the loaded values are safe for the kernels.
"""

from importlib import import_module

from outskirts._core.errors import InputError

_PACKAGES = ("boundary", "outliers", "cluster", "imbalance", "images", "neighbors", "preprocessing")


def stored_name(kind: type) -> str | None:
    """Give the name under which a class is stored, or None if it cannot be."""
    library, _, rest = kind.__module__.partition(".")
    package = rest.partition(".")[0]
    if library == "outskirts" and kind in _classes(package).values():
        return f"{package}.{kind.__name__}"
    return None


def stored_class(name: str) -> type:
    package, _, short_name = name.partition(".")
    if kind := _classes(package.replace("encoding", "preprocessing")).get(short_name):
        return kind
    raise InputError(f"it holds a {name!r}, which this version of outskirts does not know")


def _classes(package: str) -> dict[str, type]:
    if package not in _PACKAGES:
        return {}
    return {kind.__name__: kind for kind in import_module(f"outskirts.{package}._stored").STORED}
