"""The two clusterers, which differ only in how they rank rows."""

from numbers import Real
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.errors import InputError
from outskirts._core.schema import OPTIONAL, Has, Shape, Size
from outskirts._core.validation import draw_seed, require_count, require_share
from outskirts.cluster._graph import Graph
from outskirts.cluster._partition import Settings, cluster
from outskirts.cluster._ranking import Ranking, by_density, by_importance
from outskirts.cluster._scaling import fit_scaling
from outskirts.predictors import Partition, Scaling, TableModel
from outskirts.preprocessing import Encoding, validate_table


class _GraphClusterer(TableModel, ClusterMixin, BaseEstimator):
    encoding_: Annotated[Encoding, Has(width="columns")]
    scaling_: Annotated[Scaling, Has(n_columns="columns", n_features="features")]
    partition_: Annotated[Partition, Has(n_features="features", n_clusters="clusters")]
    n_clusters_: Annotated[int, Size("clusters")]
    labels_: Annotated[Indices, Shape("rows"), OPTIONAL]
    strengths_: Annotated[Floats, Shape("rows"), OPTIONAL]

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
        self.scaling_ = fit_scaling(table, self.encoding_.level_counts, bool(self.scale))
        informative = _informative_rows(table)
        found = cluster(self.scaling_.transform(informative), settings)
        self.partition_ = found.partition
        if informative is table:
            self.labels_, self.strengths_, nearest = found.labels, found.strengths, found.nearest
        else:
            self.labels_, self.strengths_, nearest = self._assign(table)
        self.n_clusters_ = self.partition_.n_clusters
        self._keep(found.ranking.take(nearest))
        return self

    def predict(self, X: ArrayLike) -> Indices:
        """Give each row the cluster of its nearest fitted row, or -1 if it is far from them all."""
        return self._assign(validate_table(self, X, reset=False))[0]

    def predict_strength(self, X: ArrayLike) -> Floats:
        """Say how firmly each row belongs to its cluster, from 0 (noise) to 1."""
        return self._assign(validate_table(self, X, reset=False))[1]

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
    """Clusters grown from the rows with the highest PageRank in the neighbour graph.

    Parameters
    ----------
    n_clusters : int, optional
        The number of clusters. By default it is found.
    scale : bool, default=False
        Whether to give the columns equal spread, as those in unlike units need.
    noise : float, default=0.02
        A row is labelled -1 where the density is under this share of its cluster's median.
        0 puts every row in a cluster.
    refine : bool, default=True
        Whether a mixture model may settle clusters that are touching, bell-shaped blobs.
    max_samples : int, default=20000
        The most rows to build the graph on. The others follow their nearest.
    random_state : int, RandomState, Generator or None, default=0
        Seeds that sample, and the spreading of rounded values.
    n_jobs : int, optional
        Threads; by default all cores. It never changes the result.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster, numbered from the largest down, or -1 for noise.
    n_clusters_ : int
        How many clusters there are.
    strengths_ : ndarray of shape (n_samples,)
        How firmly each row belongs to its cluster, from 0 to 1.
    importance_ : ndarray of shape (n_samples,)
        Each row's PageRank: the time that a random walk spends on it, about 1 on average.

    References
    ----------
    Page, Brin, Motwani and Winograd (1999). The PageRank citation ranking.

    Examples
    --------
    >>> import numpy as np
    >>> from outskirts import ImportanceClustering
    >>> X = np.random.default_rng(0).normal(size=(200, 2))
    >>> X[120:] += 20
    >>> ImportanceClustering(2).fit(X).predict([[0, 0], [20, 20], [90, -90]])
    array([ 0,  1, -1])
    """

    importance_: Annotated[Floats, Shape("rows"), OPTIONAL]

    def _rank(self, graph: Graph) -> Ranking:
        return by_importance(graph)

    def _keep(self, ranking: Ranking) -> None:
        self.importance_ = ranking.priority


class DensityPartition(_GraphClusterer):
    """Clusters cut from a minimum spanning tree of the dense rows, which the others then join.

    Parameters
    ----------
    n_clusters : int, optional
        The number of clusters. By default it is found.
    core_share : float, default=0.7
        The share of rows, the densest beside their own neighbours, that form the core.
    core_radius : float, optional
        If given, the core is instead the rows whose neighbours are on average this near.
    scale, noise, refine, max_samples, random_state, n_jobs
        As in `ImportanceClustering`.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster, numbered from the largest down, or -1 for noise.
    n_clusters_ : int
        How many clusters there are.
    strengths_ : ndarray of shape (n_samples,)
        How firmly each row belongs to its cluster, from 0 to 1.
    core_mask_ : ndarray of shape (n_samples,)
        Whether each row is in the core.

    Examples
    --------
    >>> import numpy as np
    >>> from outskirts import DensityPartition
    >>> X = np.random.default_rng(0).normal(size=(200, 2))
    >>> X[120:] += 20
    >>> DensityPartition(2).fit(X).predict([[0, 0], [20, 20], [90, -90]])
    array([ 0,  1, -1])
    """

    core_mask_: Annotated[Mask, Shape("rows"), OPTIONAL]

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
