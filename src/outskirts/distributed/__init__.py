"""Fit and score on Dask. Workers run the same code as a local run does."""

from importlib.util import find_spec

from outskirts._core.errors import InputError

if not find_spec("distributed"):
    raise InputError('This needs Dask: install outskirts with its extra, "outskirts[dask]".')

from outskirts.distributed._collections import fit, score
from outskirts.distributed._workers import Workers

__all__ = ["Workers", "fit", "score"]
