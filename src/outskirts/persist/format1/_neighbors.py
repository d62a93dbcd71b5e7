"""The `neighbors` package of 0.1."""

from outskirts.persist.format1._read import Converters
from outskirts.predictors import NeighborIndex, References

CONVERTERS: Converters = {
    "NeighborIndex": lambda state: NeighborIndex(**state),
    "References": lambda state: References(**state),
}
