from ._columns import as_frame as as_frame
from ._encoding import Encoding as Encoding
from ._encoding import validate_table as validate_table
from .typed import as_text as as_text
