"""Fit an estimator to a Dask array or frame, and score one."""

from functools import reduce
from os import PathLike
from typing import Any

import dask
import dask.array
import numpy as np
from sklearn.base import clone, is_classifier

from outskirts._core.arrays import Floats
from outskirts._core.errors import InputError
from outskirts._core.sampling import spread_sample
from outskirts._core.validation import as_points, draw_seed, validate_points
from outskirts.boundary import BackgroundBase, GroupedBase, Settings, Survey, finish
from outskirts.distributed._blocks import Blocks
from outskirts.distributed._workers import FAN_IN, batches
from outskirts.outliers import IsolationForest, Recipe, join_isolation_trees
from outskirts.persist import load
from outskirts.predictors import BoundaryState, IsolationTrees

_TREES_PER_TASK = 25


def fit(estimator: Any, X: Any, *, sample_rows: int = 200_000) -> Any:
    """Give a fitted copy of `estimator`, computed by the current Dask client or scheduler.

    A `BackgroundBase` sees every row, through a tree of merges. An `IsolationForest` grows on the
    workers, and gets the trees of a local fit. Any other estimator that needs no labels is fitted
    on `sample_rows` rows drawn from the whole input.

    Parameters
    ----------
    estimator : estimator
        An unfitted outskirts estimator, which is left as it is.
    X : Dask array or frame
        The rows.
    sample_rows : int, default=200000
        How many rows an estimator that is fitted on a sample gets.

    Returns
    -------
    estimator
        The fitted copy.

    Examples
    --------
    >>> import dask.array
    >>> from outskirts import IsolationForest, distributed
    >>> X = dask.array.random.default_rng(0).normal(size=(1000, 2), chunks=(250, 2))
    >>> distributed.fit(IsolationForest(), X).n_features_in_
    2
    """
    model, blocks = clone(estimator), Blocks.of(X)
    if isinstance(model, BackgroundBase):
        return _fit_base(model, blocks)
    if isinstance(model, IsolationForest):
        return _fit_forest(model, blocks)
    if isinstance(model, GroupedBase):
        raise InputError("Fit a GroupedBase locally, with partial_fit on each part of the rows.")
    if is_classifier(model):
        raise InputError("Fit a classifier locally, on a sample with its labels, then use score.")
    rows = spread_sample(len(blocks), sample_rows, draw_seed(getattr(model, "random_state", 0)))
    return model.fit(blocks.take(rows).compute())


def score(model: Any, X: Any, method: str | None = None) -> Any:
    """Give `model.method(X)` as a lazy Dask array.

    Parameters
    ----------
    model : estimator or path
        A fitted model, or its file.
    X : Dask array or frame
        The rows.
    method : str, optional
        By default `score_samples` if the model has one, and otherwise `predict`.

    Returns
    -------
    dask.array.Array
        One result for each row.

    Examples
    --------
    >>> import dask.array
    >>> from outskirts import IsolationForest, distributed
    >>> X = dask.array.random.default_rng(0).normal(size=(1000, 2), chunks=(250, 2))
    >>> distributed.score(distributed.fit(IsolationForest(), X), X).compute().shape
    (1000,)
    """
    model = load(model) if isinstance(model, str | PathLike) else model
    method = method or ("score_samples" if hasattr(model, "score_samples") else "predict")
    blocks = Blocks.of(X)
    # One row shows the result's type, and any mismatch of columns, before the workers start.
    example = np.asarray(getattr(model, method)(blocks.take(np.zeros(1, np.int64)).compute()))
    kind = object if example.dtype.kind == "U" else example.dtype
    # As one task of the graph, the model is sent once, and is recovered if its worker dies.
    shared = dask.delayed(model, traverse=False)
    results = [
        dask.array.from_delayed(
            dask.delayed(_call)(shared, method, part, kind), (size, *example.shape[1:]), kind
        )
        for part, size in zip(blocks.parts, np.diff(blocks.starts).tolist(), strict=True)
    ]
    return dask.array.concatenate(results)


def _call(model: Any, method: str, block: Any, kind: Any) -> Any:
    return np.asarray(getattr(model, method)(block), kind)


def _fit_base(model: BackgroundBase, blocks: Blocks) -> BackgroundBase:
    surveyed = Settings(seed=draw_seed(model.random_state)).surveyed_rows(len(blocks), blocks.width)
    sample = validate_points(model, blocks.take(surveyed).compute())
    if callable((settings := model.settings(sample)).detector):
        raise InputError('A base that is drawn in pieces needs detector="auto" or None.')
    survey = dask.delayed(Survey.of(sample, settings), traverse=False)
    starts = blocks.starts.tolist()
    level = [dask.delayed(_leaf)(survey, *pair) for pair in zip(blocks.parts, starts, strict=False)]
    while len(level) > 1:
        level = [dask.delayed(_merge)(survey, *group) for group in batches(level, FAN_IN)]
    return model.adopt(finish(level[0].compute(), model.n_jobs))


def _leaf(survey: Survey, block: Any, start: int) -> BoundaryState:
    return survey.draw(_points(block, start, allow_nan=False), start + np.arange(len(block)))


def _merge(survey: Survey, *states: BoundaryState) -> BoundaryState:
    return survey.merge(states)


def _points(block: Any, start: int, *, allow_nan: bool) -> Floats:
    try:
        return as_points(block, allow_nan=allow_nan)
    except InputError as error:
        raise InputError(f"In the block that starts at row {start}: {error}") from error


def _fit_forest(model: IsolationForest, blocks: Blocks) -> IsolationForest:
    """A tree needs only its own few rows, and the lowest and highest value of each column."""
    recipe = model.recipe(len(blocks), blocks.width)
    pairs = zip(blocks.parts, blocks.starts.tolist(), strict=False)
    extremes = dask.delayed(np.vstack)([dask.delayed(_extremes)(*pair) for pair in pairs])
    groves = []
    for part in recipe.split(_TREES_PER_TASK):
        rows = part.rows()
        held = dask.delayed(part.within(rows), traverse=False)
        groves.append(dask.delayed(_grow)(held, blocks.take(rows), extremes))
    probes = np.arange(0, len(blocks), model.threshold_stride(len(blocks)))
    sample, *grown = dask.compute(blocks.take(probes), *groves)
    forest = reduce(join_isolation_trees, grown)
    scores = forest.score(validate_points(model, sample, allow_nan=True), model.n_jobs)
    return model.adopt(forest, scores)


def _extremes(block: Any, start: int) -> Floats:
    points = _points(block, start, allow_nan=True)
    return np.array([np.fmin.reduce(points), np.fmax.reduce(points)])


def _grow(recipe: Recipe, rows: Any, extremes: Floats) -> IsolationTrees:
    return recipe.grow(as_points(rows, allow_nan=True), extremes)
