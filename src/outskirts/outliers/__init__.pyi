from ._detector import Detector as Detector
from ._forest import Recipe as Recipe
from ._forest import grow_isolation_trees as grow_isolation_trees
from ._forest import join_isolation_trees as join_isolation_trees
from ._isolation_forest import IsolationForest as IsolationForest
from ._neighbor_detectors import KNN as KNN
from ._neighbor_detectors import LOF as LOF
from ._neighbor_detectors import ReverseKNN as ReverseKNN
