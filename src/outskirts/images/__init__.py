"""Find defective images, given only good ones. This is the only package that imports torch."""

from importlib.util import find_spec
from typing import NoReturn

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def require_extra() -> None:
    if not all(map(find_spec, ("torch", "PIL", "transformers"))):
        _refuse()


def _refuse() -> NoReturn:
    raise ImportError('Images need an extra: pip install "outskirts[images]"')


try:
    require_extra()
except ImportError:  # The names still exist, so `from outskirts import *` and `help` work.
    from outskirts.predictors import Model

    class _Unavailable(Model):
        """Stands for each name. As it is a `Model`, opening a model file gives the hint too."""

        def __init__(self, *arguments: object, **settings: object) -> None:
            _refuse()

    globals().update(dict.fromkeys(__all__, _Unavailable))
