"""What belongs to every model, beside its predictors."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray

from outskirts._core.arrays import Floats
from outskirts._core.sampling import some_rows
from outskirts._core.schema import OPTIONAL, Predictor, Range, Rule, Shape, Size
from outskirts.predictors._profile import Profile

Role = Literal["number", "category", "id", "time", "text", "empty"]

# Small enough that `fit` does not notice. A job, which has read a file, takes a larger sample.
_PROFILED_CELLS, _MOST_PROFILED_ROWS, _FEWEST_PROFILED_ROWS = 2**15, 1024, 64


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
    profile: Profile | None = None  # Release 0.1 kept none.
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

    def _start_card(self, matrix: Floats, levels: Sequence[Sequence[str] | None] = ()) -> None:
        """Begin a fit afresh: how an earlier table was read says nothing about this one."""
        self.card_ = ModelCard(profile=profile_of(matrix, levels))

    def _add_to_card(self, added: Profile | None, share: float) -> None:
        """Note that this share of all the rows now learnt from are like `added`."""
        card = getattr(self, "card_", ModelCard())
        self.card_ = replace(
            card, profile=card.profile and added and card.profile.blended(added, share)
        )


def profile_of(matrix: Floats, levels: Sequence[Sequence[str] | None] = ()) -> Profile:
    most = max(_FEWEST_PROFILED_ROWS, _PROFILED_CELLS // matrix.shape[1])
    return Profile.of(some_rows(matrix, min(most, _MOST_PROFILED_ROWS)), levels)
