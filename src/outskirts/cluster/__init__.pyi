from ._estimators import DensityPartition as DensityPartition
from ._estimators import ImportanceClustering as ImportanceClustering
from ._traits import cluster_traits as cluster_traits
