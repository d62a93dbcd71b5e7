"""Give each column its role, from a sample of its cells."""

import math
import re

import numpy as np

from outskirts._core.arrays import Floats
from outskirts.predictors._card import Role
from outskirts.preprocessing.cells import fold, is_time
from outskirts.preprocessing.survey import FEW_LEVELS, Sample
from outskirts.preprocessing.typed import Kind

_ID_WORDS = frozenset(["id", "uid", "udi", "uuid", "guid", "key", "serial", "rownames"])
_ID_NAMES = re.compile(r"(row|line|record|case|obs)? ?(no|nr|num|number|index|idx)?|unnamed \d+")
_TIME_WORDS = frozenset(["time", "timestamp", "date", "datetime", "epoch", "ts", "at", "created"])
_COORDINATES = frozenset("xyz")
_LEADING_ZERO = re.compile(r"\s*0[0-9]+\s*")
_ROLES_OF_KINDS: dict[Kind, Role] = {"category": "category", "time": "time", "nested": "text"}
_ENOUGH_ROWS = 20  # With fewer, a measurement can look like a counter by chance.


def choose_role(name: str, kind: Kind, sample: Sample, numbers: Floats, n_rows: int) -> Role:
    """Decide what a column is, given its type and a sample of its `n_rows` cells."""
    if kind in _ROLES_OF_KINDS:
        return _ROLES_OF_KINDS[kind] if sample.cells or kind != "category" else "empty"
    return (
        _number_role(name, sample, numbers, n_rows) if sample.numeric else _text_role(name, sample)
    )


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def _named_as_id(words: list[str]) -> bool:
    return bool(_ID_WORDS & {*words[:1], *words[-1:]} or _ID_NAMES.fullmatch(" ".join(words)))


def _number_role(name: str, sample: Sample, numbers: Floats, n_rows: int) -> Role:
    words, values = _words(name), numbers[np.isfinite(numbers)]
    if len(values) < 2:
        return "number"
    steps = np.diff(values / 2)
    ordered = bool((steps >= 0).all() or (steps <= 0).all()) and bool(steps.any())
    whole = bool((values == np.rint(values)).all())
    low, high = float(values.min()), float(values.max())
    if _TIME_WORDS.intersection(words):
        epoch = any(3e8 * unit < low and high < 4e9 * unit for unit in (1, 1e3, 1e6, 1e9))
        calendar = whole and low > 19_000_000 and high < 21_000_000
        day_count = "date" in words and low > 20_000 and high < 60_000
        if epoch or calendar or day_count or (ordered and words[0] in _TIME_WORDS):
            return "time"
    if not whole or fold(name) in _COORDINATES:
        return "number"
    if sum(map(bool, map(_LEADING_ZERO.fullmatch, sample.cells[:200]))) and _one_width(sample):
        return _text_role(name, sample)
    distinct = len(np.unique(values))
    if _named_as_id(words) and (distinct == len(values) or _ID_WORDS.intersection(words)):
        return "category" if distinct <= min(FEW_LEVELS, len(values) / 2) else "id"
    if distinct == len(values) >= _ENOUGH_ROWS:
        stride = math.gcd(*(int(value) - int(low) for value in values))
        gapless = (high - low) / stride < 1.1 * n_rows
        if gapless and (ordered or stride == 1):
            return "time" if "year" in words or _TIME_WORDS.intersection(words) else "id"
    return "number"


def _one_width(sample: Sample) -> bool:
    """Codes such as 007 are padded to one width of three or more; 07 is an hour or a month."""
    widths = {len(cell.strip()) for cell in sample.cells}
    return len(widths) == 1 and min(widths) > 2


def _text_role(name: str, sample: Sample) -> Role:
    if not sample.cells:
        return "empty"
    probe = sample.cells[:: -(-len(sample.cells) // 200)]
    if sum(map(is_time, probe)) >= 0.8 * len(probe):
        return "time"
    size, distinct = len(sample.cells), len(set(map(fold, set(sample.cells))))
    named = _named_as_id(_words(name))
    if distinct > 0.9 * size and (named or size > 5):
        return "text" if sum(cell.count(" ") for cell in probe) > 2 * len(probe) else "id"
    if distinct > FEW_LEVELS and (named or distinct > size / 3):
        return "id" if named else "text"
    return "category"
