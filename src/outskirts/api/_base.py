"""Compress a table to its background base."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, reduce
from itertools import starmap
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from outskirts._core.arrays import Floats
from outskirts._core.errors import InputError
from outskirts._core.files import updating
from outskirts.api._apply import as_model, open_for_model
from outskirts.api._base_summary import removed_as, summarise
from outskirts.api._complete_rows import CompleteRows, complete
from outskirts.api._options import File, Options
from outskirts.api._result import Detail, Excerpt, Result, counted, page
from outskirts.api._table_run import TableRun
from outskirts.boundary import (
    Settings,
    Survey,
    check_shape_format,
    extend,
    find_coordinates,
    finish,
    fit_state,
    kilometres,
    write_shape,
)
from outskirts.predictors import BoundaryState, write_reasons
from outskirts.preprocessing.frame import Frame
from outskirts.tables import ColumnsOutput, Output, TableOutput

_HELD_ROWS, _HELD_CELLS = 1_000_000, 10_000_000  # A larger table is fitted in chunks.
_LISTED_OUTSIDE, _PRINTED_OUTSIDE = 1000, 5


def base(
    data: Any,
    *,
    coverage: float | str | None = 0.99,
    radius: float | str = "auto",
    max_points: int | None = None,
    by: str | None = None,
    map: Any = "auto",
    keep_outliers: bool = False,
    shape: File | None = None,
    update: Any = None,
    **options: Any,
) -> Result:
    """Compress a table to the rows on the boundary of its normal rows.

    Parameters
    ----------
    data : path, frame, dict or list of dicts
        The table. Text in it is read as in a file.
    coverage : float or None, default=0.99
        The share of new normal rows that the region should hold. None adds no margin.
    radius : float or str, default="auto"
        The rolling ball's radius in the data's units, or on a map a length such as "30km". `inf`
        gives the convex hull.
    max_points : int, optional
        Cap the base. In two columns this simplifies the outline.
    by : str, optional
        Draw one base for each value of this column.
    map : str, pair of str or False, default="auto"
        The columns of latitude and longitude, as "LAT,LON". "auto" goes by their names, and "none"
        or False treats them as any others.
    keep_outliers : bool, default=False
        Remove no row before drawing the base.
    shape : path, optional
        Write the region: .geojson for two columns, .obj or .ply for three.
    update : path or estimator, optional
        Add the rows to this base. A file is updated in place unless `save` names another. An
        estimator is left as it is, and the result holds the new one.
    **options
        The shared options, such as `ignore`, `output` and `save`, as `outskirts.api` lists them.

    Returns
    -------
    Result
        Its rows are the base rows.

    Examples
    --------
    >>> from outskirts import api
    >>> square = {"x": [0, 4, 2, 4, 0], "y": [0, 0, 2, 4, 4]}
    >>> api.base(square, radius=float("inf"), keep_outliers=True).rows
    {'x': [0, 4, 4, 0], 'y': [0, 0, 4, 4]}
    """
    shared, coverage = Options.of("base", options, shape), _read_coverage(coverage)
    if update is not None:
        choices = max_points, by, keep_outliers, shared.columns, shared.ignore, shared.scheduler
        if (coverage, radius, map) != (0.99, "auto", "auto") or any(choices):
            raise InputError("--update uses the model's own columns and settings, and runs here.")
        if not isinstance(update, str | PathLike):
            return _update(copy.copy(update), data, shared, shape)
        with updating(Path(update)):
            shared = replace(shared, save=shared.save or Path(update))
            return _update(Path(update), data, shared, shape)
    job = TableRun.open(data, shared, categories=False, reserved=[by] if by else [])
    _check_shape(shape, len(job.specs))
    parameters = {
        "radius": _read_radius(radius),
        "max_points": max_points or "auto",
        "detector": None if keep_outliers else "auto",
        "coverage": coverage,
        "geographic": _read_map(map, job),
    }
    rows = CompleteRows(job)
    if by:
        from outskirts.boundary import BackgroundBase, GroupedBase

        if shared.scheduler:
            raise InputError("--by runs here, and takes no --scheduler.")
        job.specs.append(replace(job.table.find([by])[0], role="category"))
        job.sample(_HELD_ROWS // 10)  # This settles how the groups are spelt.
        each = BackgroundBase(**parameters, random_state=shared.seed, n_jobs=shared.jobs)
        model = GroupedBase(job.names[-1], each)
        for frame, positions in rows.chunks():
            model.partial_fit(frame, indices=positions)
        output = TableOutput(job.table, rows=model.base_indices_)
        return _finish(rows, _states(model), lambda: job.with_card(model), output, shape)
    state = _fit(rows, parameters)

    @cache
    def make_model() -> Any:
        from outskirts.boundary import BackgroundBase  # Loads scikit-learn, which is slow.

        model = BackgroundBase(**parameters, random_state=shared.seed).adopt(state)
        model.feature_names_in_ = np.array(job.names, dtype=object)
        return job.with_card(model)

    output = TableOutput(job.table, rows=state.drawn.indices[state.drawn.is_base])
    return _finish(rows, {"": state}, make_model, output, shape)


def apply_model(model: Any, job: TableRun) -> Result:
    """Tell for each row whether it lies inside the region, and if not, how far outside and why."""
    names = job.names

    def locate(start: int, chunk: Frame) -> dict[str, Any]:
        frame, known = complete(chunk)
        distances, reasons = np.full(len(chunk), np.nan), np.full(len(chunk), "", object)
        if len(frame) and hasattr(model, "bases_"):
            distances[known] = np.maximum(0.0 - model.score_samples(frame), 0)
            reasons[known] = model.reasons(frame)
        elif len(frame):
            (region, unit), points = model.region(), np.asarray(frame)
            excess = region.excess(points, model.n_jobs)
            distances[known] = unit * np.maximum(excess, 0)
            reasons[known] = write_reasons(region, unit, points, excess, names)
        inside = np.ma.array((distances == 0).astype(np.int64), mask=~known)
        return {"inside": inside, "distance": distances, "outside_reason": reasons}

    added = job.annotate(locate)
    counts = added.counts("inside")
    inside, outside, incomplete = (counts.get(key, 0) for key in (1, 0, None))
    share = f" ({outside / (inside + outside):.1%})" if outside else ""
    finding = f"{outside:,} of {counted(inside + outside, 'row')}{share} lie outside the region."
    farthest, results = added.top("distance", min(outside, _LISTED_OUTSIDE))
    reasons = [result["outside_reason"] for result in results]
    lines = [
        f"Row {row + 1:,}: {text}"
        for row, text in zip(farthest[:_PRINTED_OUTSIDE].tolist(), reasons, strict=False)
    ]
    details: list[Detail] = [Excerpt.of(lines, outside)]
    if incomplete:
        details.append(f"{counted(incomplete, 'row')} with a missing value got no answer.")
    return job.result(
        finding,
        details,
        {"inside": inside, "outliers": outside, "incomplete": incomplete},
        output=TableOutput(job.table, added=added),
        model=model,
        sections=page("base", job, lambda: model, farthest, outside, reasons),
    ).deliver(job.options)


def _read_coverage(coverage: float | str | None) -> float | None:
    text = str(coverage).strip().lower()
    try:
        return (
            None if text == "none" else float(text.removesuffix("%")) / (100 if "%" in text else 1)
        )
    except ValueError:
        raise InputError(
            f'--coverage must be a share, such as 0.9, or none, not "{coverage}".'
        ) from None


def _read_radius(radius: float | str) -> float | str:
    text = str(radius).strip().lower()
    try:
        return text if text == "auto" or kilometres(text) else float(text)
    except ValueError:
        raise InputError(
            f'--radius must be a number, a length such as 30km, inf or auto, not "{radius}".'
        ) from None


def _read_map(choice: Any, job: TableRun) -> Any:
    if not choice or str(choice).lower() in ("auto", "none"):
        return str(choice).lower() == "auto" and "auto"
    names = [name.strip() for name in choice.split(",")] if isinstance(choice, str) else choice
    return tuple(spec.name for spec in job.table.find(names))


def _check_shape(shape: File | None, width: int) -> None:
    if shape:
        check_shape_format(Path(shape), width)


def _states(model: Any) -> dict[str, BoundaryState]:
    return {name: one.state_ for name, one in getattr(model, "bases_", {"": model}).items()}


def _fit(rows: CompleteRows, parameters: dict[str, Any]) -> BoundaryState:
    job, width, options = rows.job, len(rows.job.specs), rows.job.options
    settings = Settings(**parameters | {"geographic": None}, seed=options.seed, n_jobs=options.jobs)

    def settled(sample: Floats) -> Settings:
        return replace(
            settings, geographic=find_coordinates(parameters["geographic"], job.names, sample)
        )

    pieces = ((np.asarray(frame), positions) for frame, positions in rows.chunks())
    if not options.scheduler and len(job.table) <= min(_HELD_ROWS, _HELD_CELLS // width):
        points, positions = (np.concatenate(parts) for parts in zip(*pieces, strict=True))
        return fit_state(points, positions, settled(points))
    surveyed = settings.surveyed_rows(len(job.table), width)
    sample = np.asarray(complete(job.table.frame(job.specs, surveyed))[0])
    if len(sample) < len(surveyed) / 4:  # Few rows are complete, so look for them everywhere.
        step = 1 + len(job.table) * len(sample) // len(surveyed) ** 2
        sample = np.vstack(
            [np.asarray(frame)[::step].copy() for frame, _ in CompleteRows(job).chunks()]
        )
    survey = Survey.of(sample, settled(sample))
    if not options.scheduler:
        state = reduce(lambda *pair: survey.merge(pair), starmap(survey.draw, pieces))
        return finish(state, options.jobs)
    from outskirts.distributed import Workers

    with Workers.at(options.scheduler) as workers:
        return finish(workers.reduce(survey.merge, workers.map(survey.draw, pieces)), options.jobs)


def _update(earlier: Any, data: Any, options: Options, shape: File | None) -> Result:
    """Fold a table into a base, or into the one that a file holds."""
    from outskirts.boundary import BackgroundBase, GroupedBase

    model, files = as_model(earlier)
    if not isinstance(model, BackgroundBase | GroupedBase):
        raise InputError(f"{earlier} holds a {type(model).__name__}; only a base can be updated.")
    if files and options.save and options.save.exists() and options.save.samefile(earlier):
        files = []  # The one input that may be replaced.
    job, before = open_for_model(model, data, options, files), _states(model).values()
    _check_shape(shape, next(iter(before)).width)
    rows, first = CompleteRows(job), max(state.next_row for state in before)
    for frame, positions in rows.chunks():
        if isinstance(model, GroupedBase):
            model.partial_fit(frame, indices=first + positions)
        else:
            settings = replace(model.settings(model.state_.window), n_jobs=options.jobs)
            model.adopt(extend(model.state_, np.asarray(frame), first + positions, settings))
    # The earlier tables are not at hand, so only the model's columns are known.
    states = _states(model)
    bases = [state.drawn.points[state.drawn.is_base] for state in states.values()]
    columns = list(np.vstack(bases).T)
    if isinstance(model, GroupedBase):
        columns.insert(
            model.by_position_, np.array(list(states), object).repeat([len(b) for b in bases])
        )
    output = ColumnsOutput(dict(zip(job.names, columns, strict=True)), like=job.table)
    n_earlier = sum(state.n_rows for state in before)
    return _finish(
        rows,
        states,
        lambda: job.with_card(model, earlier_rows=n_earlier),
        output,
        shape,
        first,
        n_earlier,
    )


def _finish(
    rows: CompleteRows,
    states: Mapping[str, BoundaryState],
    make_model: Callable[[], Any],
    output: Output,
    shape: File | None,
    first: int = 0,
    n_earlier: int = 0,
) -> Result:
    """Say what was drawn. This table's rows are numbered from `first`."""
    job, any_state = rows.job, next(iter(states.values()))
    names, by = job.names, None
    if len(names) > any_state.width:
        by = names.pop(make_model().by_position_)
    if shape:
        write_shape(states, Path(shape), by)
    outliers = np.sort(np.concatenate([state.outliers for state in states.values()])) - first
    removed = len(outliers := outliers[outliers >= 0])
    finding, about_region, facts = summarise(states, names, by)
    details: list[Detail] = (
        [f"Added this file to {counted(n_earlier, 'earlier row')}."] if n_earlier else []
    )
    share = removed / len(job.table)
    details.append(
        f"Removed {counted(removed, 'row')} ({share:.1%}) as {removed_as(any_state.drawn)}."
    )
    if rows.n_set_aside:
        advice = f" {rows.advice()}" if rows.n_set_aside > len(job.table) / 5 else ""
        details.append(
            f"Set aside {counted(rows.n_set_aside, 'row')} with a missing value.{advice}"
        )
    facts |= {"outliers": removed, "incomplete": rows.n_set_aside}
    sections = page("base", job, make_model, outliers, removed)
    result = job.result(finding, details + about_region, facts, output=output, sections=sections)
    return replace(result, make_model=make_model).deliver(job.options)
