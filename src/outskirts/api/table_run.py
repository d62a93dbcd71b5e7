"""The steps that every table job shares: read, choose columns, pass over the rows, write."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import starmap
from pathlib import Path
from typing import Any, Self

from numpy.typing import NDArray

from outskirts._core import progress
from outskirts._core.arrays import Indices
from outskirts._core.errors import InputError
from outskirts._core.sampling import spread_sample
from outskirts.api.options import Options
from outskirts.api.outputs import check_outputs
from outskirts.api.result import Result, counted, listed
from outskirts.predictors import ColumnSpec, ModelCard
from outskirts.preprocessing.frame import Frame
from outskirts.tables import Added, Table, list_parts, read_table, write_rows

_WHY_SKIPPED = {
    "id": "id or row number",
    "time": "date or time",
    "text": "free text",
    "empty": "empty",
    "category": "not numeric",
}


@dataclass
class TableRun:
    """A table, and the columns of it that a job uses."""

    table: Table
    options: Options
    readings: list[ColumnSpec]
    skipped: dict[str, str]

    @classmethod
    def open(
        cls,
        path: Path,
        options: Options,
        *,
        categories: bool = True,
        reserved: Sequence[str] = (),
        other_inputs: Iterable[Path] = (),
    ) -> Self:
        """Read a file, and choose its number (and category) columns other than `reserved`."""
        table = open_table(path, options, other_inputs)
        roles = ("number", "category") if categories else ("number",)
        ignored = {reading.name for reading in table.find(_split(options.ignore, table))}
        asked = {r.name: r for r in table.find(_split(options.columns, table))}
        held_back = {reading.name for reading in table.find(reserved)}
        free = [r for r in asked.values() or table.readings if r.name not in ignored | held_back]
        readings = [reading for reading in free if reading.role in roles]
        if asked:  # A column named on purpose is used, even if it looks like an id.
            readings = [_forced(reading, roles, table) for reading in free]
        elif not readings:
            readings = [replace(r, role="number") for r in free if r.numeric]
        used = {reading.name for reading in readings} | held_back

        def why(reading: ColumnSpec) -> str:
            if reading.name in ignored:
                return "ignored"
            return "not among --columns" if asked else _WHY_SKIPPED[reading.role]

        skipped = {r.name: why(r) for r in table.readings if r.name not in used}
        if not readings:
            found = listed(f"{name} ({reason})" for name, reason in skipped.items())
            raise InputError(f"{table.name} has no column to work on. It has: {found}.")
        return cls(table, options, readings, skipped)

    @property
    def names(self) -> list[str]:
        return [reading.name for reading in self.readings]

    def sample(self, most_rows: int) -> tuple[Indices, Frame]:
        """Give every row, or a seeded sample from the whole table, with the rows' positions."""
        rows = spread_sample(len(self.table), most_rows, self.options.seed)
        frame = self.table.frame(self.readings, rows)
        self.settle_columns(frame)
        return rows, frame

    def settle_columns(self, frame: Frame) -> None:
        """Use just this frame's columns, and its spelling of categories, from here on."""
        readings = {reading.name: reading for reading in self.readings}
        self.readings = [replace(readings[c.name], levels=c.levels or ()) for c in frame.data]

    def annotate(self, results: Callable[[int, Frame], dict[str, NDArray]]) -> Added:
        """Collect `results(first_row, chunk)` over every row, in flat memory.

        With a scheduler, `results` is pickled, so it must not refer to this run or its table.
        """
        added = Added(self.table.store)
        with ExitStack() as stack:
            each: Callable[..., Iterable[dict[str, NDArray]]] = starmap
            if self.options.scheduler:
                from outskirts.distributed import Workers

                each = stack.enter_context(Workers.at(self.options.scheduler)).map
            for columns in each(results, self.chunks("Scoring rows")):
                added.append(columns)
        return added

    def chunks(self, doing: str) -> Iterator[tuple[int, Frame]]:
        for start, frame in self.table.chunks(self.readings):
            progress.step(f"{doing}: {start / len(self.table):.0%}")
            yield start, frame

    def write(self, *, rows: Indices | None = None, added: Added | None = None) -> None:
        """Write these rows, or every row with the added columns, if an output was asked for."""
        if self.options.output:
            write_rows(self.table, self.options.output, rows=rows, added=added)

    def save(self, model: Any, **notes: Any) -> None:
        """Save the model, if asked, with how its columns were read and the job's own notes."""
        if self.options.save:
            from outskirts.persist import save

            model.card_ = ModelCard(columns=tuple(self.readings), **notes)
            save(model, self.options.save)

    def result(self, finding: str, details: Iterable[str] = (), **facts: Any) -> Result:
        """Join a job's findings to the account of what was read and written."""
        table, notes = self.table, self.table.notes()
        commas = ", decimal commas" if any(r.decimal == "," for r in self.readings) else ""
        reading = [
            f"Read {counted(len(table), 'row')} from {table.name} ({table.description}{commas})."
        ]
        for role, title in (("number", "Numbers"), ("category", "Categories")):
            if names := [r.name for r in self.readings if r.role == role]:
                reading.append(f"{title}: {listed(names)}")
        for reason in dict.fromkeys(self.skipped.values()):
            names = [name for name, why in self.skipped.items() if why == reason]
            reading.append(f"Set aside ({reason}): {listed(names)}")
        facts = {"rows": len(table), "columns": self.names, "skipped": self.skipped, **facts}
        written = list(map(str, self.options.outputs))
        return Result(finding, list(details), facts | {"notes": notes}, reading + notes, written)


def open_table(path: Path, options: Options, other_inputs: Iterable[Path] = ()) -> Table:
    check_outputs(options, [*list_parts(path), *other_inputs])
    return read_table(path, n_jobs=options.jobs, **vars(options.read))


def _split(lists: Sequence[str], table: Table) -> list[str]:
    """Split comma-separated lists of names, except where a name itself holds the comma."""
    groups = ([text] if text in table.names else text.split(",") for text in lists)
    return [name.strip() for group in groups for name in group if name.strip()]


def _forced(reading: ColumnSpec, roles: Sequence[str], table: Table) -> ColumnSpec:
    if reading.role in roles:
        return reading
    if reading.numeric:
        return replace(reading, role="number")
    if "category" in roles and reading.role != "empty":
        return replace(reading, role="category")
    raise InputError(
        f'{table.name}: column "{reading.name}" holds no numbers, so it cannot be used.'
    )
