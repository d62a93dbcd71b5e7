"""Find defective images, given only good ones. This is the only package that imports torch."""

from importlib.util import find_spec
from typing import NoReturn

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def require_extra() -> None:
    if not all(map(find_spec, ("torch", "PIL", "transformers"))):
        _refuse()


def _refuse(*arguments: object, **settings: object) -> NoReturn:
    raise ImportError('Images need an extra: pip install "outskirts[images]"')


try:
    require_extra()
except ImportError:  # The names still exist, so `from outskirts import *` and `help` work.
    globals().update(dict.fromkeys(__all__, _refuse))
