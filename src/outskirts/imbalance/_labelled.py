"""What every estimator here does with a labelled table before and after it learns."""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from outskirts._core.arrays import Bytes, Floats
from outskirts._core.errors import InputError
from outskirts._core.schema import Has, Rule, Shape
from outskirts.imbalance._groups import read_groups, row_groups
from outskirts.imbalance._levels import code_categories, recode
from outskirts.imbalance._trees import Training
from outskirts.predictors import TableModel
from outskirts.preprocessing import Encoding, validate_table


def _classes_are_distinct(model: "LabelledEstimator") -> bool:
    return len(model.classes_) > 1 and np.array_equal(np.unique(model.classes_), model.classes_)


def _codes_cover_levels(model: "LabelledEstimator") -> bool:
    counts = model.encoding_.level_counts.tolist()
    wanted = {column: (count + 2,) for column, count in enumerate(counts) if count}
    return {column: codes.shape for column, codes in model.level_codes_.items()} == wanted


class LabelledEstimator(TableModel, BaseEstimator):
    """An estimator of numbers, categories and missing cells, with a class for each row."""

    encoding_: Annotated[Encoding, Has(width="columns")]
    level_codes_: Annotated[dict[int, Bytes], Rule(_codes_cover_levels)]
    classes_: Annotated[NDArray[Any], Shape("classes"), Rule(_classes_are_distinct)]
    feature_importances_: Annotated[Floats, Shape("columns")]
    n_jobs: int | None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.target_tags.required = True
        return tags

    def stored_parameters(self) -> dict[str, Any]:
        """Costs may have come as a pandas Series, which a model file cannot hold."""
        settings = super().stored_parameters().items()
        return {k: dict(v.items()) if hasattr(v, "items") else v for k, v in settings}

    def _training(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Training:
        """Learn the columns and classes. Give the rows that have any weight, binned."""
        matrix = validate_table(self, X)
        labels = read_labels(y, len(matrix))
        weights = _read_weights(sample_weight, len(matrix))
        kept = np.flatnonzero(weights > 1e-12 * weights.max())
        if len(kept) < len(matrix):
            groups = None if groups is None else read_groups(groups, len(matrix))[kept]
            matrix, labels, weights = matrix[kept], labels[kept], weights[kept]
        self.classes_, labels = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError(
                f'There is only one class, "{self.classes_[0]}", and at least two are needed.'
            )
        groups = row_groups(matrix, groups)
        self.level_codes_, matrix, unordered = code_categories(
            self.encoding_, matrix, labels, groups
        )
        parts = matrix, labels, weights / weights.mean(), unordered
        return replace(Training.bin(*parts, self.n_jobs), groups=groups)

    def _matrix(self, X: Any) -> Floats:
        return recode(validate_table(self, X, reset=False), self.level_codes_)


def read_labels(y: Any, size: int) -> np.ndarray:
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    # scikit-learn would turn pandas' nullable integers and booleans into floats.
    labels = column_or_1d(y.to_numpy() if hasattr(y, "to_numpy") else y, warn=True)
    if len(labels) != size:
        raise InputError(f"X has {size:,} rows, but y has {len(labels):,} labels.")
    if labels.dtype.kind == "O":
        absent = [not isinstance(v, str | int | float | np.generic) or v != v for v in labels]
        if not any(absent) and len({isinstance(label, str) for label in labels}) > 1:
            raise InputError("The labels mix text and numbers. Give them all one type.")
    else:
        absent = list(~np.isfinite(labels)) if labels.dtype.kind == "f" else []
    if any(absent):
        raise InputError(f"Row {absent.index(True)} has no label: y holds NaN, inf or None there.")
    check_classification_targets(labels)
    return labels


def _read_weights(sample_weight: Any, size: int) -> Floats:
    if sample_weight is None:
        return np.ones(size)
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.shape != (size,):
        raise InputError(f"sample_weight must hold one number for each of the {size:,} rows.")
    if not (np.isfinite(weights) & (weights >= 0)).all() or not weights.any():
        raise InputError("Sample weights must be finite, not negative, and not all zero.")
    return weights
