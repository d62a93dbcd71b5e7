"""Where scores are cut, and what a score says about a new row.

Scores that calibrate must come from rows that the scorer did not learn from. A new normal row then
exceeds the k-th largest of n with probability k / (n + 1), whatever their distribution. Past the
largest, the tail is taken to be exponential.
"""

from collections.abc import Callable

import numpy as np

from outskirts._core.arrays import Floats
from outskirts._core.validation import require_share

DEFAULT_RATE = 0.01  # Of false alarms, where rows are known to be good.
_TAIL_SHARE, _MOST_TAIL_ROWS = 0.25, 50


def alarm_threshold(scores: Floats, rate: float) -> float:
    """Give the score that a new normal row exceeds with probability `rate`."""
    if rate * (len(scores) + 1) >= 1:
        return float(np.quantile(scores, 1 - rate, method="weibull"))
    start, mean_excess, k = fit_tail(scores)
    # This form, unlike log(), allows for the error in the mean of only k excesses.
    reach = k * (((k + 1) / (len(scores) + 1) / rate) ** (1 / k) - 1)
    return float(max(scores.max(), start + reach * mean_excess))


def fit_tail(scores: Floats) -> tuple[float, float, int]:
    """Give where the upper tail starts, the mean excess over that, and how many scores it has."""
    k = int(np.clip(_TAIL_SHARE * len(scores), 1, _MOST_TAIL_ROWS))
    tail = np.sort(scores)[-k - 1 :]
    return float(tail[0]), float((tail[-k:] - tail[0]).mean()), k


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
