"""One file of a table, and the account of how it was read."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from outskirts.preprocessing.survey import Sample


@dataclass
class Part:
    header: tuple[str, ...]
    description: str
    n_rows: int
    separator: str = ""  # Empty unless it is delimited text.
    lines: Callable[[], Iterator[int]] | None = None  # Where each row starts, if it has lines.
    skipped: Counter[str] = field(default_factory=Counter)  # Its other lines, by reason.
    notes: list[str] = field(default_factory=list)
    name: str = ""
    n_keys: int = 0  # How many of its last columns come from folders named key=value.
    samples: dict[int, Sample] = field(default_factory=dict)  # See `Stretch`.
