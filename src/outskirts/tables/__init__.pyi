from ._added import Added as Added
from ._options import ReadOptions as ReadOptions
from ._read import list_parts as list_parts
from ._read import read_table as read_table
from ._table import Table as Table
from ._write import check_format as check_format
from ._write import write_columns as write_columns
from ._write import write_rows as write_rows
