"""The steps that every table job shares: read, choose columns, pass over the rows, write."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import starmap
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from outskirts._core import progress
from outskirts._core.arrays import Indices
from outskirts._core.errors import InputError
from outskirts._core.sampling import spread_sample
from outskirts.api._options import Options
from outskirts.api._outputs import check_outputs
from outskirts.api._result import Detail, Page, Result, counted, listed
from outskirts.predictors import ColumnSpec, ModelCard, Profile
from outskirts.preprocessing.frame import Frame
from outskirts.tables import Added, Output, Table, input_paths, open_table

_PROFILED_CELLS, _MOST_PROFILED_ROWS, _FEWEST_PROFILED_ROWS = 400_000, 10_000, 200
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
    specs: list[ColumnSpec]
    skipped: dict[str, str]
    inputs: list[Path]  # Every file that the job reads.

    @classmethod
    def open(
        cls,
        data: Any,
        options: Options,
        *,
        categories: bool = True,
        reserved: Sequence[str] = (),
        other_inputs: Iterable[Path] = (),
    ) -> Self:
        """Read a table, and choose its number (and category) columns other than `reserved`."""
        table, inputs = read_checked(data, options, other_inputs)
        return cls.of(table, options, inputs, categories=categories, reserved=reserved)

    @classmethod
    def of(
        cls,
        table: Table,
        options: Options,
        inputs: list[Path],
        *,
        categories: bool = True,
        reserved: Sequence[str] = (),
    ) -> Self:
        """Choose the columns of a table that has been read."""
        roles = ("number", "category") if categories else ("number",)
        ignored = {spec.name for spec in table.find(split_names(options.ignore, table))}
        asked = {spec.name: spec for spec in table.find(split_names(options.columns, table))}
        held_back = {spec.name for spec in table.find(reserved)}
        free = [
            spec for spec in asked.values() or table.specs if spec.name not in ignored | held_back
        ]
        specs = [spec for spec in free if spec.role in roles]
        if asked:  # A column named on purpose is used, even if it looks like an id.
            specs = [_forced(spec, roles, table) for spec in free]
        elif not specs:
            specs = [replace(spec, role="number") for spec in free if spec.numeric]
        used = {spec.name for spec in specs} | held_back

        def why(spec: ColumnSpec) -> str:
            if spec.name in ignored:
                return "ignored"
            return "not among --columns" if asked else _WHY_SKIPPED[spec.role]

        skipped = {spec.name: why(spec) for spec in table.specs if spec.name not in used}
        if not specs:
            found = listed(f"{name} ({reason})" for name, reason in skipped.items())
            raise InputError(f"{table.name} has no column to work on. It has: {found}.")
        return cls(table, options, specs, skipped, inputs)

    @property
    def names(self) -> list[str]:
        return [spec.name for spec in self.specs]

    def sample(self, most_rows: int) -> tuple[Indices, Frame]:
        """Give every row, or a seeded sample from the whole table, with the rows' positions."""
        rows = spread_sample(len(self.table), most_rows, self.options.seed)
        frame = self.table.frame(self.specs, rows)
        self.settle_columns(frame)
        return rows, frame

    def settle_columns(self, frame: Frame) -> None:
        """Use just this frame's columns, and its spelling of categories, from here on."""
        specs = {spec.name: spec for spec in self.specs}
        self.specs = [replace(specs[c.name], levels=c.levels or ()) for c in frame.data]

    def annotate(self, results: Callable[[int, Frame], dict[str, NDArray]]) -> Added:
        """Collect `results(first_row, chunk)` over every row, in flat memory.

        With a scheduler, `results` is pickled, so it must not refer to this run or its table.
        """
        added = self.table.new_columns()
        with ExitStack() as stack:
            each: Callable[..., Iterable[dict[str, NDArray]]] = starmap
            if self.options.scheduler:
                from outskirts.distributed import Workers

                each = stack.enter_context(Workers.at(self.options.scheduler)).map
            for columns in each(results, self.chunks("Scoring rows")):
                added.append(columns)
        return added

    def chunks(self, doing: str) -> Iterator[tuple[int, Frame]]:
        for start, frame in self.table.chunks(self.specs):
            progress.step(f"{doing}: {start / len(self.table):.0%}")
            yield start, frame

    @property
    def profiled_specs(self) -> list[ColumnSpec]:
        return [spec for spec in self.specs if spec.role in ("number", "category")]

    def profile(self) -> Profile:
        """Summarise the columns in use, from a sample of the whole table."""
        most = min(
            _MOST_PROFILED_ROWS, max(_FEWEST_PROFILED_ROWS, _PROFILED_CELLS // len(self.specs))
        )
        columns = self.table.frame(
            self.profiled_specs, spread_sample(len(self.table), most, 0)
        ).data
        return Profile.of(np.array([c.values for c in columns]).T, [c.levels for c in columns])

    def with_card(self, model: Any, *, earlier_rows: int = 0, **remembered: Any) -> Any:
        """Give the model a card: how its columns were read, their profile, and the job's own facts.

        A model that had already learnt from `earlier_rows` keeps their part of its profile.
        """
        card, profile = getattr(model, "card_", ModelCard()), self.profile()
        share = len(self.table) / (len(self.table) + earlier_rows)
        whole = card.profile and card.profile.blended(profile, share) if earlier_rows else profile
        model.card_ = replace(card, columns=tuple(self.specs), profile=whole, **remembered)
        return model

    def result(
        self,
        finding: str,
        details: Sequence[Detail],
        facts: dict[str, Any],
        *,
        output: Output | None = None,
        model: Any = None,
        sections: Page = list,
    ) -> Result:
        """Join a job's findings to the account of what was read. Nothing is written yet."""
        table, notes = self.table, self.table.notes()
        # A job that sets such rows aside, and fills in nothing, counts them as "incomplete".
        if (gaps := table.missing_cells()) and "incomplete" not in facts:
            counts = listed(
                (f"{count:,} in {name}" for name, count in gaps.items() if name in self.names), 5
            )
            notes += [f"Missing cells were filled in for the model only: {counts}."] * bool(counts)
        commas = ", decimal commas" if any(spec.decimal == "," for spec in self.specs) else ""
        account = [
            f"Read {counted(len(table), 'row')} from {table.name} ({table.description}{commas})."
        ]
        for role, title in (("number", "Numbers"), ("category", "Categories")):
            if names := [spec.name for spec in self.specs if spec.role == role]:
                account.append(f"{title}: {listed(names)}")
        for reason in dict.fromkeys(self.skipped.values()):
            names = [name for name, why in self.skipped.items() if why == reason]
            account.append(f"Set aside ({reason}): {listed(names)}")
        read = {"rows": len(table), "columns": self.names, "skipped": self.skipped}
        facts = read | facts | {"notes": list(notes), "skipped_lines": table.cells.skipped_lines}
        return Result(
            finding, details, facts, account + notes, output, lambda: model, sections, self.inputs
        )


def read_checked(
    data: Any, options: Options, other_inputs: Iterable[Path] = ()
) -> tuple[Table, list[Path]]:
    """Give a table and the job's input files, once it is sure that the outputs can be written."""
    inputs = [*input_paths(data), *other_inputs]
    check_outputs(options, inputs)
    return open_table(data, options.read, options.jobs), inputs


def split_names(lists: Sequence[str], table: Table) -> list[str]:
    """Split comma-separated lists of names, except where a name itself holds the comma."""
    groups = ([text] if text in table.names else text.split(",") for text in lists)
    return [name.strip() for group in groups for name in group if name.strip()]


def _forced(spec: ColumnSpec, roles: Sequence[str], table: Table) -> ColumnSpec:
    if spec.role in roles:
        return spec
    if spec.numeric:
        return replace(spec, role="number")
    if "category" in roles and spec.role != "empty":
        return replace(spec, role="category")
    raise InputError(f'{table.name}: column "{spec.name}" holds no numbers, so it cannot be used.')
