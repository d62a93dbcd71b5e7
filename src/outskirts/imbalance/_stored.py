"""The classes of this package that a model file may hold."""

from outskirts.imbalance._blend import Blend
from outskirts.imbalance._forest import CostSensitiveForest
from outskirts.imbalance._iefs import IEFS
from outskirts.imbalance._ridge import Features, Ridge
from outskirts.imbalance._selectors import BRFVS, EFSBS, PREE
from outskirts.imbalance._trees import Trees

STORED = (CostSensitiveForest, IEFS, BRFVS, EFSBS, PREE, Blend, Features, Ridge, Trees)
