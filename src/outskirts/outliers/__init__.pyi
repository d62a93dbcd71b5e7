from ._forest import Forest as Forest
from ._isolation_forest import IsolationForest as IsolationForest
