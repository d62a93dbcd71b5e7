"""Files of release 0.1, converted to today's predictors where that is exact.

Where it is not, a frozen, score-only predictor serves them. Those are exported here, so that such
a model can be saved again, and import no fitting code.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
