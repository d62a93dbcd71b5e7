"""The options that jobs share. Importing this loads nothing heavy, so `--help` stays quick."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeAlias

from outskirts._core.errors import InputError
from outskirts.tables import ReadOptions

File: TypeAlias = str | PathLike[str]


@dataclass(frozen=True)
class Options:
    output: Path | None = None
    save: Path | None = None
    report: Path | None = None
    columns: Sequence[str] = ()
    ignore: Sequence[str] = ()
    seed: int = 0
    jobs: int | None = None
    scheduler: str | None = None
    read: ReadOptions = ReadOptions()  # noqa: RUF009  It is frozen.
    other_outputs: tuple[Path, ...] = ()  # The files that a job's own options name.

    @classmethod
    def of(cls, job: str, keywords: dict[str, Any], *other_outputs: File | None) -> Self:
        """Take a job's shared keywords, as a command or a caller gives them."""
        for name in keywords.keys() - shared_options(job):
            raise TypeError(f"{job}() got an unexpected keyword argument {name!r}")
        given = {name: value for name, value in keywords.items() if value is not None}
        given |= {name: Path(given[name]) for name in given.keys() & {"output", "save", "report"}}
        given |= {name: _texts(given[name]) for name in given.keys() & _LISTS}
        read = ReadOptions(**{name: given.pop(name) for name in given.keys() & _READING})
        return cls(**given, read=read, other_outputs=tuple(map(Path, filter(None, other_outputs))))

    @property
    def outputs(self) -> list[Path]:
        return list(filter(None, (self.output, self.save, *self.other_outputs, self.report)))


_READING = frozenset(field.name for field in fields(ReadOptions))
_LISTS = frozenset(["columns", "ignore", "missing", "numeric", "categorical"])
_SHARED = _READING | {field.name for field in fields(Options)} - {"read", "other_outputs"}
_TAKEN = {
    "apply": _SHARED - {"save", "seed", "columns", "ignore", "numeric", "categorical"},
    "select": _SHARED - {"save", "scheduler"},
    "study": _SHARED - {"save", "scheduler"},
    "images": frozenset(["output", "save", "report", "seed", "jobs"]),
    "describe": frozenset(),
    "example": frozenset(["seed"]),
}


def shared_options(job: str) -> frozenset[str]:
    """Name the shared options that a job takes."""
    return _TAKEN.get(job, _SHARED)


def chosen(methods: dict[str, Any], method: str) -> Any:
    if method not in methods:
        raise InputError(f"The method must be one of {', '.join(methods)}, not {method!r}.")
    return methods[method]


def _texts(value: Any) -> tuple[str, ...]:
    several = hasattr(value, "__iter__") and not isinstance(value, str)
    return tuple(map(str, value if several else [value]))
