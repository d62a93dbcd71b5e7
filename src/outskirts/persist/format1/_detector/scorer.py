"""The parts of a 0.1 `Detector` as one scorer."""

from typing import Annotated, Any

import numpy as np

from outskirts._core.arrays import Floats
from outskirts._core.errors import InputError
from outskirts._core.schema import ANY_FLOAT, Has, Predictor, Range, Shape
from outskirts._core.threads import map_ranges
from outskirts.persist.format1._detector.blame import Blamer
from outskirts.persist.format1._detector.ensemble import LegacyEnsemble
from outskirts.persist.format1._detector.rarity import LegacyRarity
from outskirts.persist.format1._detector.reasons import write_reasons
from outskirts.persist.format1._detector.relations import LegacyFiller
from outskirts.persist.format1._detector.space import LegacySpace
from outskirts.predictors import Encoding, IsolationTrees, KthDistance, RowScorer

_CHUNK_CELLS, _LEAST_CHUNK_ROWS, _EXAMPLES = 2**17, 256, 1024


class LegacyMethod(Predictor):
    """One classic detector, with its scores on the ensemble's scale: 0 is typical and 1 its cut."""

    detector: IsolationTrees | KthDistance
    middle: float
    unit: Annotated[float, Range(above=0)]

    @property
    def width(self) -> int:
        return self.detector.width

    def score(self, rows: Floats) -> Floats:
        return (self.detector.score(rows, 1) - self.middle) / self.unit


class LegacyDetector(RowScorer):
    rarity: LegacyRarity
    space: Annotated[LegacySpace, Has(width="features")]
    filler: Annotated[LegacyFiller, Has(width="features")]
    method: Annotated[LegacyEnsemble | LegacyMethod, Has(width="features")]
    examples: Annotated[Floats, Shape("examples", "columns"), ANY_FLOAT]  # Normal rows.

    def reads(self, encoding: Encoding) -> bool:
        counts, space, rarity = encoding.level_counts, self.space, self.rarity
        if self.examples.shape[1] != len(counts) or len(self.examples) > _EXAMPLES:
            return False
        codes = np.nan_to_num(self.examples[:, counts > 0])
        return bool(
            not np.isinf(self.examples).any()
            and ((codes >= 0) & (codes < counts[counts > 0])).all()
            and np.isin(
                np.append(space.numbers, rarity.constants), np.flatnonzero(counts == 0)
            ).all()
            and np.isin(space.categories, rarity.categories).all()
            and np.array_equal(rarity.categories, np.flatnonzero(counts))
            and np.array_equal(np.diff(rarity.starts), counts[counts > 0] + 1)
        )

    def score(self, matrix: Floats, n_jobs: int | None) -> Floats:
        scores = np.empty(len(matrix))
        step = max(_LEAST_CHUNK_ROWS, _CHUNK_CELLS // max(16, self.space.width))

        def score_range(first: int, stop: int) -> None:
            for start in range(first, stop, step):
                rows = matrix[start : min(start + step, stop)]
                found = self.method.score(self.filler.fill(self.space.embed(rows)))
                if len(self.rarity.columns):
                    rare = self.rarity.score_cells(rows).max(axis=1)
                    found = np.where(rare > 0, rare + np.maximum(found, 0), found)
                scores[start : start + len(rows)] = found

        map_ranges(score_range, len(matrix), n_jobs, grain=step // 2)
        return scores

    def explain(self, matrix: Floats, encoding: Encoding, n_jobs: int | None) -> Floats:
        return self._blamer(encoding).blame(matrix, n_jobs).shares

    def reasons(self, X: Any, matrix: Floats, encoding: Encoding, n_jobs: int | None) -> list[str]:
        blamer = self._blamer(encoding)
        return write_reasons(X, matrix, blamer.blame(matrix, n_jobs), blamer)

    def _blamer(self, encoding: Encoding) -> Blamer:
        """Prepare on first use, which a caller who wants only scores never pays for."""
        if "blamer" not in vars(self):
            parts = self.space, self.filler, self.rarity
            try:
                vars(self)["blamer"] = Blamer(self.examples, encoding, *parts)
            except np.linalg.LinAlgError as error:
                raise InputError("The model's stored rows are damaged.") from error
        return vars(self)["blamer"]
