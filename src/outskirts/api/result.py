"""What a job found, for a person and for a program."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Result:
    finding: str  # One sentence, which leads the summary.
    details: list[str] = field(default_factory=list)  # Further lines.
    facts: dict[str, Any] = field(default_factory=dict)  # What `--json` prints.
    reading: list[str] = field(default_factory=list)  # How the input was read.
    written: list[str] = field(default_factory=list)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[str], most: int = 20) -> str:
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")
