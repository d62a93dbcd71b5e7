"""What a fitted model is made of, and all that a model file holds.

Fitting code makes these and may change freely. A file names them and their fields, so to change
one that a release wrote takes a new format version and a migration.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
