"""What a model may hold, declared in its fields' annotations, and the one checker of those.

Kernels trust their indices, so nothing that a file holds may reach one unchecked::

    class Leaves(Predictor):
        depth: Annotated[Floats, Shape("leaves"), Range(least=0)]
        column: Annotated[Indices, Shape("leaves"), Range(least=0, below="width")]
        scaling: Annotated[Embedding, Has(n_features="width")]

A named size must be the same wherever one class uses it, and at least 1 unless it ends in "?".
Floats must be finite unless a field says `ANY_FLOAT`.
"""

import dataclasses
import operator
import typing
from collections.abc import Callable
from functools import cache
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, dataclass_transform, get_args, get_origin

import numpy as np

from outskirts._core.errors import InputError

ANY_FLOAT = "may be infinite or NaN"
OPTIONAL = "an estimator may lack this attribute"

Bound = float | str | None


@dataclass_transform(frozen_default=True, eq_default=False)
class Predictor:
    """A frozen part of a fitted model. It holds every constant that its answers depend on."""

    def __init_subclass__(cls, *, eq: bool = False) -> None:
        dataclasses.dataclass(cls, frozen=True, eq=eq)


class Shape:
    """The sizes of an array, or the length of a tuple."""

    def __init__(self, *sizes: int | str) -> None:
        self.sizes = sizes


class Has:
    """Sizes that a part's attributes give, as in `Has(width="columns")`."""

    def __init__(self, **sizes: int | str) -> None:
        self.sizes = sizes


@dataclasses.dataclass(frozen=True)
class Size:
    """A whole number that is itself a named size."""

    name: str


@dataclasses.dataclass(frozen=True, kw_only=True)
class Range:
    """Bounds on a number or on all of an array. Each is a number or a named size."""

    least: Bound = None
    above: Bound = None
    below: Bound = None
    most: Bound = None


@dataclasses.dataclass(frozen=True)
class Rule:
    """A relation that the marks above cannot state. It gets the owner, once those all hold."""

    holds: Callable[[Any], Any]


def declared(kind: type) -> dict[str, Any]:
    """Give what a class stores: a predictor's fields, or an estimator's annotated `name_`s."""
    hints = _hints(kind)
    if dataclasses.is_dataclass(kind):
        return {field.name: hints[field.name] for field in dataclasses.fields(kind) if field.init}
    return {name: hint for name, hint in hints.items() if name[-1] == "_" and name[0] != "_"}


@cache
def _hints(kind: type) -> dict[str, Any]:
    return typing.get_type_hints(kind, include_extras=True)


def check(owner: Any) -> None:
    """Raise `InputError` unless the owner's own fields are as declared. Parts are not entered."""
    kind: type = type(owner)
    checker = _Checker(owner)
    for name, hint in declared(kind).items():
        checker.place = f"{kind.__name__}.{name}"
        if hasattr(owner, name):
            checker.check(getattr(owner, name), hint)
        else:
            checker.require(OPTIONAL in get_args(hint)[1:], "is missing")
    checker.finish()


class _Checker:
    def __init__(self, owner: Any) -> None:
        self.owner, self.place = owner, ""
        self.sizes: dict[str, int] = {}
        # These wait until every size is known.
        self.ranges: list[tuple[str, Any, Range]] = []
        self.rules: list[tuple[str, Rule]] = []

    def require(self, holds: Any, fault: str) -> None:
        if not holds:
            raise InputError(f"{self.place} {fault}")

    def check(self, value: Any, hint: Any, marks: tuple[Any, ...] = ()) -> None:
        origin, arguments = get_origin(hint), get_args(hint)
        if origin is Annotated:
            return self.check(value, arguments[0], (*marks, *arguments[1:]))
        if origin in (Union, UnionType):
            fitting = [option for option in arguments if _is_a(value, option)]
            return self.check(value, (fitting or arguments)[0], marks)
        self.require(_is_a(value, hint), "has the wrong type")
        if origin is tuple:
            for item in value:
                self.check(item, arguments[0])
        elif origin is dict:
            for key, item in value.items():
                self.check(key, arguments[0])
                self.check(item, arguments[1])
        elif hint is float or (origin is np.ndarray and value.dtype.kind == "f"):
            self.require(ANY_FLOAT in marks or np.isfinite(value).all(), "is not finite")
        if value is not None:
            for mark in marks:
                self._apply(value, mark)

    def finish(self) -> None:
        tests = {"least": operator.ge, "above": operator.gt}
        tests |= {"below": operator.lt, "most": operator.le}
        for self.place, value, bounds in self.ranges:  # noqa: B020
            for name, test in tests.items():
                if (bound := getattr(bounds, name)) is not None:
                    limit = self.sizes[bound] if isinstance(bound, str) else bound
                    self.require(np.all(test(value, limit)), "is out of range")
        for self.place, rule in self.rules:  # noqa: B020
            self.require(rule.holds(self.owner), "does not agree with the rest")

    def _apply(self, value: Any, mark: Any) -> None:
        if isinstance(mark, Shape):
            shape = value.shape if isinstance(value, np.ndarray) else (len(value),)
            self.require(len(shape) == len(mark.sizes), "has the wrong shape")
            for size, wanted in zip(shape, mark.sizes, strict=True):
                self._bind(size, wanted)
        elif isinstance(mark, Has):
            for attribute, wanted in mark.sizes.items():
                self._bind(getattr(value, attribute), wanted)
        elif isinstance(mark, Size):
            self._bind(value, mark.name)
        elif isinstance(mark, Range):
            self.ranges.append((self.place, value, mark))
        elif isinstance(mark, Rule):
            self.rules.append((self.place, mark))

    def _bind(self, size: int, wanted: int | str) -> None:
        if isinstance(wanted, str):
            self.require(size >= (not wanted.endswith("?")), "is empty")
            wanted = self.sizes.setdefault(wanted.removesuffix("?"), size)
        self.require(size == wanted, "has the wrong size")


def _is_a(value: Any, hint: Any) -> bool:
    """Judge the outer type alone."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return _is_a(value, arguments[0])
    if origin is Literal:
        return isinstance(value, str) and value in arguments
    if origin is np.ndarray:
        (cell,) = get_args(arguments[1])
        return isinstance(value, np.ndarray) and (cell is Any or value.dtype == cell)
    if hint in (int, float):
        kind = Integral if hint is int else Real
        return isinstance(value, kind) and not isinstance(value, bool)
    if hint is bool:
        return isinstance(value, bool | np.bool_)
    return hint is Any or isinstance(value, NoneType if hint is None else origin or hint)
