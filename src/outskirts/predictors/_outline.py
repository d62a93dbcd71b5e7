"""A simplified shape in two columns, given by its edges."""

from functools import cached_property
from typing import Annotated

import numpy as np

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.schema import ANY_FLOAT, Predictor, Range, Rule, Shape
from outskirts._kernels.facets import mark_enclosed
from outskirts.predictors._facets import FacetIndex


class Outline(Predictor):
    """What the rings of `skin` enclose, and the `loose` edges and points, as in `AlphaShape`."""

    points: Annotated[Floats, Shape("rows", 2), Range(above=-1e62, below=1e62)]
    skin: Annotated[Indices, Shape("edges?", 3), Range(least=0, below="rows")]
    loose: Annotated[
        Indices,
        Shape("parts?", 3),
        Range(least=0, below="rows"),
        Rule(lambda outline: len(outline.skin) or len(outline.loose)),
    ]
    sphere: Annotated[float, Range(above=0), ANY_FLOAT]

    @property
    def width(self) -> int:
        return 2

    def encloses(self, queries: Floats, n_jobs: int | None = None) -> Mask:
        enclosed = np.empty(len(queries), bool)
        mark_enclosed(self.points[self.skin[:, :2]].reshape(-1, 4), queries, enclosed)
        return enclosed

    def distance(self, queries: Floats, enough: float, n_jobs: int | None) -> Floats:
        distances, outside = np.zeros(len(queries)), ~self.encloses(queries)
        distances[outside] = self._surface.distance(queries[outside], enough, n_jobs)
        return distances

    @cached_property
    def _surface(self) -> FacetIndex:
        return FacetIndex.build(self.points[np.vstack([self.skin, self.loose])], self.sphere)
