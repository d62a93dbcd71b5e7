from ._isolation_forest import IsolationForest as IsolationForest
