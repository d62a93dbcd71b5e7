"""What belongs to every model, beside its predictors."""

from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray

from outskirts._core.schema import OPTIONAL, Predictor, Range, Rule, Shape, Size

Role = Literal["number", "category", "id", "time", "text", "empty"]


class ColumnSpec(Predictor, eq=True):
    """How a column's cells become values. A model keeps these, to read later files alike."""

    name: str
    role: Role
    decimal: Annotated[str, Rule(lambda c: c.decimal in (".", ",", "?"))] = "."  # "?": unsettled.
    unit: str = ""
    missing_codes: tuple[float, ...] = ()
    levels: tuple[str, ...] = ()  # The usual spelling of each category.
    numeric: bool = False  # Whether the cells are numbers, whatever the role.


class ModelCard(Predictor):
    """Where a model came from, how its columns were read, and what its job must remember."""

    release: str = ""  # Of the outskirts that wrote the file.
    columns: tuple[ColumnSpec, ...] = ()  # Empty if the model was fitted on numbers and codes.
    rows: Annotated[int | None, Range(least=1)] = None  # How many `detect` scored,
    flagged: Annotated[int | None, Range(least=0)] = None  # and flagged.
    descriptions: tuple[str, ...] = ()  # Of each cluster.
    target: str | None = None
    classes: tuple[str, ...] = ()
    rare: str | None = None


class Model:
    """An estimator that can be saved. Its annotated `name_` attributes are what the file holds."""

    card_: Annotated[ModelCard, OPTIONAL]

    def stored_parameters(self) -> dict[str, Any]:
        return self.get_params(deep=False)  # type: ignore[attr-defined]


class TableModel(Model):
    """A model of a table, whose number of columns is the named size "columns"."""

    n_features_in_: Annotated[int, Size("columns")]
    feature_names_in_: Annotated[NDArray[np.object_], Shape("columns"), OPTIONAL]
