"""Find what is rare in data. Names load on first use, so importing the package is instant."""

import lazy_loader

__version__ = "0.2.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
