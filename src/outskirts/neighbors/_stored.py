"""The classes of this package that a model file may hold."""

from outskirts.neighbors._index import NeighborIndex
from outskirts.neighbors._references import References

STORED = (NeighborIndex, References)
