from ._core.errors import InputError as InputError
from .cluster import DensityPartition as DensityPartition
from .cluster import ImportanceClustering as ImportanceClustering
from .persist import load as load
from .persist import save as save
from .tables import read_table as read_table
