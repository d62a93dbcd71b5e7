"""Give each column its role, from a sample of its cells."""

import math
import re

import numpy as np

from outskirts._core.arrays import Floats
from outskirts.predictors._card import Role
from outskirts.preprocessing.cells import are_padded, fold, is_time
from outskirts.preprocessing.survey import FEW_LEVELS, Sample
from outskirts.preprocessing.typed import Kind

# A name counts only as a whole, or by its last word: "order_key" is an id, "key_presses" is not.
_ID_NAME = re.compile(
    r"(.* )?(id|uid|udi|uuid|guid|key|serial( (no|nr|num|number))?|rownames)( \d+)?|(id|uuid) .*"
)
_COUNTER_NAME = re.compile(r"(row|line|record|case|obs)? ?(no|nr|num|number|index|idx)?")
_SAVED_INDEX_NAME = re.compile(r"unnamed 0( \d+)?|index level \d+")  # As pandas leaves them.
_CODE_NAME = re.compile(
    r"(.* )?(zip|zipcode|postcode|plz|fips|(zip|post|postal|area|status|error) code)"
)
_TIME = r"(time|timestamp|time stamp|date|datetime|epoch|ts|created)"
_TIME_UNITS = r"( (s|ms|us|ns|sec|seconds|min|minutes|h|hours|days|utc|unix|local|\d+))*"
_TIME_NAME = re.compile(rf"(.* )?({_TIME}|at){_TIME_UNITS}|(date|datetime|timestamp) .*")
_CLOCK_NAME = re.compile(rf"{_TIME}{_TIME_UNITS}")
_COORDINATES = frozenset("xyz")
_LONGEST_LEVEL = 200
_ENOUGH_ROWS = 20  # With fewer, a measurement can look like a counter by chance.


def choose_role(name: str, kind: Kind, sample: Sample, numbers: Floats, n_rows: int) -> Role:
    """Decide what a column is, given its type and a sample of its `n_rows` cells."""
    if kind == "time":
        return "time"
    if kind == "nested":
        return "text"
    if not sample.cells and not sample.numeric:
        return "empty"
    words = " ".join(re.findall(r"[^\W_]+", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))))
    if kind == "category":
        return "time" if are_times(sample.cells) else "category"
    if not sample.numeric:
        return _text_role(words, sample.cells)
    return _number_role(words, sample, numbers[np.isfinite(numbers)], n_rows)


def _number_role(name: str, sample: Sample, values: Floats, n_rows: int) -> Role:
    if len(values) < 2:
        return "number"
    steps = np.diff(values / 2)
    ordered = bool((steps >= 0).all() or (steps <= 0).all()) and bool(steps.any())
    whole = bool((values == np.rint(values)).all())
    low, high = float(values.min()), float(values.max())
    if _TIME_NAME.fullmatch(name):
        epoch = any(3e8 * unit < low and high < 4e9 * unit for unit in (1, 1e3, 1e6, 1e9))
        calendar = whole and low > 19_000_000 and high < 21_000_000
        day_count = "date" in name.split() and low > 20_000 and high < 60_000
        if epoch or calendar or day_count or (ordered and _CLOCK_NAME.fullmatch(name)):
            return "time"
    if not whole or name in _COORDINATES:
        return "number"
    if _SAVED_INDEX_NAME.fullmatch(name):
        return "id"
    if _CODE_NAME.fullmatch(name) or are_padded(sample.cells):
        return _text_role(name, list(map(str, values.tolist())))
    distinct = len(np.unique(values))
    if _ID_NAME.fullmatch(name) or (_COUNTER_NAME.fullmatch(name) and distinct == len(values)):
        return "category" if distinct <= min(FEW_LEVELS, len(values) / 2) else "id"
    if distinct == len(values) >= _ENOUGH_ROWS:
        stride = math.gcd(*(int(value) - int(low) for value in values))
        gapless = (high - low) / stride < 1.1 * n_rows
        if gapless and (name.endswith("year") or (stride == 1 and _TIME_NAME.fullmatch(name))):
            return "time"
        if gapless and stride == 1:  # Steps of 5 or 10 are as likely to be doses.
            return "id"
    return "number"


def _probe(cells: list[str]) -> list[str]:
    return cells[:: -(-len(cells) // 200)]


def are_times(cells: list[str]) -> bool:
    return sum(map(is_time, _probe(cells))) >= 0.8 * len(_probe(cells))


def _text_role(name: str, cells: list[str]) -> Role:
    if are_times(cells):
        return "time"
    probe = _probe(cells)
    if sum(map(len, probe)) > _LONGEST_LEVEL * len(probe):
        return "text"
    size, distinct = len(cells), len(set(map(fold, set(cells))))
    named = any(names.fullmatch(name) for names in (_ID_NAME, _COUNTER_NAME, _SAVED_INDEX_NAME))
    if distinct > 0.9 * size and (named or size > 5):
        return "text" if sum(cell.count(" ") for cell in probe) > 2 * len(probe) else "id"
    if distinct > FEW_LEVELS and (named or distinct > size / 3):
        return "id" if named or _CODE_NAME.fullmatch(name) else "text"
    return "category"
