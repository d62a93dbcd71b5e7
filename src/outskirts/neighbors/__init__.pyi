from ._graphs import mutual as mutual
from ._graphs import natural as natural
from ._graphs import reverse as reverse
from ._graphs import shared as shared
from ._index import NeighborIndex as NeighborIndex
from ._index import knn as knn
from ._references import References as References
from ._tree import KDTree as KDTree
