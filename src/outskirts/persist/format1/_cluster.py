"""The `cluster` package of 0.1."""

from functools import partial

import numpy as np

from outskirts.persist.format1._read import Converters, State, converted
from outskirts.predictors import Embedding, Imputer, Partition, Scaling


def _scaling(state: State) -> Scaling:
    columns = state["columns"]
    embedding = Embedding(
        n_columns=int(columns.max()) + 1,  # Every column had an axis.
        columns=columns,
        levels=state["levels"],
        centre=state["centres"],
        scale=state["spreads"],
        knee=np.full(len(columns), np.inf),
        gain=np.ones(len(columns)),
        limit=1e30,
    )
    imputer = Imputer(state["trends"], ridge=0.1)
    return Scaling(embedding, imputer, state["standardize"], means=None, axes=None)


CONVERTERS: Converters = {
    "DensityPartition": partial(converted, "DensityPartition"),
    "ImportanceClustering": partial(converted, "ImportanceClustering"),
    "Partition": lambda state: Partition(**state),
    "Scaling": _scaling,
}
