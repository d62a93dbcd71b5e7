"""Fit the detector of 0.1, which `outliers.Detector` still uses."""

import numpy as np

from outskirts._core.arrays import Floats
from outskirts.outliers import KNN, LOF, IsolationForest, ReverseKNN
from outskirts.persist.format1._detector.ensemble import LegacyEnsemble
from outskirts.persist.format1._detector.rarity import LegacyRarity
from outskirts.persist.format1._detector.relations import LegacyFiller
from outskirts.persist.format1._detector.scorer import LegacyDetector, LegacyMethod
from outskirts.persist.format1._detector.space import LegacySpace
from outskirts.predictors import Encoding

_METHODS = {"forest": IsolationForest, "knn": KNN, "lof": LOF, "reverse": ReverseKNN}


def fit(
    matrix: Floats, sample: Floats, encoding: Encoding, name: str, seed: int, n_jobs: int | None
) -> LegacyDetector:
    space = LegacySpace.learn(sample, encoding.is_category)
    pool = space.embed(sample[:8192])
    filler = LegacyFiller.learn(pool)
    rarity = LegacyRarity.learn(matrix, sample, encoding.level_counts)
    if name == "ensemble":
        ensemble = LegacyEnsemble.learn(pool, filler, seed, n_jobs)
        return LegacyDetector(rarity, space, filler, ensemble, sample)
    model = _METHODS[name](n_jobs=n_jobs, **({"random_state": seed} if name == "forest" else {}))
    middle = float(np.median(model.fit(filler.fill(space.embed(sample))).outlier_scores_))
    part = model.forest_ if name == "forest" else model.scorer_
    method = LegacyMethod(part, middle, max(-model.offset_ - middle, 1e-9))
    return LegacyDetector(rarity, space, filler, method, sample)
