"""What every job can be told. Importing this loads nothing heavy, so `--help` stays quick."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from outskirts.tables import ReadOptions


@dataclass(frozen=True)
class Options:
    output: Path | None = None
    save: Path | None = None
    report: Path | None = None
    shape: Path | None = None
    columns: Sequence[str] = ()
    ignore: Sequence[str] = ()
    seed: int = 0
    jobs: int | None = None
    scheduler: str | None = None
    read: ReadOptions = field(default_factory=ReadOptions)

    @property
    def outputs(self) -> list[Path]:
        return [path for path in (self.output, self.save, self.shape, self.report) if path]
