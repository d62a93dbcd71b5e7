"""The predictors that lower layers define."""

from outskirts.neighbors import NeighborIndex, References
from outskirts.preprocessing import Encoding

__all__ = ["Encoding", "NeighborIndex", "References"]
