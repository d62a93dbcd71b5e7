"""The two clusterers, which differ only in how they rank rows."""

import math
from numbers import Real
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.errors import InputError
from outskirts._core.schema import OPTIONAL, Has, Shape, Size
from outskirts._core.threads import serial_blas
from outskirts._core.validation import draw_seed, require_count, require_share
from outskirts.cluster._graph import Graph
from outskirts.cluster._labelling import Settings
from outskirts.cluster._partition import cluster
from outskirts.cluster._ranking import Ranking, by_density, by_importance
from outskirts.cluster._scaling import fit_scaling
from outskirts.predictors import Partition, Scaling, TableModel
from outskirts.preprocessing import Encoding, validate_table


class _GraphClusterer(TableModel, ClusterMixin, BaseEstimator):
    encoding_: Annotated[Encoding, Has(width="columns")]
    scaling_: Annotated[Scaling, Has(n_columns="columns", n_features="features")]
    partition_: Annotated[Partition, Has(n_features="features", n_clusters="clusters")]
    n_clusters_: Annotated[int, Size("clusters")]
    clarity_: Annotated[float, OPTIONAL]
    alternatives_: Annotated[tuple[int, ...], OPTIONAL]
    labels_: Annotated[Indices, Shape("rows"), OPTIONAL]
    strengths_: Annotated[Floats, Shape("rows"), OPTIONAL]

    def __init__(
        self,
        n_clusters: int | tuple[int, int] | None = None,
        *,
        min_size: int | float | None = None,
        scale: bool | str = "auto",
        noise: float = 0.02,
        refine: bool = True,
        max_samples: int = 20_000,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.min_size = min_size
        self.scale = scale
        self.noise = noise
        self.refine = refine
        self.max_samples = max_samples
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Find the clusters, and label every row."""
        table = validate_table(self, X)
        settings = self._settings(len(table))
        informative = _informative_rows(table)
        with serial_blas():  # NumPy's and SciPy's pools fight when small products alternate.
            self.scaling_ = fit_scaling(table, self.encoding_.level_counts, self.scale)
            found = cluster(self.scaling_.transform(informative, self.n_jobs), settings)
        self.partition_ = found.partition
        if informative is table:
            self.labels_, self.strengths_, nearest = found.labels, found.strengths, found.nearest
        else:
            self.labels_, self.strengths_, nearest = self._assign(table)
        self.n_clusters_ = self.partition_.n_clusters
        self.clarity_, self.alternatives_ = found.clarity, tuple(found.alternatives)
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

    def _settings(self, n_rows: int) -> Settings:
        if not (isinstance(self.scale, bool | int | np.bool_) or self.scale == "auto"):
            raise InputError(f'scale must be "auto", True or False, not {self.scale!r}.')
        counts, min_size = _counts(self.n_clusters), _rows(self.min_size, n_rows)
        if min_size * (counts[0] if counts else 1) > n_rows:
            raise InputError(f"{n_rows:,} rows are too few for clusters of {min_size:,} as asked.")
        return Settings(
            self._rank,
            counts,
            min_size,
            0.0 if self.noise == 0 else require_share("noise, unless 0,", self.noise),
            bool(self.refine),
            require_count("max_samples", self.max_samples, least=100),
            draw_seed(self.random_state),
            self.n_jobs,
        )

    def _assign(self, table: Floats) -> tuple[Indices, Floats, Indices]:
        points = self.scaling_.transform(table, self.n_jobs)
        labels, strengths, nearest = self.partition_.assign(points, self.n_jobs)
        is_blank = np.isnan(table).all(axis=1)
        labels[is_blank], strengths[is_blank] = -1, 0
        return labels, strengths, nearest


class ImportanceClustering(_GraphClusterer):
    """Clusters grown from the rows with the highest PageRank in the neighbour graph.

    Parameters
    ----------
    n_clusters : int or pair of int, optional
        The number of clusters, or the fewest and the most. By default it is found.
    min_size : int or float, optional
        The fewest rows in a cluster, as a count or a share.
    scale : "auto" or bool, default="auto"
        "auto" keeps like units, evens out unlike ones, compresses skewed amounts and reduces a
        wide table. True gives every column equal spread, and False keeps their units.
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
    clarity_ : float
        The share of clustered rows whose neighbours are nearly all in their own cluster.
    alternatives_ : tuple of int
        Other numbers of clusters that fit nearly as well.
    strengths_ : ndarray of shape (n_samples,)
        How firmly each row belongs to its cluster, from 0 to 1.
    importance_ : ndarray of shape (n_samples,)
        Each row's PageRank: the time that a random walk spends on it, about 1 on average.

    References
    ----------
    Page, Brin, Motwani and Winograd (1999). The PageRank citation ranking: bringing order to the
    web.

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
    n_clusters : int or pair of int, optional
        The number of clusters, or the fewest and the most. By default it is found.
    min_size : int or float, optional
        The fewest rows in a cluster, as a count or a share.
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
    clarity_ : float
        The share of clustered rows whose neighbours are nearly all in their own cluster.
    alternatives_ : tuple of int
        Other numbers of clusters that fit nearly as well.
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
        n_clusters: int | tuple[int, int] | None = None,
        *,
        core_share: float = 0.7,
        core_radius: float | None = None,
        min_size: int | float | None = None,
        scale: bool | str = "auto",
        noise: float = 0.02,
        refine: bool = True,
        max_samples: int = 20_000,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            n_clusters,
            min_size=min_size,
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


def _counts(wanted: Any) -> range | None:
    if wanted is None:
        return None
    ends = wanted if isinstance(wanted, tuple | list) and len(wanted) == 2 else (wanted, wanted)
    fewest = require_count("n_clusters", ends[0])
    return range(fewest, require_count("n_clusters", ends[1], least=fewest) + 1)


def _rows(min_size: Any, n_rows: int) -> int:
    if isinstance(min_size, float) and min_size < 1:
        return math.ceil(require_share("min_size", min_size) * n_rows)
    return 0 if min_size is None else require_count("min_size", min_size)


def _informative_rows(table: Floats) -> Floats:
    """Choose the more complete half of the rows or more: guessed cells would form false ridges."""
    if not (missing := np.isnan(table)).any():
        return table
    gaps = missing.sum(axis=1)
    has_values = gaps < table.shape[1]
    if not has_values.any():
        raise InputError("Every cell is missing, so there is nothing to cluster.")
    return table[gaps <= np.median(gaps[has_values])]
