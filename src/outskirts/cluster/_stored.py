"""The classes of this package that a model file may hold."""

from outskirts.cluster._estimators import DensityPartition, ImportanceClustering
from outskirts.cluster._partition import Partition
from outskirts.cluster._scaling import Scaling

STORED = (DensityPartition, ImportanceClustering, Partition, Scaling)
