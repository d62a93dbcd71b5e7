"""The two clusterers, which differ only in how they rank rows."""

from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags

from outskirts._core.arrays import Floats, Indices
from outskirts._core.errors import InputError
from outskirts._core.stored import require
from outskirts._core.validation import draw_seed, require_count, require_share
from outskirts.cluster._graph import Graph
from outskirts.cluster._partition import Partition, Settings, cluster
from outskirts.cluster._ranking import Ranking, by_density, by_importance
from outskirts.cluster._scaling import Scaling
from outskirts.preprocessing import Encoding, validate_table


class _GraphClusterer(ClusterMixin, BaseEstimator):
    encoding_: Encoding

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        scale: bool = False,
        noise: float = 0.02,
        refine: bool = True,
        max_samples: int = 20_000,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.scale = scale
        self.noise = noise
        self.refine = refine
        self.max_samples = max_samples
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Find the clusters, and label every row."""
        settings = self._settings()
        table = validate_table(self, X)
        self.scaling_ = Scaling.learn(table, self.encoding_.level_counts, bool(self.scale))
        informative = _informative_rows(table)
        found = cluster(self.scaling_.transform(informative), settings)
        self.partition_ = found.partition
        if informative is table:
            self.labels_, self.strengths_, nearest = found.labels, found.strengths, found.nearest
        else:
            self.labels_, self.strengths_, nearest = self._assign(table)
        self.n_clusters_ = len(self.partition_.radii)
        self._keep(found.ranking.take(nearest))
        return self

    def predict(self, X: ArrayLike) -> Indices:
        """Give each row the cluster of its nearest fitted row, or -1 if it is far from them all."""
        return self._assign(validate_table(self, X, reset=False))[0]

    def predict_strength(self, X: ArrayLike) -> Floats:
        """Say how firmly each row belongs to its cluster, from 0 (noise) to 1."""
        return self._assign(validate_table(self, X, reset=False))[1]

    def check_stored(self) -> None:
        require(isinstance(self.partition_, Partition), "the partition")
        require(self.n_clusters_ == len(self.partition_.radii), "the number of clusters")
        require(isinstance(self.scaling_, Scaling), "the scaling")
        sources, width = self.scaling_.columns, len(self.encoding_.names)
        require(sources.max() < width == self.n_features_in_, "the number of columns")
        require(self.partition_.index.points.shape[1] == len(sources), "the number of axes")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _rank(self, graph: Graph) -> Ranking:
        raise NotImplementedError

    def _keep(self, ranking: Ranking) -> None:
        raise NotImplementedError

    def _settings(self) -> Settings:
        return Settings(
            self._rank,
            None if self.n_clusters is None else require_count("n_clusters", self.n_clusters),
            0.0 if self.noise == 0 else require_share("noise, unless 0,", self.noise),
            bool(self.refine),
            require_count("max_samples", self.max_samples, least=100),
            draw_seed(self.random_state),
            self.n_jobs,
        )

    def _assign(self, table: Floats) -> tuple[Indices, Floats, Indices]:
        points = self.scaling_.transform(table)
        labels, strengths, nearest = self.partition_.assign(points, self.n_jobs)
        is_blank = np.isnan(table).all(axis=1)
        labels[is_blank], strengths[is_blank] = -1, 0
        return labels, strengths, nearest


class ImportanceClustering(_GraphClusterer):
    """Clusters grown from the rows that a random walk on the neighbour graph visits most.

    Parameters
    ----------
    n_clusters : the number of clusters, or None to find it.
    scale : whether to give the columns equal spread, as those in unlike units need.
    noise : a row is labelled -1 where the density is under this share of its cluster's median.
        0 puts every row in a cluster.
    refine : whether a mixture model may settle clusters that are touching, bell-shaped blobs.
    max_samples : the most rows to build the graph on. The others follow their nearest.
    random_state : seeds that sample, and the spreading of rounded values.
    n_jobs : threads; None for all cores. It never changes the result.

    Attributes
    ----------
    labels_ : each row's cluster, numbered from the largest down, or -1 for noise.
    n_clusters_ : how many there are.
    strengths_ : how firmly each row belongs to its cluster, from 0 to 1.
    importance_ : the time that the walk spends on each row; about 1 on average.
    """

    def _rank(self, graph: Graph) -> Ranking:
        return by_importance(graph)

    def _keep(self, ranking: Ranking) -> None:
        self.importance_ = ranking.priority


class DensityPartition(_GraphClusterer):
    """Clusters cut from a minimum spanning tree of the dense rows, which the others then join.

    It has the parameters and attributes of `ImportanceClustering`, except `importance_`, and these.

    Parameters
    ----------
    core_share : the share of rows, the densest beside their own neighbours, that form the core.
    core_radius : if given, the core is instead the rows whose neighbours are on average this near.

    Attributes
    ----------
    core_mask_ : whether each row is in the core.
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        core_share: float = 0.7,
        core_radius: float | None = None,
        scale: bool = False,
        noise: float = 0.02,
        refine: bool = True,
        max_samples: int = 20_000,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            n_clusters,
            scale=scale,
            noise=noise,
            refine=refine,
            max_samples=max_samples,
            random_state=random_state,
            n_jobs=n_jobs,
        )
        self.core_share = core_share
        self.core_radius = core_radius

    def _rank(self, graph: Graph) -> Ranking:
        radius = self.core_radius
        if radius is not None and not (isinstance(radius, Real) and radius > 0):
            raise InputError(f"core_radius must be None or above 0, not {radius!r}.")
        return by_density(graph, require_share("core_share", self.core_share), radius)

    def _keep(self, ranking: Ranking) -> None:
        self.core_mask_ = ranking.is_main


def _informative_rows(table: Floats) -> Floats:
    """Choose the more complete half of the rows or more: guessed cells would form false ridges."""
    if not (missing := np.isnan(table)).any():
        return table
    gaps = missing.sum(axis=1)
    has_values = gaps < table.shape[1]
    if not has_values.any():
        raise InputError("Every cell is missing, so there is nothing to cluster.")
    return table[gaps <= np.median(gaps[has_values])]
