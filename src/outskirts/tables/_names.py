"""Column names: making them distinct, and finding the one that a user means."""

import difflib
import re
from collections.abc import Iterable, Sequence

from outskirts._core.errors import InputError
from outskirts.preprocessing.cells import fold


def distinct_names(header: Iterable[str]) -> list[str]:
    """Name unnamed columns by position, and number the repeats, ignoring case as DuckDB does."""
    cells = [" ".join(cell.split()) for cell in header]
    given, taken = {cell.casefold() for cell in cells}, set()
    names = []
    for position, cell in enumerate(cells, 1):
        name = stem = cell or f"column_{position}"
        copy = 1
        while name.casefold() in taken or (name != cell and name.casefold() in given):
            copy += 1
            name = f"{stem}_{copy}"
        taken.add(name.casefold())
        names.append(name)
    return names


def added_names(names: Sequence[str], added: Sequence[str]) -> list[str]:
    """Number each added name that the input already has, so that no input column is lost."""
    return distinct_names([*names, *added])[len(names) :]


def find_names(wanted: Iterable[str], names: Sequence[str], owner: str, why: str = "") -> list[int]:
    """Give the position of each wanted name. Case, spaces and underscores need not match."""
    exact = {name: position for position, name in enumerate(names)}
    loose: dict[str, list[int]] = {}

    def find(name: str) -> int:
        if name in exact:
            return exact[name]
        for position, own in enumerate(() if loose else names):
            loose.setdefault(_loosely(own), []).append(position)
        if len(found := loose.get(_loosely(name), [])) == 1:
            return found[0]
        closest = difflib.get_close_matches(_loosely(name), loose, n=1, cutoff=0)[0]
        raise InputError(
            f'{owner} has no column "{name}"{why}. The closest is "{names[loose[closest][0]]}".'
        )

    return [find(name) for name in wanted]


def _loosely(name: str) -> str:
    return re.sub(r"[\s_]+", "", fold(name))
