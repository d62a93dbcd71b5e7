"""A threshold at a stated false-alarm rate, from scores of good images that were not learnt."""

import numpy as np

from outskirts._core.arrays import Floats


def alarm_threshold(scores: Floats, rate: float) -> float:
    """Give the score that a new good image exceeds with probability `rate`.

    A new score exceeds the k-th largest of n with probability k / (n + 1), whatever their
    distribution. Rates below 1 / (n + 1) lie beyond the scores, so there the tail is taken to be
    exponential.
    """
    ranked = np.sort(scores)[::-1]
    if rate * (len(ranked) + 1) >= 1:
        return float(np.quantile(ranked, 1 - rate, method="weibull"))
    k = max(1, len(ranked) // 4)
    mean_excess = ranked[:k].mean() - ranked[k]
    # This form, unlike log(), allows for the error in the mean of only k excesses.
    reach = k * (((k + 1) / (len(ranked) + 1) / rate) ** (1 / k) - 1)
    return float(max(ranked[0], ranked[k] + reach * mean_excess))
