"""Where outlier scores are cut."""

from collections.abc import Callable

import numpy as np

from outskirts._core.arrays import Floats
from outskirts._core.validation import require_share


def choose_threshold(
    scores: Floats, contamination: float | str, automatic: Callable[[], float]
) -> float:
    """Give the score above which a row is flagged: `automatic()`, or the cut for a known share.

    Only scores strictly above the cut are flagged, so tied rows always get the same flag.
    """
    if isinstance(contamination, str) and contamination == "auto":
        return float(automatic())
    share = require_share('contamination, unless "auto",', contamination, most=0.5)
    return float(np.quantile(scores, 1 - share))
