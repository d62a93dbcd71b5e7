"""The classes of this package that a model file may hold."""

from outskirts.preprocessing._encoding import Encoding

STORED = (Encoding,)
