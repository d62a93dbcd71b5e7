"""Turn what a caller passes into what kernels can trust. scikit-learn loads only if needed."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from outskirts._core.arrays import Floats
from outskirts._core.errors import InputError

_AS_POINTS: dict[str, Any] = {
    "dtype": np.float64,
    "order": "C",
    "ensure_all_finite": False,
    "force_writeable": True,  # Numba would compile every kernel again for a read-only array.
}


def as_points(X: ArrayLike, *, allow_nan: bool = False) -> Floats:
    """Give a function's input as a C-ordered float64 matrix with at least one row and column."""
    names = getattr(X, "columns", None)
    if not _is_points(X):
        from sklearn.utils import check_array

        X = check_array(_unmasked(X), **_AS_POINTS)
    return require_finite(np.asarray(X), names, allow_nan=allow_nan)


def validate_points(
    estimator: Any, X: ArrayLike, *, reset: bool = True, allow_nan: bool = False
) -> Floats:
    """Like `as_points`, and record the columns (`reset`) or check them against the fitted ones."""
    points = _validated(estimator, X, reset, allow_nan)
    if reset:
        start_card(estimator, points)
    return points


def start_card(estimator: Any, matrix: Floats, levels: Sequence[Sequence[str] | None] = ()) -> None:
    """Let a model that is about to be fitted note what its columns are like."""
    if hasattr(estimator, "_start_card"):
        estimator._start_card(matrix, levels)


def _validated(estimator: Any, X: ArrayLike, reset: bool, allow_nan: bool) -> Floats:
    from sklearn.utils.validation import check_is_fitted, validate_data

    names = getattr(estimator, "feature_names_in_", None)
    width = getattr(estimator, "n_features_in_", None)
    if type(X).__module__.startswith("outskirts."):
        return _validate_table(estimator, X, reset, allow_nan)
    # scikit-learn's checks cost more than scoring one row does.
    if reset or names is not None or not _is_points(X) or np.shape(X)[1] != width:
        if not reset:
            check_is_fitted(estimator)
        X = validate_data(estimator, _unmasked(X), reset=reset, **_AS_POINTS)
        names = getattr(estimator, "feature_names_in_", None)
    return require_finite(np.asarray(X), names, allow_nan=allow_nan)


def require_finite(
    points: Floats, names: Sequence[str] | None = None, *, allow_nan: bool = False
) -> Floats:
    """Refuse inf, and NaN unless allowed, naming the first such cell."""
    with np.errstate(over="ignore", invalid="ignore"):
        if np.isfinite(points.sum()):
            return points
    bad = np.isinf(points) if allow_nan else ~np.isfinite(points)
    if bad.any():
        row, column = divmod(int(bad.argmax()), points.shape[1])
        name = column if names is None else f'"{list(names)[column]}"'
        value = "NaN" if np.isnan(points[row, column]) else points[row, column]
        raise InputError(f"Row {row}, column {name} holds {value}; a finite number is needed.")
    return points


def require_count(name: str, value: Any, least: int = 1) -> int:
    """Check a parameter that counts something."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def require_share(name: str, value: Any, most: float = 1.0) -> float:
    """Check a parameter that lies above 0 and up to `most`."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) <= most:
        raise InputError(f"{name} must be above 0 and at most {most:g}, not {value!r}.")
    return float(value)


def draw_seed(random_state: Any) -> int:
    """Turn scikit-learn's `random_state`, or a Generator, into a seed for `default_rng`."""
    if isinstance(random_state, Integral):
        return require_count("random_state", random_state, least=0)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    from sklearn.utils import check_random_state

    return int(check_random_state(random_state).randint(2**31 - 1))


def _validate_table(estimator: Any, table: Any, reset: bool, allow_nan: bool) -> Floats:
    """Do for our own tables what scikit-learn does for the frames that it knows."""
    from sklearn.utils.validation import check_is_fitted

    table = table.numeric_part()
    names = list(table.columns)
    if reset:
        estimator.n_features_in_ = len(names)
        estimator.feature_names_in_ = np.array(names, dtype=object)
    else:
        check_is_fitted(estimator)
        fitted = list(getattr(estimator, "feature_names_in_", names))
        if names != fitted or len(names) != estimator.n_features_in_:
            raise InputError("The table's columns must be those that were fitted, in that order.")
    return require_finite(np.asarray(table, np.float64), names, allow_nan=allow_nan)


def _unmasked(X: Any) -> Any:
    """Give a masked array's hidden cells as missing ones."""
    masked = isinstance(X, np.ndarray) and hasattr(X, "mask")
    return X.astype(np.float64).filled(np.nan) if masked else X


def _is_points(X: Any) -> bool:
    return (
        type(X) is np.ndarray
        and X.dtype == np.float64
        and X.ndim == 2
        and X.size > 0
        and X.flags.carray
    )
