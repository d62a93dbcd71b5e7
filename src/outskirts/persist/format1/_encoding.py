"""The `encoding` package of 0.1."""

from outskirts.persist.format1._read import Converters
from outskirts.predictors import Encoding

CONVERTERS: Converters = {"Encoding": lambda state: Encoding(**state)}
