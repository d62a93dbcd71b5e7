"""One background base for each group of rows, in one model."""

from collections.abc import Callable, Iterator
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, OutlierMixin, clone
from sklearn.utils.validation import check_is_fitted

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.errors import InputError
from outskirts._core.schema import Has, Range, Rule, Shape
from outskirts._core.validation import require_finite
from outskirts.boundary import _export
from outskirts.boundary._background_base import BackgroundBase
from outskirts.boundary._fitting import extend, fit_state
from outskirts.predictors import Encoding, TableModel
from outskirts.preprocessing import as_frame, as_text, validate_table
from outskirts.preprocessing.frame import Column, Frame


class GroupedBase(TableModel, OutlierMixin, BaseEstimator):
    """One `BackgroundBase` for each site, machine or other group, which judges that group's rows.

    Parameters
    ----------
    by : str or int
        The name or position of the column that holds the groups. The others must be numbers.
    base : BackgroundBase, optional
        The settings for every group.

    Attributes
    ----------
    bases_ : dict of str to BackgroundBase
        Each group's base. Their row numbers are those of the whole table.
    base_indices_, outlier_indices_ : ndarray
        The base rows and the removed rows of all groups.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from outskirts import GroupedBase
    >>> heat = np.r_[np.linspace(10, 20, 200), np.linspace(60, 70, 200)]
    >>> table = pd.DataFrame({"room": ["cellar"] * 200 + ["sauna"] * 200, "heat": heat})
    >>> model = GroupedBase("room").fit(table)
    >>> model.contains(pd.DataFrame({"room": ["cellar", "sauna"], "heat": [65, 65]}))
    array([False,  True])
    """

    encoding_: Annotated[Encoding, Has(width="columns")]
    by_position_: Annotated[int, Range(least=0, below="columns")]
    bases_: Annotated[
        dict[str, BackgroundBase],
        Shape("groups"),
        Rule(lambda m: all(b.state_.width == m.n_features_in_ - 1 for b in m.bases_.values())),
    ]

    def __init__(self, by: str | int = 0, base: BackgroundBase | None = None) -> None:
        self.by = by
        self.base = base

    def fit(self, X: Any, y: None = None) -> Self:
        """Draw each group's base."""
        self.__dict__.pop("bases_", None)
        return self.partial_fit(X)

    def partial_fit(self, X: Any, y: None = None, indices: Indices | None = None) -> Self:
        """Fold in more rows. They are numbered by `indices`, or after those already seen."""
        if not hasattr(self, "bases_"):
            validate_table(self, X)
            names = self.encoding_.names
            if self.by not in (range(len(names)) if isinstance(self.by, Integral) else names):
                raise InputError(f'The table has no column "{self.by}" to group by.')
            if len(names) < 2:
                raise InputError("With n_features=1, there is no column besides the groups.")
            self.by_position_ = names.index(self.by) if isinstance(self.by, str) else self.by
            self.bases_ = {}
        first = max((base.state_.next_row for base in self.bases_.values()), default=0)
        bases = dict(self.bases_)
        for name, rows, frame in self.groups(X):
            points, numbers = np.asarray(frame), first + rows if indices is None else indices[rows]
            base = clone(self.base or BackgroundBase())
            base.feature_names_in_ = np.array(frame.columns, dtype=object)
            if earlier := bases.get(name):
                settings = base.settings(earlier.state_.window)
                bases[name] = base.adopt(extend(earlier.state_, points, numbers, settings))
            else:
                bases[name] = base.adopt(fit_state(points, numbers, base.settings(points)))
        self.bases_ = dict(sorted(bases.items()))
        return self

    def contains(self, X: Any) -> Mask:
        """Tell for each row whether it lies in its group's region. A new group has none."""
        return self._by_group(X, BackgroundBase.contains, lambda name: False)

    def predict(self, X: Any) -> Indices:
        """Give 1 for each row in its group's region, and -1 for each outside."""
        return np.where(self.contains(X), 1, -1)

    def score_samples(self, X: Any) -> Floats:
        """Give each row's score from its group's base, or minus infinity in a new group."""
        return self._by_group(X, BackgroundBase.score_samples, lambda name: -np.inf)

    def reasons(self, X: Any) -> list[str]:
        """Say which columns put each row outside its group's region, and by how much."""
        column = self.encoding_.names[self.by_position_]

        def if_new(name: str) -> str:
            return f'{column} is "{name}", which is new'

        return self._by_group(X, BackgroundBase.reasons, if_new, object).tolist()

    def write_shape(self, path: str | PathLike[str]) -> None:
        """Write .geojson with a feature for each group, or their meshes as .obj or .ply."""
        check_is_fitted(self)
        states = {name: base.state_ for name, base in self.bases_.items()}
        _export.write_shape(states, Path(path), self.encoding_.names[self.by_position_])

    @property
    def base_indices_(self) -> Indices:
        return np.sort(np.concatenate([base.base_indices_ for base in self.bases_.values()]))

    @property
    def outlier_indices_(self) -> Indices:
        return np.sort(np.concatenate([base.outlier_indices_ for base in self.bases_.values()]))

    def _by_group(
        self, X: Any, method: Callable[..., Any], if_new: Callable[[str], Any], kind: Any = None
    ) -> NDArray:
        groups = list(self.groups(X))
        answers = np.empty(sum(len(rows) for _, rows, _ in groups), kind or type(if_new("")))
        for name, rows, frame in groups:
            answers[rows] = (
                method(self.bases_[name], frame) if name in self.bases_ else if_new(name)
            )
        return answers

    def groups(self, X: Any) -> Iterator[tuple[str, Indices, Frame]]:
        """Give each group's name, its rows, and their other columns."""
        matrix, names = validate_table(self, X, reset=False), list(self.encoding_.names)
        require_finite(matrix, names)
        others = [j for j in range(len(names)) if j != self.by_position_]
        for j in (j for j in others if self.encoding_.levels[j]):
            raise InputError(f'Column "{names[j]}" holds text, and numbers are needed.')
        labels = as_frame(X).data[self.by_position_]
        order = np.argsort(labels.values, kind="stable")
        values, starts = np.unique(labels.values[order], return_index=True)
        for value, rows in zip(values, np.split(order, starts[1:]), strict=True):
            name = labels.levels[int(value)] if labels.levels else as_text(value)
            yield name, rows, Frame(tuple(Column(names[j], matrix[rows, j]) for j in others))
