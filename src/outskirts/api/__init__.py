"""Each command as one call: a path, a frame or records in, a `Result` out.

A keyword is the command's option of the same name. These are shared by the jobs that they suit:

output, save, report : path
    Write the rows, the model or the report.
columns, ignore : str or list of str
    Use only these columns, or leave these out.
seed : int, default=0
    The seed of every random choice.
jobs : int, optional
    The number of threads. By default, one for each core.
scheduler : str, optional
    The address of a Dask cluster that passes over the rows.
sheet, separator, decimal, encoding, header, footer, quote, missing, numeric, categorical
    Override how the table is read, as in `outskirts.read_table`.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
