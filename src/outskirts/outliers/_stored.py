"""The classes of this package that a model file may hold."""

from outskirts.outliers._detector import Detector
from outskirts.outliers._ensemble import Ensemble
from outskirts.outliers._forest import Forest
from outskirts.outliers._isolation_forest import IsolationForest
from outskirts.outliers._methods import Method
from outskirts.outliers._neighbor_detectors import KNN, LOF, ReverseKNN
from outskirts.outliers._rarity import Rarity
from outskirts.outliers._relations import Filler, Relations
from outskirts.outliers._space import Space
from outskirts.outliers._views import GlobalView, LocalView

_ESTIMATORS = (Detector, IsolationForest, KNN, LOF, ReverseKNN)
_PARTS = (Ensemble, Filler, Forest, GlobalView, LocalView, Method, Rarity, Relations, Space)

STORED = _ESTIMATORS + _PARTS
