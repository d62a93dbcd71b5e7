from ._columns import as_frame as as_frame
from ._columns import as_text as as_text
from ._encoding import Encoding as Encoding
from ._encoding import validate_table as validate_table
