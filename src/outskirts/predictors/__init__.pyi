from ._calibration import Calibration as Calibration
from ._card import ColumnSpec as ColumnSpec
from ._card import Model as Model
from ._card import ModelCard as ModelCard
from ._card import TableModel as TableModel
from ._embedding import Embedding as Embedding
from ._imputer import Imputer as Imputer
