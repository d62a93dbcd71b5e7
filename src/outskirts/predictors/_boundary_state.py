"""What a base remembers, so that more rows or another base can be folded in."""

from dataclasses import replace
from typing import Annotated, Literal, Self

import numpy as np

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.errors import InputError
from outskirts._core.schema import ANY_FLOAT, Has, Predictor, Range, Shape
from outskirts.predictors._chart import Chart
from outskirts.predictors._local_hulls import LocalHulls
from outskirts.predictors._region import Region, RegionUnion


class Plan(Predictor):
    """The scale, radius and cap with which a base is drawn."""

    scale: Annotated[Floats, Shape("columns"), Range(above=0)]
    radius: Annotated[float, Range(above=0), ANY_FLOAT]  # In units of `scale`.
    automatic: bool  # If not, `scale` is one power of two, so that it rounds nothing.
    max_points: Annotated[int, Range(least=1)] | Literal["auto"] | None
    coverage: Annotated[float | None, Range(above=0, below=1)] = None
    chart: Annotated[Chart | None, Has(width="columns")] = None
    # The local hulls of a sample, which are the first part of a wide region.
    core: Annotated[LocalHulls | None, Has(width="columns")] = None
    rank: Annotated[int, Range(least=1, most="columns")] = 1  # Of the rows that gave the core.

    @property
    def width(self) -> int:
        return len(self.scale)

    @property
    def unit(self) -> float:
        """Give the size of a scaled unit in those that the user sees."""
        return 1.0 if self.automatic and not self.on_globe else float(self.scale[0])

    @property
    def on_globe(self) -> bool:
        return self.chart is not None and self.chart.rotation is not None

    def flatten(self, points: Floats) -> Floats:
        return self.chart.flatten(points) if self.chart else points


class Sketch(Predictor):
    """A base and its region, with just enough other rows that more can be folded in."""

    plan: Annotated[Plan, Has(width="columns")]
    region: Annotated[Region | RegionUnion, Has(width="columns")]
    points: Annotated[Floats, Shape("rows", "columns")]  # Bit for bit, in the order of `indices`.
    indices: Annotated[Indices, Shape("rows")]
    is_base: Annotated[Mask, Shape("rows")]
    repeated: Annotated[Mask, Shape("rows")]  # Whether an equal row was folded in too.
    # For each remembered row: its hull, and how far forgotten rows may lie from the remembered.
    group: Annotated[Indices, Shape("rows"), Range(least=-1, below="rows")]
    slack: Annotated[Floats, Shape("rows"), Range(least=0)]
    tolerance: Annotated[float, Range(least=0), ANY_FLOAT]  # In scaled units.
    exact: bool  # The base is proved to be that of every row folded in.
    lossless: bool  # No forgotten row could matter to a base drawn by this plan in this space.
    whole: bool  # No distinct row is forgotten.

    @property
    def width(self) -> int:
        return self.plan.width

    @property
    def data_tolerance(self) -> float:
        """Bound, in the data's own units, any kept row's distance from the hull of the base."""
        return self.tolerance * float(self.plan.scale.max())


class BoundaryState(Predictor):
    """A base of some stretch of rows, which are numbered in the order of their arrival."""

    sketch: Annotated[Sketch | None, Has(width="columns")]  # None if every row was removed.
    n_rows: Annotated[int, Range(least=0)]
    next_row: Annotated[int, Range(least=0, below=2**62)]  # The number that the next row gets.
    n_outliers: Annotated[int, Range(least=0)]
    outliers: Annotated[Indices, Shape("outliers?")]  # On a long stream, only the latest.
    # Recent rows, against which new ones are judged. An anomaly among them gets another hearing.
    window: Annotated[Floats, Shape("recent?", "columns")]
    window_indices: Annotated[Indices, Shape("recent?")]

    @property
    def width(self) -> int:
        return self.window.shape[1]

    @property
    def drawn(self) -> Sketch:
        if self.sketch is None:
            raise InputError("Every row was removed, so there is nothing to draw.")
        return self.sketch

    @property
    def is_whole(self) -> bool:
        """Whether the window still holds every row."""
        return len(self.window) == self.n_rows

    def kept_window(self) -> tuple[Floats, Indices]:
        kept = ~np.isin(self.window_indices, self.outliers)
        return self.window[kept], self.window_indices[kept]

    def renumbered(self, offset: int) -> Self:
        sketch = self.sketch and replace(self.sketch, indices=self.sketch.indices + offset)
        outliers, recent = self.outliers + offset, self.window_indices + offset
        moved = replace(self, sketch=sketch, outliers=outliers, window_indices=recent)
        return replace(moved, next_row=self.next_row + offset)
