"""The classes of this package that a model file may hold."""

from outskirts.outliers._forest import Forest
from outskirts.outliers._isolation_forest import IsolationForest

STORED = (Forest, IsolationForest)
