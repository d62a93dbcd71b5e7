from ._index import NeighborIndex as NeighborIndex
from ._index import knn as knn
from ._tree import KDTree as KDTree
