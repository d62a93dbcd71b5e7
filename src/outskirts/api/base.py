"""Compress a table to its background base."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.errors import InputError
from outskirts.api.apply import open_for_model
from outskirts.api.options import Options
from outskirts.api.pages import reported
from outskirts.api.result import Result, counted
from outskirts.api.table_run import TableRun
from outskirts.boundary import Base, Piece, Settings, Survey, check_shape_format, write_shape
from outskirts.preprocessing.frame import Frame
from outskirts.tables import write_columns

_HELD_ROWS, _HELD_CELLS = 1_000_000, 10_000_000  # A larger table is fitted in chunks.
_LISTED_OUTSIDE = 3000


def run(
    path: Path,
    options: Options,
    *,
    radius: float | str = "auto",
    max_points: int | str = "auto",
    keep_outliers: bool = False,
) -> Result:
    """Fit on every complete row, and write the base rows."""
    job = _checked(TableRun.open(path, options, categories=False))
    detector = None if keep_outliers else "auto"
    settings = Settings(radius, max_points, detector, options.seed, options.jobs)
    rows = _CompleteRows(job)
    base = _fit(rows, settings)
    job.write(rows=rows.positions(base.base_indices))
    if options.save:
        from outskirts.boundary import BackgroundBase  # Loads scikit-learn, which is slow.

        model = BackgroundBase(radius, detector, max_points, random_state=options.seed)
        job.save(_named(model.adopt(base), job))
    return _finish(job, base, rows)


def update(model_path: Path, path: Path, options: Options) -> Result:
    """Fold a file into a saved base, and save it back unless `options.save` names another file."""
    from outskirts.boundary import BackgroundBase
    from outskirts.persist import load

    model = load(model_path)
    if not isinstance(model, BackgroundBase):
        raise InputError(
            f"{model_path} holds a {type(model).__name__}; only a base can be updated."
        )
    options = replace(options, save=options.save or model_path)
    in_place = options.save.exists() and options.save.samefile(model_path)  # type: ignore[union-attr]
    job = _checked(open_for_model(model, path, options, [] if in_place else [model_path]))
    settings = replace(model.settings(), n_jobs=options.jobs)
    rows, base, earlier_rows = _CompleteRows(job), model.base_, model.base_.n_rows
    for points in rows.chunks():
        base = base.extended(points, settings)
    if options.output:  # The earlier files are not at hand, so only the model's columns are known.
        write_columns(dict(zip(job.names, base.base_points.T, strict=True)), options.output)
    job.save(model.adopt(base))
    return _finish(job, base, rows, earlier_rows)


def apply_model(model: Any, notes: dict[str, Any], job: TableRun) -> Result:
    """Tell for each row whether it lies inside the region, and how far outside if not."""
    (region, unit), n_jobs = model.region(), job.options.jobs

    def locate(start: int, chunk: Frame) -> dict[str, Any]:
        points, complete = _complete(chunk)
        distances = np.full(len(chunk), np.nan)
        distances[complete] = unit * region.distance(points, n_jobs)
        inside = np.ma.array((distances == 0).astype(np.int64), mask=~complete)
        return {"inside": inside, "distance": distances}

    added = job.annotate(locate)
    job.write(added=added)
    counts = added.counts("inside")
    inside, outside, incomplete = (counts.get(key, 0) for key in (1, 0, None))
    finding = f"{outside:,} of {counted(inside + outside, 'row')} lie outside the base's region."
    details = [f"{counted(incomplete, 'row')} with a missing value got no answer."] * bool(
        incomplete
    )
    result = job.result(finding, details, inside=inside, outliers=outside, incomplete=incomplete)
    farthest = added.top("distance", min(outside, _LISTED_OUTSIDE))[0]
    return reported(result, job.options, "base", job, model, farthest, outside)


@dataclass
class _CompleteRows:
    """A table's rows without a missing value. A base point is a real row, so none is filled in."""

    job: TableRun
    set_aside: list[Indices] = field(default_factory=list)
    gaps: Any = 0  # The number of missing cells in each column.

    def chunks(self) -> Iterator[Floats]:
        table, found = self.job.table, False
        for start, frame in self.job.chunks("Reading rows"):
            points, complete = _complete(frame)
            self.set_aside.append(start + np.flatnonzero(~complete))
            if len(points) < len(frame):
                self.gaps += np.array([np.isnan(column.values).sum() for column in frame.data])
            if len(points):
                found = True
                yield points
        if not found:
            raise InputError(f"Every row of {table.name} has a missing value. {self.advice()}")

    def positions(self, indices: Indices) -> Indices:
        """Turn numbers among the complete rows into positions in the table."""
        skipped = np.concatenate(self.set_aside)
        return indices + np.searchsorted(skipped - np.arange(len(skipped)), indices, side="right")

    def advice(self) -> str:
        worst = int(np.argmax(self.gaps))
        return (
            f'"{self.job.names[worst]}" lacks {self.gaps[worst]:,}; --ignore leaves a column out.'
        )


