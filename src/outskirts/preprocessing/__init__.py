"""Frames, level codes, robust scaling, repeats and rounding: the steps that every family shares."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
