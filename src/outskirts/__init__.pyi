from ._core.errors import InputError as InputError
from .persist import load as load
from .persist import save as save