def _complete(frame: Frame) -> tuple[Floats, Mask]:
    complete = np.logical_and.reduce([~np.isnan(column.values) for column in frame.data])
    return np.asarray(frame if complete.all() else frame.take(complete)), complete


def _checked(job: TableRun) -> TableRun:
    if job.options.shape:
        check_shape_format(job.options.shape, len(job.readings))
    return job


def _fit(rows: _CompleteRows, settings: Settings) -> Base:
    job, width = rows.job, len(rows.job.readings)
    if job.options.scheduler or len(job.table) > min(_HELD_ROWS, _HELD_CELLS // width):
        surveyed = settings.surveyed_rows(len(job.table), width)
        sample = _complete(job.table.frame(job.readings, surveyed))[0]
        if len(sample) < len(surveyed) / 4:  # Few rows are complete, so look for them everywhere.
            step = 1 + len(job.table) * len(sample) // len(surveyed) ** 2
            sample = np.vstack([points[::step].copy() for points in _CompleteRows(job).chunks()])
        return _fit_in_pieces(rows, Survey.of(sample, settings)).as_base()
    return Base.fit(np.concatenate(list(rows.chunks())), settings)


def _fit_in_pieces(rows: _CompleteRows, survey: Survey) -> Piece:
    if address := rows.job.options.scheduler:
        from outskirts.distributed import Workers

        with Workers.at(address) as workers:
            leaves = workers.map(survey.fold, (([], points) for points in rows.chunks()))
            return workers.reduce(survey.fold, leaves)
    piece = survey.fold([])
    for points in rows.chunks():
        piece = survey.fold([piece], points)
    return piece


def _named(model: Any, job: TableRun) -> Any:
    model.feature_names_in_ = np.array(job.names, dtype=object)
    return model


def _finish(job: TableRun, base: Base, rows: _CompleteRows, earlier_rows: int = 0) -> Result:
    outliers = rows.positions(base.outliers[base.outliers >= earlier_rows] - earlier_rows)
    removed = len(outliers)
    sketch, size = base.sketch, len(base.base_indices)
    if job.options.shape:
        write_shape(sketch, job.options.shape)
    kept, incomplete = base.n_rows - base.n_outliers, sum(map(len, rows.set_aside))
    finding = f"{counted(size, 'base point')} outline {counted(kept, 'normal row')}"
    finding += f", a compression of {kept / size:,.1f} to 1."
    details = [f"Removed {counted(removed, 'row')} as anomalies ({removed / len(job.table):.1%})."]
    if earlier_rows:
        details.insert(0, f"Added this file to {counted(earlier_rows, 'earlier row')}.")
    if incomplete:
        details.append(f"Set aside {counted(incomplete, 'row')} with a missing value.")
        details[-1] += f" {rows.advice()}" if incomplete > len(job.table) / 5 else ""
    result = job.result(
        finding,
        details + _describe(base),
        base_points=size,
        outliers=removed,
        incomplete=incomplete,
        kept=kept,
        radius=sketch.plan.radius * sketch.plan.unit,
        dimension=sketch.region.space.rank,
        volume=sketch.volume,
        exact=sketch.exact,
        tolerance=sketch.data_tolerance,
    )
    return reported(result, job.options, "base", job, base, outliers, removed)


def _describe(base: Base) -> list[str]:
    """Say how the region was drawn, and claim only what was proved."""
    sketch, plan = base.sketch, base.sketch.plan
    rank, width = sketch.region.space.rank, len(plan.scale)
    if math.isfinite(plan.radius) and (rank <= 3 or not plan.automatic):
        units = " of each column's spread, chosen automatically" if plan.automatic else ""
        lines = [f"Radius: {plan.radius * plan.unit:.3g}{units}."]
    else:
        hulls = int(sketch.group.max()) + 1
        lines = [f"Region: {f'{hulls} separate convex hulls' if hulls > 1 else 'the convex hull'}."]
    if rank < width:
        lines.append(f"The rows are flat: they span {rank} of {counted(width, 'dimension')}.")
    if rank <= 3:
        lines.append(f"{('Length', 'Area', 'Volume')[rank - 1]}: {sketch.volume:.6g}.")
    if sketch.exact:
        return [*lines, "The base is exact."]
    if not sketch.tolerance:
        return [*lines, "The base is not proved complete: some boundary rows may be missing."]
    spreads = f" ({sketch.tolerance:.3g} on scaled columns)" if plan.automatic else ""
    bound = f"{sketch.data_tolerance * 1.005:.3g}{spreads}"  # Rounding must not lower a bound.
    return [*lines, f"The base is approximate: every normal row is within {bound} of its hull."]
