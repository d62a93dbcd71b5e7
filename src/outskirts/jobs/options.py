"""What every job can be told. Importing this loads nothing heavy, so `--help` stays quick."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from outskirts.tables import ReadOptions


@dataclass(frozen=True)
class Options:
    output: Path | None = None
    save: Path | None = None
    columns: Sequence[str] = ()
    ignore: Sequence[str] = ()
    seed: int = 0
    jobs: int | None = None
    read: ReadOptions = field(default_factory=ReadOptions)
